#include "split/perf/sample_sum.h"

#include "base/number.h"
#include "base/search.h"
#include "split/perf/format.h"

/* Past this many bytes the sums are written and begun anew, so that memory stays flat. */
enum { SUMS_SIZE_LIMIT = 24 << 20 };

struct change_times {
	int32_t key;
	VEC(uint64_t) times;
};

struct sample_sum {
	uint64_t key; /* a hash of the bytes at `key_start`, or the next number that was free */
	uint32_t key_start, key_size, fields_start;
	struct perf_weight weight;
};

struct perf_sums *perf_sums_new(struct writer *out, bool enabled)
{
	struct perf_sums sums = {out, enabled, TABLE_OF(struct change_times),
				 TABLE_OF(struct sample_sum),
				 .fields = enabled ? writer_new(-1) : NULL};

	return must_memdup(&sums, sizeof sums);
}

void perf_sums_forget_changes(struct perf_sums *sums)
{
	TABLE_EACH (struct change_times, process, &sums->change_times)
		VEC_FREE(&process->times);
	table_free(&sums->change_times);
}

void perf_sums_free(struct perf_sums *sums)
{
	perf_sums_forget_changes(sums);
	table_free(&sums->sums);
	buffer_free(&sums->keys);
	writer_free(sums->fields);
	free(sums);
}

void perf_sums_note_change(struct perf_sums *sums, int32_t pid, uint64_t time)
{
	struct change_times *process;

	if (!sums->enabled || !time)
		return;
	process = table_add(&sums->change_times, &pid, NULL);
	VEC_PUSH(&process->times, time);
}

static size_t changes_until(const struct perf_sums *sums, int32_t pid, uint64_t time)
{
	const struct change_times *process = table_find(&sums->change_times, &pid);
	size_t count = 0;

	if (process)
		VEC_PARTITION(count, each, &process->times, *each <= time);
	return count;
}

void perf_sample_begin(struct writer *out, const struct perf_origin *origin)
{
	writer_begin(out, "sample");
	if (origin->time)
		write_time(out, "time", origin->time);
	write_known(out, "pid", origin->pid);
	write_known(out, "tid", origin->tid);
	write_known(out, "cpu", origin->cpu);
}

static size_t fields_size(const struct perf_sums *sums)
{
	return (size_t)(sums->fields->at - sums->fields->start);
}

/* Puts the whole key after the others, without adding to their size. */
static size_t spell_key(struct perf_sums *sums, const struct perf_origin *origin,
			const struct perf_sum_key *key)
{
	struct {
		int32_t pid, tid;
		uint64_t changes;
	} thread = {origin->pid, origin->tid,
		    changes_until(sums, origin->pid, origin->time) +
			    changes_until(sums, -1, origin->time)};
	size_t size = sizeof thread + key->fixed_size + key->variable_size;
	uint8_t *at = mempcpy(buffer_reserve(&sums->keys, size), &thread, sizeof thread);

	at = mempcpy(at, key->fixed, key->fixed_size);
	if (key->variable_size)
		memcpy(at, key->variable, key->variable_size);
	return size;
}

static struct sample_sum *find_sum(struct perf_sums *sums, size_t key_size, bool *added)
{
	const uint8_t *key = sums->keys.bytes + sums->keys.size;

	for (uint64_t hash = hash_bytes(key, key_size);; hash++) {
		struct sample_sum *sum = table_add(&sums->sums, &hash, added);

		if (*added || (sum->key_size == key_size &&
			       memcmp(sums->keys.bytes + sum->key_start, key, key_size) == 0))
			return sum;
	}
}

static void add_weight(struct perf_weight *sum, const struct perf_weight *more)
{
	sum->count += more->count;
	sum->period = add_saturating(sum->period, more->period);
	sum->latency += more->latency;
	sum->has_latency |= more->has_latency;
}

struct writer *perf_sums_add(struct perf_sums *sums, const struct perf_origin *origin,
			     const struct perf_sum_key *key, const struct perf_weight *weight)
{
	struct perf_origin of_sum = {origin->pid, origin->tid, -1, origin->time};
	struct sample_sum *sum;
	size_t key_size;
	bool added;

	if (sums->keys.size + fields_size(sums) + sums->sums.count * sizeof *sum > SUMS_SIZE_LIMIT)
		perf_sums_flush(sums);
	key_size = spell_key(sums, origin, key);
	sum = find_sum(sums, key_size, &added);
	add_weight(&sum->weight, weight);
	if (!added)
		return NULL;
	sum->key_start = (uint32_t)sums->keys.size;
	sum->key_size = (uint32_t)key_size;
	sum->fields_start = (uint32_t)fields_size(sums);
	sums->keys.size += key_size;
	perf_sample_begin(sums->fields, &of_sum);
	return sums->fields;
}

void perf_weight_write(struct writer *out, const struct perf_weight *weight)
{
	write_number(out, "count", weight->count);
	if (weight->period)
		write_number(out, "period", min_u64(weight->period, PERF_EXACT_LIMIT));
	if (weight->has_latency)
		write_number(out, "latency", weight->latency);
}

void perf_sums_flush(struct perf_sums *sums)
{
	const struct sample_sum *all = sums->sums.entries;
	size_t count = sums->sums.count;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		size_t end = i + 1 < count ? all[i + 1].fields_start : fields_size(sums);

		writer_raw(sums->out, sums->fields->start + all[i].fields_start,
			   end - all[i].fields_start);
		sums->out->first = false;
		perf_weight_write(sums->out, &all[i].weight);
		writer_end(sums->out);
	}
	table_free(&sums->sums);
	sums->keys.size = 0;
	sums->fields->at = sums->fields->start;
}
