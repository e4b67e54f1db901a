/* How long each function's calls took. Durations go into buckets by their leading bits, so memory
 * follows the functions and not the calls. A percentile is the longest call of its bucket. */
#include "aggregate/format/formats.h"
#include "aggregate/format/text_table.h"
#include "aggregate/format/tracks.h"
#include "base/number.h"

#include <inttypes.h>

enum { BUCKET_BITS = 8 };

struct call_place {
	uint64_t from, until; /* times, or 0 */
	uint64_t insns;	      /* that the thread had run */
	int32_t tid;
};

struct timed_function {
	struct {
		const struct profile_image *image;
		const char *name;
		uint64_t axis;
	} key;
	uint64_t calls, total, median, p99, longest;
	uint64_t counted; /* calls in the buckets seen so far */
	struct call_place slowest;
};

struct duration_bucket {
	struct {
		uint64_t function, least;
	} key;
	uint64_t calls, longest;
};

struct thread_total {
	struct {
		uint32_t function, track;
	} key;
	uint64_t total;
};

struct open_call {
	struct call_event entry;
	uint64_t time;
	uint32_t total;		/* an index of thread totals; NO_ID if it is not shown */
	uint64_t earlier_total; /* what that was on entry, so that recursion counts once */
};

struct latency_thread {
	struct track track;
	VEC(struct open_call) open;
};

struct latencies {
	struct tracks tracks;
	struct table functions, buckets, totals;
	uint64_t entered, partly_seen;
};

static uint64_t leading_bits(uint64_t value)
{
	int dropped = 64 - __builtin_clzll(value | 1) - BUCKET_BITS;

	return dropped > 0 ? value >> dropped << dropped : value;
}

static void enter(struct latencies *latencies, struct latency_thread *thread,
		  const struct streamed *streamed, struct call_event entry)
{
	struct tracks *tracks = &latencies->tracks;
	struct timed_function like = {
		.key = {streamed->image, tracks_function(tracks, streamed), entry.axis}};
	struct open_call call = {entry, field_time_or(streamed->record, "time", 0), NO_ID, 0};

	if (tracks_keep_image(tracks, streamed->image)) {
		latencies->entered++;
		if (tracks_keep_function(tracks, like.key.name)) {
			void *function = table_add(&latencies->functions, &like.key, NULL);
			struct thread_total wanted = {
				.key = {(uint32_t)table_index(&latencies->functions, function),
					thread->track.index}};
			const struct thread_total *total =
				table_add(&latencies->totals, &wanted.key, NULL);

			call.total = (uint32_t)table_index(&latencies->totals, total);
			call.earlier_total = total->total;
		}
	}
	VEC_PUSH(&thread->open, call);
}

static void count_call(struct latencies *latencies, const struct open_call *call, uint64_t duration,
		       struct call_place place)
{
	struct thread_total *total = table_at(&latencies->totals, call->total);
	struct timed_function *function = table_at(&latencies->functions, total->key.function);
	struct duration_bucket like = {.key = {total->key.function, leading_bits(duration)}};
	struct duration_bucket *bucket = table_add(&latencies->buckets, &like.key, NULL);

	total->total = add_saturating(call->earlier_total, duration);
	bucket->calls++;
	bucket->longest = max_u64(bucket->longest, duration);
	if (!function->calls++ || duration > function->longest) {
		function->longest = duration;
		function->slowest = place;
	}
}

static void leave(struct latencies *latencies, struct latency_thread *thread,
		  struct call_event exit, uint64_t time)
{
	while (thread->open.count &&
	       thread->open.items[thread->open.count - 1].entry.depth >= exit.depth) {
		const struct open_call *call = &thread->open.items[--thread->open.count];
		const struct call_event *entry = &call->entry;

		if (call->total == NO_ID)
			continue;
		if (entry->unseen || exit.unseen || !entry->placed || !exit.placed ||
		    entry->axis != exit.axis || exit.at < entry->at)
			latencies->partly_seen++;
		else
			count_call(latencies, call, exit.at - entry->at,
				   (struct call_place){call->time, time, entry->insns,
						       thread->track.key.tid});
	}
}

static void add_record(void *state, const struct streamed *streamed)
{
	struct latencies *latencies = state;
	const struct record *record = streamed->record;
	struct latency_thread *thread;
	struct call_event call;

	latencies->tracks.stream += record->type == RECORD_END;
	if (record->type != RECORD_CALL)
		return;
	thread = tracks_find(&latencies->tracks, record);
	call = tracks_read_call(&latencies->tracks, &thread->track, record);
	leave(latencies, thread, call, field_time_or(record, "time", 0));
	if (call.enters)
		enter(latencies, thread, streamed, call);
}

DEFINE_ORDER(shortest_first, struct duration_bucket, key.least)

/* By nearest rank: the least duration that this share of the calls did not exceed. */
static void sum_up(struct latencies *latencies)
{
	TABLE_EACH (struct latency_thread, thread, &latencies->tracks.table)
		leave(latencies, thread, (struct call_event){.unseen = true}, 0);
	TABLE_EACH (const struct thread_total, total, &latencies->totals) {
		struct timed_function *function =
			table_at(&latencies->functions, total->key.function);

		function->total = add_saturating(function->total, total->total);
	}
	table_sort(&latencies->buckets, shortest_first);
	TABLE_EACH (const struct duration_bucket, bucket, &latencies->buckets) {
		struct timed_function *function =
			table_at(&latencies->functions, bucket->key.function);

		if (2 * function->counted < function->calls)
			function->median = bucket->longest;
		if (100 * function->counted < 99 * function->calls)
			function->p99 = bucket->longest;
		function->counted += bucket->calls;
	}
}

static int greatest_total_first(const void *left, const void *right)
{
	const struct timed_function *a = left;
	const struct timed_function *b = right;

	RETURN_IF_ORDERED(COMPARE(b->calls > 0, a->calls > 0));
	RETURN_IF_ORDERED(COMPARE(b->key.axis, a->key.axis));
	RETURN_IF_ORDERED(COMPARE(b->total, a->total));
	RETURN_IF_ORDERED(strcmp(a->key.name, b->key.name));
	return COMPARE(a->slowest.insns, b->slowest.insns);
}

static void add_row(struct text_table *table, const struct timed_function *function)
{
	const uint64_t numbers[] = {function->calls, function->total, function->median,
				    function->p99, function->longest};
	const struct call_place *slowest = &function->slowest;

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		text_table_cell(table, "%" PRIu64, numbers[i]);
	if (slowest->from)
		text_table_cell(table, "%" PRIu64 ",%" PRIu64, slowest->from, slowest->until);
	else
		text_table_cell(table, "@%" PRIu64, slowest->insns);
	text_table_cell(table, "%" PRId32, slowest->tid);
	text_table_name(table, function->key.name,
			function->key.image ? text_base_name(function->key.image->path) : NULL);
}

static void print_notes(const struct latencies *latencies, enum weight axis, uint64_t other_calls)
{
	FILE *file = latencies->tracks.job->file;
	bool interpolated = false;

	TABLE_EACH (const struct latency_thread, thread, &latencies->tracks.table)
		interpolated |= thread->track.interpolated;
	fprintf(file, "\nIn %s, with callees%s.\n", weight_unit(axis),
		axis == WEIGHT_TIME && interpolated ? "; interpolated between timestamps"
		: axis == WEIGHT_CYCLES		    ? "; estimated between cycle counts"
						    : "");
	if (!latencies->tracks.has_axis[WEIGHT_TIME])
		fputs("The trace has no times: @N is after N instructions of the thread.\n", file);
	if (latencies->partly_seen)
		fprintf(file,
			"Calls left out, as the trace lacks their start or end: %" PRIu64 "\n",
			latencies->partly_seen);
	if (other_calls)
		fprintf(file, "Calls left out, as their trace has no %s: %" PRIu64 "\n",
			weight_unit(axis), other_calls);
}

static void print_functions(struct latencies *latencies)
{
	static const char *const headings[] = {"calls", "total",   "median", "p99",
					       "max",	"slowest", "tid"};
	const struct format_job *job = latencies->tracks.job;
	const struct timed_function *first = latencies->functions.entries;
	struct text_table table = text_table_new(job, &latencies->tracks.namer);
	uint64_t rows = 0, other_calls = 0;

	for (size_t i = 0; i < COUNT_OF(headings); i++)
		text_table_cell(&table, "%s", headings[i]);
	text_table_name(&table, "function", NULL);
	TABLE_EACH (const struct timed_function, function, &latencies->functions) {
		if (function->key.axis != first->key.axis)
			other_calls += function->calls;
		else if (function->calls && (rows++ < job->view->rows || !job->view->rows))
			add_row(&table, function);
	}
	text_table_print(&table, rows);
	print_notes(latencies, first->key.axis, other_calls);
}

static int finish_latencies(void *state, bool *empty, struct error *error)
{
	struct latencies *latencies = state;
	const struct format_job *job = latencies->tracks.job;

	if (tracks_check_axis(&latencies->tracks, error))
		return -1;
	sum_up(latencies);
	table_sort(&latencies->functions, greatest_total_first);
	*empty = !latencies->buckets.count;
	if (!*empty)
		print_functions(latencies);
	if (!*empty || !latencies->entered || job->allow_empty)
		return 0;
	if (!latencies->functions.count)
		return namer_fail_unmatched(job->view, error);
	return error_set(error, "the profile is empty: the trace holds no call from start to end");
}

static void *open_latencies(const struct format_job *job)
{
	struct latencies latencies = {.tracks = tracks_new(job, sizeof(struct latency_thread)),
				      .functions = TABLE_OF(struct timed_function),
				      .buckets = TABLE_OF(struct duration_bucket),
				      .totals = TABLE_OF(struct thread_total)};

	return must_memdup(&latencies, sizeof latencies);
}

static void close_latencies(void *state)
{
	struct latencies *latencies = state;

	TABLE_EACH (struct latency_thread, thread, &latencies->tracks.table)
		VEC_FREE(&thread->open);
	tracks_free(&latencies->tracks);
	table_free(&latencies->functions);
	table_free(&latencies->buckets);
	table_free(&latencies->totals);
	free(latencies);
}

const struct format latency_format = {
	.name = "latency",
	.summary = "how long each function's calls took, and where the slowest was",
	.keeps = KEEP_CALLS,
	.needs = {.decode = "--emit calls --tail-callers"},
	.takes = TAKES_FUNCTION,
	.streamer = &(const struct format_streamer){open_latencies, add_record, finish_latencies,
						    close_latencies},
};
