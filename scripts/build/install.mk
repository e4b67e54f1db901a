# Installation and packages.
.PHONY: install uninstall dist deb

PREFIX ?= /usr/local
VERSION = $(shell sed -n 's/^.define VERSION "\(.*\)"/\1/p' lib/base/cli.c)
RELEASE = etm-tools-$(VERSION)
COMMAND_NAMES := $(notdir $(COMMANDS)) etm-profile
MAN_PAGES := $(wildcard man/*.[157])

prefix_dir = $(DESTDIR)$(PREFIX)
completion_dir = $(prefix_dir)/share/bash-completion/completions
man_dir = $(prefix_dir)/share/man/man$(subst .,,$(suffix $1))

install: all ## install under DESTDIR and PREFIX (default /usr/local)
	install -D -t "$(prefix_dir)/bin" $(addprefix $(BUILD)/bin/,$(COMMAND_NAMES))
	install -Dm644 -t "$(call man_dir,.1)" $(filter %.1,$(MAN_PAGES))
	install -Dm644 -t "$(call man_dir,.5)" $(filter %.5,$(MAN_PAGES))
	install -Dm644 -t "$(call man_dir,.7)" $(filter %.7,$(MAN_PAGES))
	install -Dm644 -t "$(prefix_dir)/share/doc/etm-tools" README.md
	install -Dm644 -t "$(prefix_dir)/share/etm-tools" scripts/etm.mk
	install -d "$(prefix_dir)/include"
	ln -sf ../share/etm-tools/etm.mk "$(prefix_dir)/include/etm.mk"
	for name in $(COMMAND_NAMES); do \
		install -Dm644 scripts/completion.bash "$(completion_dir)/$$name" || exit; \
	done

uninstall: ## remove what `make install` put there
	@rm -f $(foreach name,$(COMMAND_NAMES),"$(prefix_dir)/bin/$(name)" "$(completion_dir)/$(name)")
	@rm -f $(foreach page,$(MAN_PAGES),"$(call man_dir,$(page))/$(notdir $(page))")
	rm -f "$(prefix_dir)/include/etm.mk"
	rm -rf "$(prefix_dir)/share/etm-tools" "$(prefix_dir)/share/doc/etm-tools"

OUTPUT_DIR ?= $(BUILD)

dist: ## make a source archive of the last commit, in build/
	@mkdir -p $(OUTPUT_DIR)
	git archive --prefix=$(RELEASE)/ -o $(OUTPUT_DIR)/$(RELEASE).tar.gz HEAD

deb: ## make a Debian package, in build/
	@scripts/build/setup build deb
	@rm -rf $(OUTPUT_DIR)/deb
	@$(MAKE) $(IN_PARALLEL) --silent install DESTDIR=$(OUTPUT_DIR)/deb PREFIX=/usr
	@scripts/build/build-deb $(OUTPUT_DIR)/deb $(VERSION) $(OUTPUT_DIR)
