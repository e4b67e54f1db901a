/* The command line of etm-decode. */
#ifndef DECODE_OPTIONS_H
#define DECODE_OPTIONS_H

#include "image/image.h"
#include "record/selection.h"
#include "record/weight.h"

enum { THREAD_LIMIT = 256 };

enum engine_choice { ENGINE_AUTO, ENGINE_FAST, ENGINE_OPENCSD };
enum emit { EMIT_COUNTS, EMIT_PACKETS, EMIT_ELEMENTS, EMIT_CALLS, EMIT_ATOMS, EMIT_HISTORY };
enum compat { COMPAT_NONE, COMPAT_SIMPLEPERF };

struct decode_options {
	struct image_options images;
	struct selection selection;
	const char *kallsyms;
	struct symbol_table *kernel_symbols; /* read from that */
	enum engine_choice engine;
	enum emit emit;
	enum compat compat;
	enum weight weight;
	uint64_t threads;
	bool per_thread, stacks, stack_ranges, tail_callers, no_estimates;
};

struct decode_options decode_default_options(void);
struct cli_group decode_cli(struct decode_options *options);

/* Ends the program if the options contradict each other. */
void decode_check_options(const struct decode_options *options);

#endif
