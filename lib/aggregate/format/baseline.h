/* The profile that --diff names, as a job like the one that it is compared with. */
#ifndef AGGREGATE_FORMAT_BASELINE_H
#define AGGREGATE_FORMAT_BASELINE_H

#include "aggregate/choice.h"
#include "aggregate/options.h"

struct baseline {
	struct format_job job;
	struct profile *profile;
	struct choice choice;
};

/* Close it after a failure too. */
int baseline_open(struct baseline *baseline, const struct format_job *job, struct error *error);
void baseline_close(struct baseline *baseline);

/* A weight of the baseline as it is compared: with --normalize, scaled from `before` to `after`. */
uint64_t baseline_scale(const struct baseline *baseline, uint64_t weight, uint64_t before,
			uint64_t after);

/* Appends "+1,234 (+5.67%)", or "+1,234 (new)". */
void append_change(struct buffer *text, uint64_t before, uint64_t after);
/* Appends the part in brackets. */
void append_percent_change(struct buffer *text, uint64_t before, uint64_t after);

/* Appends a line for each thing to know about the baseline and its total. */
void baseline_append_notes(const struct baseline *baseline, uint64_t before, uint64_t after,
			   struct buffer *text);

#endif
