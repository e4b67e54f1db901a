# `make` builds the commands in $(BUILD)/bin and installs nothing; `make help` lists the other targets.
comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))$(if $(STATIC),/static)
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

PACKAGES := jansson libelf libdw libzstd zlib liblzma libprotobuf-c inih minizip libmd capstone
PROJECT_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ilib -isystem $(BUILD)/gen \
	$(if $(STATIC),-DSTATIC_BUILD)
PROJECT_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla \
	$(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
PROJECT_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(if $(STATIC),--static) $(PACKAGES)) \
	-lopencsd_c_api $(if $(STATIC),-lopencsd -lstdc++) -liberty -lm
STATIC_FLAGS := -static -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS)

GENERATED := $(patsubst lib/%.proto,$(BUILD)/gen/%.pb-c.c,$(wildcard lib/*/*.proto lib/*/*/*.proto))
LIBRARY_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard lib/*/*.c lib/*/*/*.c)) $(GENERATED:.c=.o)
LIBRARY := $(BUILD)/libetm.a
COMMANDS := $(patsubst cmd/%.c,$(BUILD)/bin/%,$(wildcard cmd/*-*.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c tests/property/*.c))
FUZZ_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZ_DRIVER ?= $(BUILD)/obj/tests/fuzz/driver/replay.o

# Targets that install packages first then build in a second make, on every CPU unless -j is given.
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
ifneq ($(filter setup demo static cross check% lint fuzz coverage deb bench%,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

.PHONY: all test-programs setup static demo help clean
.DELETE_ON_ERROR:

all: $(LIBRARY) $(COMMANDS) $(BUILD)/bin/etm-profile

test-programs: $(TEST_PROGRAMS) $(FUZZ_PROGRAMS)

setup: ## install the Debian packages that the build needs
	@scripts/build/setup build

static: ## build commands that need no library, in build/static/bin
	@scripts/build/setup build static
	@$(MAKE) $(IN_PARALLEL) --silent all STATIC=1

demo: setup ## profile the bundled recording, and draw its flame graph
	@$(MAKE) $(IN_PARALLEL) --silent all
	@scripts/build/demo $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile scripts/*/*.mk | sort | expand -t 14

$(BUILD)/packages-found:
	@scripts/build/setup --check build $(if $(STATIC),static)
	@mkdir -p $(@D) && touch $@

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: lib/%.proto | $(BUILD)/packages-found
	@mkdir -p $(@D)
	protoc-c --proto_path=lib --c_out=$(BUILD)/gen $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(GENERATED)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/%.o: %.c | $(BUILD)/packages-found $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/lib/aggregate/format/flamegraph_page.o: $(addprefix lib/aggregate/format/flamegraph.,css js)

$(BUILD)/obj/tests/%.o: PROJECT_CPPFLAGS += -Itests

# Quick append, because folders may hold files of one name. A folder is newer when a file left it.
$(LIBRARY): $(LIBRARY_OBJECTS) $(wildcard lib/*/. lib/*/*/.)
	@rm -f $@
	@$(AR) qcs $@ $(LIBRARY_OBJECTS)

$(COMMANDS): $(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(BUILD)/obj/cmd/allocation.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(if $(STATIC),$(STATIC_FLAGS)) -o $@ $^ $(PROJECT_LIBS) $(LDLIBS)

$(BUILD)/bin/etm-profile: scripts/etm-profile
	install -D $< $@

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(PROJECT_LIBS) -lcmocka $(LDLIBS)

$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(filter %.o,$(FUZZ_DRIVER)) $(TEST_SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(filter-out %.o,$(FUZZ_DRIVER)) $(PROJECT_LIBS) -lcmocka $(LDLIBS)

clean: ## remove everything that was built
	rm -rf $(BUILD)

include $(wildcard scripts/*/*.mk)
-include $(wildcard $(addprefix $(BUILD)/obj/,*/*.d */*/*.d */*/*/*.d))
