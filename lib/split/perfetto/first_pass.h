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

struct first_pass {
	struct names names;
	struct table tasks, symbols;
	struct arena lines;
	uint64_t to_boot[CLOCK_IDS]; /* what to add, modulo 2^64 */
	bool clock_known[CLOCK_IDS];
};

void first_pass_init(struct first_pass *first_pass);
void first_pass_free(struct first_pass *first_pass);

/* The first pass keeps the first of each name and clock, for the samples that precede it; the
 * second replaces them as it goes. */
void first_pass_note(struct first_pass *first_pass, const Perfetto__Packet *packet);
void first_pass_update(struct first_pass *first_pass, const Perfetto__Packet *packet);

/* The thread's name, else its process's, else NULL. */
const char *first_pass_comm(const struct first_pass *first_pass, int32_t pid, int32_t tid);

/* On the boot clock if a snapshot tells how, else as it is. UNKNOWN_TIME if before boot, or on a
 * clock that is not shared. */
uint64_t first_pass_time(const struct first_pass *first_pass, uint32_t clock, uint64_t time);

/* These two return a shared text, or NULL for an empty one. A build id becomes hex, and is left out
 * if it is all zeros or no ELF file's. */
const char *first_pass_share(struct first_pass *first_pass, const char *text);
const char *first_pass_build_id(struct first_pass *first_pass, const uint8_t *bytes, size_t size);

/* The path and the build id are shared texts. */
struct source_lines first_pass_lines(const struct first_pass *first_pass, const char *path,
				     const char *build_id, uint64_t rel_pc);

#endif
