# The whole product for AArch64, linked statically against Debian's arm64 libraries.
.PHONY: cross check-cross

CROSS_BUILD = $(BUILD)/aarch64
CROSS_ROOT = $(abspath $(CROSS_BUILD))/root
CROSS_PACKAGES := $(shell awk '$$1 ~ /^(build|static)$$/ && $$2 ~ /-dev$$/ && $$2 != "libc6-dev" \
	{ print $$2 }' scripts/build/packages.txt)

cross: ## build static commands for AArch64, in build/aarch64/bin
	@scripts/build/setup build record
	@$(MAKE) --no-print-directory --silent $(CROSS_BUILD)/unpacked
	@$(MAKE) $(IN_PARALLEL) --silent all BUILD=$(CROSS_BUILD) STATIC=1 CC=aarch64-linux-gnu-gcc \
		PKG_CONFIG='env PKG_CONFIG_SYSROOT_DIR=$(CROSS_ROOT) \
			PKG_CONFIG_LIBDIR=$(CROSS_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig pkg-config' \
		CPPFLAGS='$(addprefix -isystem $(CROSS_ROOT)/usr/include,/ /aarch64-linux-gnu)' \
		LDFLAGS=-L$(CROSS_ROOT)/usr/lib/aarch64-linux-gnu

check-cross: cross ## compare the answers of those commands, under QEMU, with this machine's
	@$(MAKE) --no-print-directory check TESTS=tests/cross/aarch64.bats \
		CROSS_BUILD=$(abspath $(CROSS_BUILD))

$(CROSS_BUILD)/unpacked: scripts/build/packages.txt
	scripts/build/unpack-arm64 $(CROSS_ROOT) $(CROSS_PACKAGES)
	touch $@ $(@D)/packages-found
