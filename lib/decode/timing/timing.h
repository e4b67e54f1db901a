/* Stands between a trace stream and its sink, and gives each range its cycles and its time.
 *
 * A cycle count or a timestamp speaks of what came before it, so elements are held until it comes.
 * They pass three steps:
 *
 * 1. Each cycle count is divided among its ranges (cycle_shares.h).
 * 2. The time between two timestamps is divided among the ranges between them, by their cycles or
 *    else by their instructions. If tracing stopped in between and little was traced, the time is
 *    outside traced code: that is the interval around a system call or a switch of thread.
 * 3. A range that ends outside the selected times is left out. Each range has one time, so windows
 *    that do not overlap add up to the whole.
 *
 * Shares are differences of rounded running sums, so nothing is lost to rounding. */
#ifndef DECODE_TIMING_TIMING_H
#define DECODE_TIMING_TIMING_H

#include "decode/element.h"
#include "decode/statistics.h"
#include "record/selection.h"

struct timing_setup {
	const struct unit *unit;
	const struct chunk *chunk;
	const struct time_filter *window;
	struct statistics *stats; /* has already counted every element that the timing gets */
	const struct sink *sink;
	void *sink_state;
};

/* Its trace stream's state is a timing. It has only `element`. */
extern const struct sink timing_sink;

struct timing;

struct timing_start {
	uint64_t time;	      /* of the last timestamp, or 0 */
	bool in_mid_interval; /* code that the timing does not get has run since then */
	bool selected;	      /* as far as the sink knows */
	bool target_due;      /* the sink has a taken branch, and waits for its target */
};

struct timing *timing_new(const struct timing_setup *setup, struct timing_start start);
/* Passes on what is held, without waiting for its count or its timestamp. */
void timing_flush(struct timing *timing);
/* Flushes and frees. Returns whether the last element was selected. */
bool timing_close(struct timing *timing);

bool unit_counts_cycles(const struct unit *unit);
bool unit_has_times(const struct unit *unit); /* on the recording's clock */

#endif
