/* One sequence's heap profile. Each dump gives totals since the start; samples add up, so they are
 * written as what the dump added. Zeroed, it is empty. */
#ifndef SPLIT_PERFETTO_HEAP_H
#define SPLIT_PERFETTO_HEAP_H

#include "split/perfetto/interned.h"

struct heap_profile {
	struct table sites;
	/* A dump may run over several packets, and have its tables in the last. */
	VEC(struct heap_reading) waiting;
	struct interned own_tables;
	uint64_t next_index;
	bool continued;
};

/* `time` stands in where a dump has none. */
int heap_add(struct heap_profile *heap, const Perfetto__HeapPacket *packet, uint64_t time,
	     struct interned *tables, struct samples *samples, struct error *error);

/* Writes what is waiting; call it before the sequence's tables are cleared. */
int heap_flush(struct heap_profile *heap, struct interned *tables, struct samples *samples,
	       struct error *error);

/* After the last flush, writes the measures that do not add up: what is live, and the peak. */
int heap_finish(const struct heap_profile *heap, struct samples *samples, struct error *error);

void heap_free(struct heap_profile *heap);

#endif
