# `make` builds the commands in $(BUILD)/bin and installs nothing.
BUILD ?= build
CFLAGS ?= -O2 -g

PACKAGES := jansson libelf libdw libzstd zlib liblzma libprotobuf-c inih minizip
PROJECT_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ilib -isystem $(BUILD)/gen
PROJECT_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla \
	$(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
PROJECT_LIBS = -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lopencsd_c_api -liberty -lm

COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS)

GENERATED := $(patsubst lib/%.proto,$(BUILD)/gen/%.pb-c.c,$(wildcard lib/*/*.proto))
LIBRARY_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard lib/*/*.c)) $(GENERATED:.c=.o)
LIBRARY := $(BUILD)/libetm.a
COMMANDS := $(patsubst cmd/%.c,$(BUILD)/bin/%,$(wildcard cmd/*.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c tests/property/*.c))

.PHONY: all test-programs clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(LIBRARY) $(COMMANDS)

test-programs: $(TEST_PROGRAMS)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: lib/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=lib --c_out=$(BUILD)/gen $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(GENERATED)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/tests/%.o: PROJECT_CPPFLAGS += -Itests

# Quick append, because folders may hold files of one name.
$(LIBRARY): $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(PROJECT_LIBS) $(LDLIBS)

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(PROJECT_LIBS) -lcmocka $(LDLIBS)

clean:
	rm -rf $(BUILD)

include $(filter-out scripts/etm.mk,$(wildcard scripts/*.mk))
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
