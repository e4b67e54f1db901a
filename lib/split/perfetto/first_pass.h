/* What samples need that may come after them in a trace: thread names, clocks and symbols. */
#ifndef SPLIT_PERFETTO_FIRST_PASS_H
#define SPLIT_PERFETTO_FIRST_PASS_H

#include "base/names.h"
#include "split/perfetto/trace.pb-c.h"

enum {
	CLOCK_ID_MONOTONIC = 3,
	CLOCK_ID_MONOTONIC_COARSE = 4,
	CLOCK_ID_BOOT = 6,
	CLOCK_IDS = 64, /* that all sequences share */
};

#define UNKNOWN_TIME UINT64_MAX

struct source_line {
	const char *function, *file; /* or NULL */
	uint32_t line;		     /* or 0 */
};

struct source_lines {
	const struct source_line *items; /* innermost first */
	size_t count;
};

struct survey {
	struct names names;
	struct table tasks, symbols;
	struct arena lines;
	uint64_t to_boot[CLOCK_IDS]; /* what to add, modulo 2^64 */
	bool clock_known[CLOCK_IDS];
};

void survey_init(struct survey *survey);
void survey_free(struct survey *survey);

/* The first pass keeps the first of each name and clock, for the samples that precede it; the
 * second replaces them as it goes. */
void survey_first_pass(struct survey *survey, const Perfetto__Packet *packet);
void survey_second_pass(struct survey *survey, const Perfetto__Packet *packet);

/* The thread's name, else its process's, else NULL. */
const char *survey_comm(const struct survey *survey, int32_t pid, int32_t tid);

/* On the boot clock if a snapshot tells how, else as it is. UNKNOWN_TIME if before boot, or on a
 * clock that is not shared. */
uint64_t survey_time(const struct survey *survey, uint32_t clock, uint64_t time);

/* These two return a shared text, or NULL for an empty one. A build id becomes hex, and is left out
 * if it is all zeros or no ELF file's. */
const char *survey_share(struct survey *survey, const char *text);
const char *survey_build_id(struct survey *survey, const uint8_t *bytes, size_t size);

/* The path and the build id are shared texts. */
struct source_lines survey_lines(const struct survey *survey, const char *path,
				 const char *build_id, uint64_t rel_pc);

#endif
