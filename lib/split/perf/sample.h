/* SAMPLE records: call chains, branch stacks and copies of the user stack. */
#ifndef SPLIT_PERF_SAMPLE_H
#define SPLIT_PERF_SAMPLE_H

#include "record/user_regs.h"
#include "split/perf/sample_sum.h"
#include "split/perf/scan.h"

/* Points into the record. */
struct perf_sample {
	const struct perf_events *events;
	const struct perf_event *event;	  /* that took the sample */
	const struct perf_event *counted; /* whose period it is: that, or a member of its group */
	struct perf_origin origin;
	unsigned mode;
	uint64_t ip, period; /* a period of 0 is unknown */
	struct cursor counters, chain, branches, user_regs, user_stack;
	bool has_user_stack; /* even if it is of no use, and `user_stack` is empty */

	/* For the caller to set before writing. */
	const struct user_arch *arch; /* of `user_regs`; NULL if they are of no use */
	bool ip_leads;		      /* simpleperf's reports put the IP before the chain */
};

int perf_sample_read(struct perf_sample *sample, const struct perf_events *events,
		     struct perf_record *record, struct error *error);

/* The next of the counters that were read with a sample of a group's leader; false after the last.
 */
bool perf_sample_take_counter(struct perf_sample *sample, uint64_t *id, uint64_t *value);

/* A guest's addresses mean nothing in the host's maps. */
bool perf_sample_is_guest(const struct perf_sample *sample);
bool perf_sample_is_kernel(const struct perf_sample *sample);

/* True if the event's branch stacks hold only some kinds of branch, and so give no ranges. */
bool perf_sample_filters_branches(const struct perf_event *event);

bool perf_sample_can_unwind(const struct perf_sample *sample);

void perf_sample_write(struct perf_sums *sums, const struct perf_sample *sample);

#endif
