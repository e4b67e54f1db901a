/* Where a profile is less than what ran: trace that was lost, figures that were inferred, and input
 * that the format cannot use. Every weight that is read is either written or reported here. */
#ifndef AGGREGATE_SHORTFALL_H
#define AGGREGATE_SHORTFALL_H

#include "aggregate/profile/format.h"

/* Reports all that is known before the format writes. Fails in its place if the job is strict. */
int shortfall_report(const struct format_job *job, struct error *error);

/* For a format, before it writes: "left out AMOUNT UNIT: WHY". Fails if the job is strict, and does
 * nothing for an amount of 0. */
int shortfall_leave_out(const struct format_job *job, uint64_t amount, const char *unit,
			const char *why, struct error *error);

/* Likewise for any other flaw in the profile. */
int shortfall_warn(const struct format_job *job, const char *flaw, struct error *error);

/* One line for people, "12.5% of the trace was lost (3 gaps); ...", or nothing if the profile is
 * whole and exact. `text` must be empty. */
void shortfall_summarise(const struct profile *profile, struct buffer *text);

#endif
