/* Counts trace that has few timestamps. A run's atoms are then the bytes of the next few packets.
 */
#include "decode/flow/counting.h"

/* In atom packets. Longer runs would seldom repeat. A closed one and the first two bytes of its
 * address fit in a word. */
enum { OPEN_RUN_LENGTH = 4, CLOSED_RUN_LIMIT = 6 };

enum { STRETCH = 4096 }; /* bytes, after which the use of the run table and its log is reviewed */

enum { LOG_AFTER_BYTES = 16 << 10 }; /* a shorter trace is not worth the log's memory */

/* The run at a cursor, and its bytes. */
struct next_run {
	struct traced_run traced;
	size_t packets, address_size;
	uint8_t match;
};

/* A bit in each of the next eight bytes that is no atom packet. */
INLINE uint64_t other_packets(uint64_t bytes)
{
	return ~(bytes >> 7 & bytes >> 6) & UINT64_C(0x0101010101010101);
}

INLINE bool is_closed(uint64_t bytes)
{
	return other_packets(bytes) << 8 * (7 - CLOSED_RUN_LIMIT);
}

INLINE struct next_run open_run(uint64_t bytes)
{
	return (struct next_run){{.atoms = bytes % (UINT64_C(1) << 8 * OPEN_RUN_LENGTH)},
				 .packets = OPEN_RUN_LENGTH};
}

INLINE struct next_run closed_run(const uint8_t *at, uint64_t bytes,
				  const struct address_history *history)
{
	const unsigned bits = (unsigned)__builtin_ctzll(other_packets(bytes));
	const struct address_form *form = plain_address_form((uint16_t)(bytes >> bits));
	const uint64_t address = plain_address_read(form, at + bits / 8, history);

	return (struct next_run){{bytes & ((UINT64_C(1) << bits) - 1), true, address},
				 bits / 8,
				 form->size,
				 form->match};
}

/* Counts runs while the table has them. */
INLINE void repeat_runs(struct counting *counting, struct loop_cursor *shared, const uint8_t *end,
			bool logs, bool return_stack)
{
	struct run_log *log = &counting->graph->log;
	struct run_cursor runs = run_cursor_start(counting, return_stack);
	struct log_cursor cursor = {shared->at, shared->history,
				    logs ? log->runs + log->count : NULL};

	while (cursor.at < end) {
		const uint64_t bytes = load_u64(cursor.at);
		const struct logged_run *earlier;
		struct next_run run;

		if (LIKELY(is_closed(bytes))) {
			run = closed_run(cursor.at, bytes, &cursor.history);
			if (UNLIKELY(!run.address_size) ||
			    !repeat_run(counting, &runs, run.traced, return_stack))
				break;
			address_history_push(&cursor.history, run.traced.address);
		} else {
			run = open_run(bytes);
			if (!repeat_run(counting, &runs, run.traced, return_stack))
				break;
		}
		cursor.at += run.packets + run.address_size;
		if (logs &&
		    (earlier = run_log_add(log, &cursor, runs.table.runs, runs.last, run.match))) {
			runs.last = run_log_repeat(log, &cursor, earlier, runs.table.runs,
						   counting->weight, &counting->base);
			runs.node = runs.last->next_node;
			runs.origin = run_origin(runs.last->offset);
		}
	}
	if (logs && runs.last)
		run_log_stop(log, &cursor);
	run_cursor_stop(&runs, counting, return_stack);
	shared->history = cursor.history;
	shared->at = cursor.at;
	if (runs.last && runs.last->view != RUN_IS_OPEN)
		shared->addressed = cursor.at;
}

static __attribute__((noinline)) void look_up(struct counting *counting, struct loop_cursor *cursor,
					      const uint8_t *end, bool logs)
{
	if (counting->return_stack)
		repeat_runs(counting, cursor, end, false, true);
	else if (logs)
		repeat_runs(counting, cursor, end, true, false);
	else
		repeat_runs(counting, cursor, end, false, false);
}

/* False if the flow must take what comes next. */
static bool take_miss(struct counting *counting, struct loop_cursor *cursor,
		      struct run_table *table)
{
	const uint64_t bytes = load_u64(cursor->at);
	struct next_run run = is_closed(bytes) ? closed_run(cursor->at, bytes, &cursor->history)
					       : open_run(bytes);
	struct walked_run walked;

	if (!run.packets) {
		counting->timing_packets += is_timing_header(*cursor->at);
		cursor->node = counting->node;
		cursor->base = counting->base;
		return take_aside(counting->graph, cursor);
	}
	if (!run.address_size)
		run.traced.address = NO_ADDRESS;
	if (table && count_prepare_retry(counting, run.traced))
		return true;
	walked = count_walk(counting, run.traced, table);
	cursor->at += walked.packets;
	cursor->atoms = (uint32_t)walked.rest;
	if (walked.took_address)
		take_address(cursor, run.traced.address, run.address_size);
	counting->timing_packets += walked.rest != NO_ATOMS && is_timing_header(*cursor->at);
	return walked.rest == NO_ATOMS;
}

void count_sparse(struct counting *counting, struct loop *loop)
{
	struct run_table *runs = &counting->graph->runs[counting->return_stack];
	struct loop_cursor cursor = loop_cursor_start(loop);
	bool plain = true;

	while (plain && cursor.at < cursor.end) {
		const size_t size = min_u64(STRETCH, (size_t)(cursor.end - cursor.at));
		const uint8_t *start = cursor.at, *end = start + size;
		struct run_table *table = run_table_prepare(runs) ? runs : NULL;
		const bool logs = table && !counting->return_stack &&
				  table->trace_bytes >= LOG_AFTER_BYTES &&
				  run_log_prepare(&counting->graph->log, loop->flow->walker.trace,
						  start, size, cursor.end);

		do {
			if (table)
				look_up(counting, &cursor, end, logs);
		} while (cursor.at < end && (plain = take_miss(counting, &cursor, table)));
		run_table_pass(runs, (size_t)(cursor.at - start));
	}
	cursor.node = counting->node;
	cursor.base = counting->base;
	loop_cursor_stop(&cursor, loop);
}
