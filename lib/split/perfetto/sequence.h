/* One writer's packets in a Perfetto trace, and the state that carries from each to the next. */
#ifndef SPLIT_PERFETTO_SEQUENCE_H
#define SPLIT_PERFETTO_SEQUENCE_H

#include "split/perfetto/heap.h"

struct sequence_defaults {
	uint32_t clock;
	const char *perf_event;
	struct sample_context counter;
};

/* Zeroed, it is a new one. */
struct sequence {
	struct interned tables;
	struct sequence_defaults defaults;
	struct heap_profile heap;
	bool is_void;	  /* packets were lost since the state was last cleared */
	bool has_samples; /* so that losses matter */

	/* Streamed samples are of this thread, and timed from one to the next. */
	bool has_thread, has_microseconds;
	int32_t pid, tid;
	uint64_t microseconds;
};

int sequence_add(struct sequence *sequence, const Perfetto__Packet *packet, struct samples *samples,
		 struct error *error);

/* Packets may have been lost that were this sequence's. */
int sequence_interrupt(struct sequence *sequence, struct samples *samples, struct error *error);

int sequence_finish(struct sequence *sequence, struct samples *samples, struct error *error);
void sequence_free(struct sequence *sequence);

#endif
