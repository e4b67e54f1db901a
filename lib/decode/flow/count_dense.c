/* Counts trace that is full of timestamps or cycle counts. It parses a batch of packets, which
 * leaves those out, and cuts the runs from the batch's string of atoms. */
#include "decode/flow/batch_walk.h"
#include "decode/flow/counting.h"

/* In atoms. Longer runs would seldom repeat. */
enum { OPEN_RUN_LENGTH = 8, CLOSED_RUN_LIMIT = 20 };

INLINE struct traced_run run_at(const struct batch *batch, const struct batch_position *at,
				size_t count, bool closed)
{
	return (struct traced_run){batch_atoms(batch, at->atoms, count) | RUN_OF_BITS, closed,
				   batch_address(batch, at->addresses)};
}

INLINE void repeat_runs(struct counting *counting, const struct batch *batch,
			struct batch_position *shared, bool return_stack)
{
	struct run_cursor runs = run_cursor_start(counting, return_stack);
	struct batch_position at = *shared;

	for (;;) {
		const size_t count = atoms_to_address(batch, &at);

		if (count <= CLOSED_RUN_LIMIT) {
			if (UNLIKELY(at.addresses == batch->address_count) ||
			    !repeat_run(counting, &runs, run_at(batch, &at, count, true),
					return_stack))
				break;
			at.atoms += count;
			at.addresses++;
		} else {
			if (!repeat_run(counting, &runs, run_at(batch, &at, OPEN_RUN_LENGTH, false),
					return_stack))
				break;
			at.atoms += OPEN_RUN_LENGTH;
		}
	}
	run_cursor_stop(&runs, counting, return_stack);
	*shared = at;
}

static __attribute__((noinline)) void
look_up_dense(struct counting *counting, const struct batch *batch, struct batch_position *at)
{
	if (counting->return_stack)
		repeat_runs(counting, batch, at, true);
	else
		repeat_runs(counting, batch, at, false);
}

/* False if the flow must take what comes next. */
static bool take_miss(struct counting *counting, const struct batch *batch,
		      struct batch_position *at, struct run_table *table)
{
	const size_t left = atoms_to_address(batch, at);
	const bool closed = left <= (table ? CLOSED_RUN_LIMIT : WALK_LENGTH);
	const size_t count = closed ? left : table ? OPEN_RUN_LENGTH : WALK_LENGTH;
	const struct traced_run run = run_at(batch, at, count, closed);
	struct walked_run walked;

	if (table && count && count_prepare_retry(counting, run))
		return true;
	walked = count_walk(counting, run, table);
	at->atoms += count - (63 - (size_t)__builtin_clzll(walked.rest));
	at->addresses += walked.took_address;
	return walked.rest == NO_ATOMS && walked.took_address == closed;
}

static void count_batch(void *self, const struct batch *batch, struct batch_position *at)
{
	struct counting *counting = self;
	struct run_table *table = &counting->graph->runs[counting->return_stack];

	if (!run_table_prepare(table))
		table = NULL;
	do {
		if (table)
			look_up_dense(counting, batch, at);
	} while (take_miss(counting, batch, at, table));
	run_table_pass(&counting->graph->runs[counting->return_stack],
		       batch->offsets[at->addresses] / 2);
	at->node = counting->node;
	at->base = counting->base;
	counting->timing_packets += batch->timing_packets;
}

void count_dense(struct counting *counting, struct loop *loop)
{
	loop_through_batches(loop, count_batch, counting);
}
