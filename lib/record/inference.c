#include "record/inference.h"

#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>

enum { SUMS_EXPLAINED = 8 };

static const struct {
	const char *name;
	const char *before, *after; /* the words around the count */
	const char *advice;
	bool fails_strict, counts_samples;
} reasons[INFERENCE_REASONS] = {
	[INFERRED_KERNEL_PATCHES] = {"kernel_patches", "inferred the state of",
				     "alternatives and static keys",
				     "record with --kcore for the code that ran",
				     .fails_strict = true},
	[INFERRED_FLIPPED_KEYS] = {"flipped_keys", "inferred that",
				   "static keys flipped after kcore was copied",
				   "record while the kernel's configuration is steady",
				   .fails_strict = true},
	[INFERRED_UNPATCHED_KERNEL] =
		{"unpatched_kernel", "assumed that", "kernel had not patched itself",
		 "this kind of trace cannot show how it had; record with --kcore",
		 .fails_strict = true},
	[INFERRED_ASSUMED_CODE] = {"assumed_code", "assumed the code of", "unverified files",
				   "record with build ids (perf record --buildid-all)",
				   .fails_strict = false},
	[INFERRED_BRANCH_STACKS] = {"branch_stacks", "counts estimated from", "branch stacks",
				    "only trace gives exact counts", .counts_samples = true},
	[INFERRED_BRANCH_SAMPLES] = {"branch_samples", "counts estimated from", "sampled branches",
				     "only trace gives exact counts", .counts_samples = true},
	[INFERRED_PC_SAMPLES] = {"pc_samples", "counts estimated from", "PC samples",
				 "only trace gives exact counts", .counts_samples = true},
	[INFERRED_SHARES] = {"sampled_shares", "shares estimated from", "samples",
			     "more samples make them sharper", .fails_strict = false},
	[INFERRED_SPE_FILTER] = {"spe_filter", "a filter chose", "SPE samples",
				 "operations that it dropped are in no count",
				 .fails_strict = false},
	[INFERRED_TIME] = {"interpolated_time", "interpolated", "times between timestamps",
			   "denser timestamps, or cycle counts, make them sharper",
			   .fails_strict = false},
	[INFERRED_TRACE_ORDER] =
		{"trace_order", "could not order the trace between CPUs, and",
		 "instructions may lack callers",
		 "record with timestamps (cs_etm/timestamp/), or with --per-thread",
		 .fails_strict = true},
	[INFERRED_LATE_TRACE] =
		{"late_trace", "followed", "bytes of trace out of their order in time",
		 "stacks may be wrong; decode the recording from a file, with all its records",
		 .fails_strict = true},
	[INFERRED_OTHER] = {"other", "made", "inferences that this release does not know",
			    "use a newer etm-tools", .fails_strict = true},
};

struct inference_sum {
	struct {
		const char *name, *path;
	} key;
	struct inference total;
};

typedef VEC(struct inference) inference_list;

static const char *name_of(const struct inference *inference)
{
	return inference->reason == INFERRED_OTHER ? inference->name
						   : reasons[inference->reason].name;
}

int inference_read(const struct record *record, struct inference *inference, struct error *error)
{
	*inference = (struct inference){
		.name = field_text(record, "reason"),
		.count = field_number_or(record, "count", 1),
		.path = field_text_or(record, "path", NULL),
		.detail = field_text_or(record, "detail", NULL),
	};
	while (inference->reason < INFERRED_OTHER &&
	       strcmp(inference->name, name_of(inference)) != 0)
		inference->reason++;
	return record_check(record, error);
}

void inference_write(struct writer *writer, const struct inference *inference)
{
	writer_begin(writer, "inference");
	write_text(writer, "reason", name_of(inference));
	write_number(writer, "count", inference->count);
	write_text(writer, "path", inference->path);
	write_text(writer, "detail", inference->detail);
	writer_end(writer);
}

void inferences_add(struct inferences *inferences, const struct inference *inference)
{
	struct names *names = &inferences->names;
	struct inference_sum like = {.key = {names_share(names, name_of(inference)),
					     names_share(names, inference->path)}};
	struct inference_sum *sum;

	if (!inference->count)
		return;
	if (!inferences->sums.entry_size)
		inferences->sums = TABLE_OF(struct inference_sum);
	sum = table_add(&inferences->sums, &like.key, NULL);
	sum->total = (struct inference){
		inference->reason, add_saturating(sum->total.count, inference->count),
		like.key.path, names_share(names, text_least(sum->total.detail, inference->detail)),
		like.key.name};
	inferences->count[inference->reason] =
		add_saturating(inferences->count[inference->reason], inference->count);
}

void inferences_free(struct inferences *inferences)
{
	table_free(&inferences->sums);
	names_free(&inferences->names);
	*inferences = (struct inferences){0};
}

uint64_t inferences_counted_samples(const struct inferences *inferences)
{
	uint64_t samples = 0;

	for (int reason = 0; reason < INFERENCE_REASONS; reason++)
		if (reasons[reason].counts_samples)
			samples = add_saturating(samples, inferences->count[reason]);
	return samples;
}

bool inferences_fail_strict(const struct inferences *inferences)
{
	for (int reason = 0; reason < INFERENCE_REASONS; reason++)
		if (reasons[reason].fails_strict && inferences->count[reason])
			return true;
	return false;
}

static int by_reason_and_path(const void *left, const void *right)
{
	const struct inference *a = left;
	const struct inference *b = right;

	RETURN_IF_ORDERED(COMPARE(a->reason, b->reason));
	RETURN_IF_ORDERED(strcmp(a->name, b->name));
	return text_compare(a->path, b->path);
}

static inference_list sorted(const struct inferences *inferences)
{
	inference_list list = {0};

	TABLE_EACH (const struct inference_sum, sum, &inferences->sums)
		VEC_PUSH(&list, sum->total);
	VEC_SORT(&list, by_reason_and_path);
	return list;
}

void inferences_write(const struct inferences *inferences, struct writer *writer)
{
	inference_list list = sorted(inferences);

	VEC_EACH (inference, &list)
		inference_write(writer, inference);
	VEC_FREE(&list);
}

static void append_phrase(enum inference_reason reason, uint64_t count, struct buffer *text)
{
	buffer_printf(text, "%s %" PRIu64 " %s", reasons[reason].before, count,
		      reasons[reason].after);
}

static void explain(const struct inference *inference, struct buffer *text)
{
	buffer_append_text(text, "\n  ");
	append_phrase(inference->reason, inference->count, text);
	if (inference->path) {
		buffer_append_text(text, ", for ");
		buffer_append_printable(text, inference->path);
	}
	if (inference->detail) {
		buffer_append_text(text, " (");
		buffer_append_printable(text, inference->detail);
		buffer_append_text(text, ")");
	}
	buffer_printf(text, ": %s", reasons[inference->reason].advice);
}

void inferences_explain(const struct inferences *inferences, struct buffer *text)
{
	inference_list list = sorted(inferences);

	for (size_t i = 0; i < list.count && i < SUMS_EXPLAINED; i++)
		explain(&list.items[i], text);
	if (list.count > SUMS_EXPLAINED)
		buffer_printf(text, "\n  and %zu more, in the inference records",
			      list.count - SUMS_EXPLAINED);
	VEC_FREE(&list);
}

void inferences_summarise(const struct inferences *inferences, struct buffer *text)
{
	for (enum inference_reason reason = 0; reason < INFERENCE_REASONS; reason++) {
		if (!inferences->count[reason])
			continue;
		buffer_append_text(text, text->size ? "; " : "");
		append_phrase(reason, inferences->count[reason], text);
	}
}
