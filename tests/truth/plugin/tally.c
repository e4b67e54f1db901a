#include "tally.h"

#include <inttypes.h>
#include <stdlib.h>

#include "log.h"

struct tally_entry {
	uint64_t first, second, count;
};

static struct tally_entry *find(const struct tally *tally, uint64_t first, uint64_t second)
{
	for (size_t i = (first * 0x9e3779b97f4a7c15u ^ second * 0xc2b2ae3d27d4eb4fu) >> 40;; i++) {
		struct tally_entry *entry = &tally->entries[i & (tally->size - 1)];

		if (!entry->count || (entry->first == first && entry->second == second))
			return entry;
	}
}

static void grow(struct tally *tally)
{
	struct tally old = *tally;

	tally->size = old.size ? 4 * old.size : 1024;
	tally->entries = allocate(tally->size, sizeof *tally->entries);
	for (size_t i = 0; i < old.size; i++)
		if (old.entries[i].count)
			*find(tally, old.entries[i].first, old.entries[i].second) = old.entries[i];
	free(old.entries);
}

uint64_t *tally_counter(struct tally *tally, uint64_t first, uint64_t second)
{
	if (2 * tally->used >= tally->size)
		grow(tally);
	struct tally_entry *entry = find(tally, first, second);

	tally->used += !entry->count;
	entry->first = first;
	entry->second = second;
	return &entry->count;
}

void tally_print(const struct tally *tally, char kind, FILE *out)
{
	for (size_t i = 0; i < tally->size; i++) {
		const struct tally_entry *entry = &tally->entries[i];

		if (entry->count)
			fprintf(out, "%c %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", kind, entry->first,
				entry->second, entry->count);
	}
}
