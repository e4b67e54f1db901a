/* symbol records from simpleperf's FILE features and its copy of kallsyms. */
#ifndef SPLIT_PERF_SYMBOLS_H
#define SPLIT_PERF_SYMBOLS_H

#include "split/perf/binaries.h"

/* Call these after the maps were written, which places the binaries. */
void perf_symbols_write_files(struct writer *out, const struct perf_binaries *binaries);
void perf_symbols_write_kallsyms(struct writer *out, struct perf_binaries *binaries);

void perf_symbol_write_at(struct writer *out, const char *path, const char *name, uint64_t addr,
			  uint64_t size);

/* The run-time address of a mapped module's .text, or 0 if the recording does not give it. */
uint64_t perf_module_text(const struct perf_binary *module, uint64_t map_addr);

#endif
