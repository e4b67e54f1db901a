/* What --weight asks of the input, and what a reader should know about a view's numbers. */
#ifndef AGGREGATE_FORMAT_WEIGHTS_H
#define AGGREGATE_FORMAT_WEIGHTS_H

#include "aggregate/options.h"

#define OUTSIDE_NAME "[outside traced code]"

/* Fails unless the job's trace or samples have that weight, and warns where some of it is unknown.
 */
int weight_check(const struct format_job *job, struct error *error);

/* Says how to record cycles or times. Returns -1. */
int weight_fail_unrecorded(enum weight weight, struct error *error);

/* The weight of the job's trace that lies in no range or stack. */
uint64_t weight_outside(const struct format_job *job);

/* The share of `weight` that falls to the first `done` of `all` equal parts. */
static inline uint64_t weight_share(uint64_t weight, uint64_t done, uint64_t all)
{
	return done >= all ? weight : (uint64_t)((unsigned __int128)weight * done / all);
}

/* The heading for weight per instruction: "CPI" or "ns/insn"; NULL if the job weighs neither. */
const char *weight_rate_name(const struct format_job *job);

/* Appends a sentence, with a newline, for each of: what is estimated, unknown, lost or inferred. */
void weight_append_notes(const struct format_job *job, struct buffer *text);

/* Appends "1,234,567". */
void append_grouped(struct buffer *text, uint64_t number);

#endif
