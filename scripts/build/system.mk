# Whole Linux systems under QEMU. SYSTEMS keeps the kernels and recordings, made on the first run.
.PHONY: check-system

SYSTEMS ?= $(BUILD)/systems

check-system: ## hold kernel profiles against what two emulated Linux releases ran; needs 3 GB of disk
	@scripts/build/setup build record system
	@$(MAKE) $(IN_PARALLEL) --silent all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" tests/system/check $(SYSTEMS) $(SYSTEM_FLAGS)
