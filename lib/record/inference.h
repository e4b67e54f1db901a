/* The inference record: a part of the result rests on something less than trace and the code that
 * ran. Like gaps, inferences add up, and travel with a profile to whoever makes the final one. */
#ifndef RECORD_INFERENCE_H
#define RECORD_INFERENCE_H

#include "base/names.h"
#include "record/writer.h"

/* The table in inference.c says what each one counts, and whether --strict refuses it. */
enum inference_reason {
	INFERRED_KERNEL_PATCHES,
	INFERRED_FLIPPED_KEYS,
	INFERRED_UNPATCHED_KERNEL,
	INFERRED_ASSUMED_CODE,
	INFERRED_BRANCH_STACKS,
	INFERRED_BRANCH_SAMPLES,
	INFERRED_PC_SAMPLES,
	INFERRED_SHARES,
	INFERRED_SPE_FILTER,
	INFERRED_TIME,
	INFERRED_TRACE_ORDER,
	INFERRED_LATE_TRACE,
	INFERRED_OTHER, /* a later release's */
	INFERENCE_REASONS,
};

struct inference {
	enum inference_reason reason;
	uint64_t count;
	const char *path, *detail; /* or NULL */
	const char *name;	   /* of the reason; only read for INFERRED_OTHER */
};

int inference_read(const struct record *record, struct inference *inference, struct error *error);
/* Stages use stream_inference(), which also keeps the sum. */
void inference_write(struct writer *writer, const struct inference *inference);

/* Sums by reason and binary. Zeroed, it is empty. */
struct inferences {
	uint64_t count[INFERENCE_REASONS];
	struct table sums;
	struct names names;
};

void inferences_add(struct inferences *inferences, const struct inference *inference);
void inferences_free(struct inferences *inferences);

/* The samples that were turned into ranges and branches. */
uint64_t inferences_counted_samples(const struct inferences *inferences);
bool inferences_fail_strict(const struct inferences *inferences);

/* These write in an order that does not depend on that of the additions. */
void inferences_write(const struct inferences *inferences, struct writer *writer);
/* A line for each sum. Each begins with a newline and is indented. */
void inferences_explain(const struct inferences *inferences, struct buffer *text);
/* A short phrase for each reason, with "; " before all but the first thing in `text`. */
void inferences_summarise(const struct inferences *inferences, struct buffer *text);

#endif
