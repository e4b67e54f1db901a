.PHONY: bench-fdo
bench-fdo: ## rebuild six programs with our profiles, and compare with PGO; ARGS=--help for more
	@scripts/build/setup build record compilers bench-fdo
	@$(MAKE) $(IN_PARALLEL) all
	scripts/bench/fdo/run --build $(BUILD) --work $(BUILD)/bench-fdo $(ARGS)

# These include headers that only the benchmark fetches.
tidy/scripts/bench/fdo/workloads/%.c: ;
