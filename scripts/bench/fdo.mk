.PHONY: bench-fdo
bench-fdo: ## rebuild Lua with our profiles, and compare with -O2 and instrumented PGO
	@scripts/build/setup build record compilers bench-fdo
	@$(MAKE) $(IN_PARALLEL) all
	PATH="$(abspath $(BUILD))/bin:$$PATH" scripts/bench/fdo/run $(BUILD)/bench-fdo
