# Speed and scale. WORKLOADS keeps the standard recordings, which are made on the first run.
.PHONY: bench bench-scale bench-cliffs bench-inputs

WORKLOADS ?= $(BUILD)/workloads
BENCH_PLACES = --build $(BUILD) --workloads $(WORKLOADS)

bench: bench-inputs ## time the pipeline beside OpenCSD and perf; BENCH_FLAGS=--help for options
	@scripts/bench/speed $(BENCH_PLACES) $(BENCH_FLAGS)

bench-scale: bench-inputs ## check time and memory on huge inputs; needs 5 GB of disk
	$(if $(BENCH_FLAGS),,@$(MAKE) --no-print-directory bench-cliffs)
	@scripts/bench/scale $(BENCH_PLACES) $(BENCH_FLAGS)

bench-cliffs: bench-inputs ## the first part of bench-scale: a huge --symfs, a kernel's DWARF, and crowds
	@guest=$(SYSTEMS)/6.1; test -e $$guest/done || \
		{ rm -rf $$guest && tests/system/fetch $$guest && touch $$guest/done; }
	@scripts/bench/cliffs $(BENCH_PLACES) --vmlinux $(SYSTEMS)/6.1/vmlinux $(BENCH_FLAGS)

bench-inputs:
	@scripts/build/setup build record bench
	@$(MAKE) $(IN_PARALLEL) --silent all $(BUILD)/baseline
	@test -e $(WORKLOADS)/mixed.done || BUILD=$(BUILD) tests/truth/workloads $(WORKLOADS)

# With fixed flags, so that the yardstick does not move with CFLAGS.
$(BUILD)/baseline: tests/truth/baseline.c
	@mkdir -p $(@D)
	$(CC) -O2 -o $@ $< -lopencsd_c_api -lopencsd
