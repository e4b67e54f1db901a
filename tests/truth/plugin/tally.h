/* Counters keyed by a pair of numbers. A zeroed table is empty. */
#ifndef PLUGIN_TALLY_H
#define PLUGIN_TALLY_H

#include <stdint.h>
#include <stdio.h>

struct tally {
	struct tally_entry *entries;
	size_t size, used;
};

/* The caller leaves the counter above zero. */
uint64_t *tally_counter(struct tally *tally, uint64_t first, uint64_t second);

/* Lines of "KIND first second count", in hex. */
void tally_print(const struct tally *tally, char kind, FILE *out);

#endif
