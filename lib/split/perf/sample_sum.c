#include "split/perf/sample_sum.h"

#include "base/number.h"
#include "base/search.h"
#include "split/perf/format.h"

/* Past this many bytes the sums are written and begun anew, so that memory stays flat. */
enum { SUMS_SIZE_LIMIT = 48 << 20, FIRST_SLOT_COUNT = 1 << 10 };

struct change_times {
	int32_t key;
	VEC(uint64_t) times;
};

/* Finding a sum costs a cache miss or two, so it lies with its key and not in a table. */
struct sample_sum {
	uint64_t count, period, latency, time;
	uint32_t size; /* from `key` to the end of the sample's own key, which follows it */
	bool has_latency;
	struct sum_owner {
		perf_key_writer *write;
		int32_t pid, tid;
		uint64_t epoch;
	} key;
};

struct sum_slot {
	uint32_t hash, end; /* of the sum in the buffer, without the key that follows; 0 if free */
};

struct perf_sums *perf_sums_new(struct writer *out, bool enabled)
{
	struct perf_sums sums = {out, enabled, .change_times = TABLE_OF(struct change_times)};

	return must_memdup(&sums, sizeof sums);
}

void perf_sums_forget_changes(struct perf_sums *sums)
{
	TABLE_EACH (struct change_times, process, &sums->change_times)
		VEC_FREE(&process->times);
	table_free(&sums->change_times);
	sums->epoch.until = 0;
}

void perf_sums_free(struct perf_sums *sums)
{
	perf_sums_forget_changes(sums);
	buffer_free(&sums->sums);
	free(sums->slots);
	free(sums);
}

void perf_sums_note_change(struct perf_sums *sums, int32_t pid, uint64_t time)
{
	struct change_times *process;

	if (!sums->enabled || !time)
		return;
	process = table_add(&sums->change_times, &pid, NULL);
	VEC_PUSH(&process->times, time);
	sums->epoch.until = 0;
}

static void narrow_epoch(struct perf_sums *sums, int32_t pid, uint64_t time)
{
	const struct change_times *process = table_find(&sums->change_times, &pid);
	struct sum_epoch *epoch = &sums->epoch;
	size_t past;

	if (!process)
		return;
	VEC_PARTITION(past, each, &process->times, *each <= time);
	epoch->number += past;
	if (past)
		epoch->from = max_u64(epoch->from, process->times.items[past - 1]);
	if (past < process->times.count)
		epoch->until = min_u64(epoch->until, process->times.items[past]);
}

/* The number of changes to the process and the kernel so far. */
static uint64_t epoch_of(struct perf_sums *sums, const struct perf_origin *origin)
{
	struct sum_epoch *epoch = &sums->epoch;

	if (epoch->pid != origin->pid || origin->time < epoch->from ||
	    origin->time >= epoch->until) {
		*epoch = (struct sum_epoch){origin->pid, .until = UINT64_MAX};
		narrow_epoch(sums, origin->pid, origin->time);
		narrow_epoch(sums, -1, origin->time);
	}
	return epoch->number;
}

void perf_sample_begin(struct writer *out, const struct perf_origin *origin)
{
	writer_begin(out, "sample");
	write_nonzero_time(out, "time", origin->time);
	write_known(out, "pid", origin->pid);
	write_known(out, "tid", origin->tid);
	write_known(out, "cpu", origin->cpu);
}

static struct sample_sum *sum_in(const struct perf_sums *sums, struct sum_slot slot)
{
	return (struct sample_sum *)(sums->sums.bytes + slot.end) - 1;
}

static void grow_slots(struct perf_sums *sums)
{
	size_t count = max_u64(2 * sums->slot_count, FIRST_SLOT_COUNT);
	struct sum_slot *slots = must_calloc(count, sizeof *slots);

	for (size_t i = 0; i < sums->slot_count; i++) {
		size_t at = sums->slots[i].hash & (count - 1);

		if (!sums->slots[i].end)
			continue;
		while (slots[at].end)
			at = (at + 1) & (count - 1);
		slots[at] = sums->slots[i];
	}
	free(sums->slots);
	sums->slots = slots;
	sums->slot_count = count;
}

/* `fresh` lies just past the end of the buffer, and becomes part of it if it is new. */
static struct sample_sum *find_sum(struct perf_sums *sums, struct sample_sum *fresh)
{
	uint32_t hash = (uint32_t)hash_bytes(&fresh->key, fresh->size);
	size_t mask = sums->slot_count - 1, at = hash & mask;

	for (; sums->slots[at].end; at = (at + 1) & mask) {
		struct sample_sum *sum = sum_in(sums, sums->slots[at]);

		if (sums->slots[at].hash == hash && sum->size == fresh->size &&
		    memcmp(&sum->key, &fresh->key, fresh->size) == 0)
			return sum;
	}
	sums->slots[at] = (struct sum_slot){hash, (uint32_t)(sums->sums.size + sizeof *fresh)};
	sums->sums.size += offsetof(struct sample_sum, key) + fresh->size;
	sums->count++;
	return fresh;
}

void perf_sums_add(struct perf_sums *sums, const struct perf_origin *origin,
		   const struct perf_sum_key *key, const struct perf_weight *weight)
{
	size_t own_size = key->fixed_size + key->variable_size;
	struct sample_sum *sum;

	if (sums->sums.size > SUMS_SIZE_LIMIT)
		perf_sums_flush(sums);
	if (2 * sums->count >= sums->slot_count)
		grow_slots(sums);
	sum = (struct sample_sum *)buffer_reserve(&sums->sums, sizeof *sum + own_size);
	*sum = (struct sample_sum){
		.time = origin->time,
		.size = (uint32_t)(sizeof sum->key + own_size),
		.key = {key->write, origin->pid, origin->tid, epoch_of(sums, origin)}};
	memcpy(sum + 1, key->fixed, key->fixed_size);
	if (key->variable_size)
		memcpy((uint8_t *)(sum + 1) + key->fixed_size, key->variable, key->variable_size);
	sum = find_sum(sums, sum);
	sum->count += weight->count;
	sum->period = add_saturating(sum->period, weight->period);
	sum->latency += weight->latency;
	sum->has_latency |= weight->has_latency;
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
	for (size_t at = 0; at < sums->sums.size;) {
		const struct sample_sum *sum = (const struct sample_sum *)(sums->sums.bytes + at);
		struct cursor key = {.at = (const uint8_t *)(sum + 1),
				     .left = sum->size - sizeof sum->key};

		perf_sample_begin(sums->out,
				  &(struct perf_origin){sum->key.pid, sum->key.tid, -1, sum->time});
		sum->key.write(sums->out, key);
		perf_weight_write(sums->out, &(struct perf_weight){sum->count, sum->period,
								   sum->latency, sum->has_latency});
		writer_end(sums->out);
		at += sizeof *sum + key.left;
	}
	free(sums->slots);
	sums->slots = NULL;
	sums->sums.size = sums->count = sums->slot_count = 0;
}
