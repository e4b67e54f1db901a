/* Writes sample records, one for each sample or, with --sum-samples, one for all that are equal.
 * Samples are equal only while the same maps and names hold for their process. */
#ifndef SPLIT_PERF_SAMPLE_SUM_H
#define SPLIT_PERF_SAMPLE_SUM_H

#include "record/writer.h"
#include "split/perf/events.h"

/* What adds up. A period of 0 is unknown. */
struct perf_weight {
	uint64_t count, period, latency;
	bool has_latency;
};

struct perf_sums {
	struct writer *out;
	bool enabled;

	struct table change_times; /* by process */
	struct sum_epoch {
		int32_t pid;
		uint64_t from, until, number; /* `until` is not included */
	} epoch;			      /* of the last sample */

	struct buffer sums; /* each is followed by its key */
	struct sum_slot *slots;
	size_t count, slot_count;
};

struct perf_sums *perf_sums_new(struct writer *out, bool enabled);
void perf_sums_free(struct perf_sums *sums);

/* A map or a task of the process changed. Pid -1 is the kernel. Times must not decrease. */
void perf_sums_note_change(struct perf_sums *sums, int32_t pid, uint64_t time);

/* For when the sums have been written, and no sample from before those changes is to come. */
void perf_sums_forget_changes(struct perf_sums *sums);

/* Writes a sum's fields, other than its origin and its weight, from the two parts of its key. */
typedef void perf_key_writer(struct writer *out, struct cursor key);

/* The parts of a sample that must be equal, besides its thread. Both sizes are multiples of 8. */
struct perf_sum_key {
	perf_key_writer *write;
	const void *fixed, *variable;
	size_t fixed_size, variable_size;
};

void perf_sums_add(struct perf_sums *sums, const struct perf_origin *origin,
		   const struct perf_sum_key *key, const struct perf_weight *weight);

/* Writes the sums so far, as must be done before a round or window record. */
void perf_sums_flush(struct perf_sums *sums);

/* Starts a sample record. */
void perf_sample_begin(struct writer *out, const struct perf_origin *origin);
void perf_weight_write(struct writer *out, const struct perf_weight *weight);

#endif
