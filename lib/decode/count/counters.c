#include "decode/count/counters.h"

void counters_init(struct counters *counters, struct count_options options)
{
	*counters = (struct counters){options, TABLE_OF(struct count), TABLE_OF(struct count)};
}

void counters_free(struct counters *counters)
{
	table_free(&counters->ranges);
	table_free(&counters->branches);
}

void counts_add(struct table *counts, const struct count *more)
{
	count_add(table_add(counts, &more->key, NULL), more);
}

static bool get_count(const void *self, enum count_kind kind, size_t index, struct count *count)
{
	const struct counters *counters = self;
	const struct table *counts = kind == COUNT_RANGES ? &counters->ranges : &counters->branches;

	if (index >= counts->count)
		return false;
	*count = ((const struct count *)counts->entries)[index];
	return true;
}

struct count_source counters_counts(const struct counters *counters)
{
	return (struct count_source){
		counters, max_u64(counters->ranges.count, counters->branches.count), get_count};
}

struct counter {
	struct counters *counters;
	struct count blank; /* has the owner */
	bool holding;	    /* a direct branch that, for simpleperf, goes to the next range */
	struct count held;
};

static void *open_counter(void *self, const struct unit *unit, const struct chunk *chunk)
{
	struct counter *counter = must_calloc(1, sizeof *counter);

	(void)unit;
	counter->counters = self;
	counter->blank.key.pid = -1;
	counter->blank.key.tid = counter->counters->options.per_thread ? chunk->tid : -1;
	return counter;
}

static struct count *increment(struct table *counts, const struct count *wanted)
{
	struct count *count = table_add(counts, &wanted->key, NULL);

	count->count++;
	return count;
}

static void aim(struct count *branch, const struct place *target)
{
	branch->key.to_image = target ? target->image : NULL;
	branch->key.other = branch->key.to_image ? target->offset : 0;
}

static void release(struct counter *counter)
{
	if (counter->holding)
		increment(&counter->counters->branches, &counter->held);
	counter->holding = false;
}

void counters_end_branch(void *trace, const struct place *next)
{
	struct counter *counter = trace;

	if (counter->holding && next)
		aim(&counter->held, next);
	release(counter);
}

static void count_range(struct counter *counter, const struct element *element)
{
	struct count range = counter->blank;
	struct count *counted;

	counters_end_branch(counter, &element->range.first);
	range.key.image = element->range.first.image;
	range.key.offset = element->range.first.offset;
	range.key.other = element->range.last;
	range.key.detail = element->range.insns;
	counted = increment(&counter->counters->ranges, &range);
	counted->not_taken += element->range.ending == ENDS_NOT_TAKEN;
	counted->weight += range_weight(&element->range.cost, counter->counters->options.weight);
}

static void count_branch(struct counter *counter, const struct element *element)
{
	enum branch_kind kind = element->target.branch;
	bool like_simpleperf = counter->counters->options.like_simpleperf;
	bool known = element->target.known && !(like_simpleperf && branch_is_indirect(kind));

	counter->held = counter->blank;
	counter->held.key.image = element->target.from.image;
	counter->held.key.offset = element->target.from.offset;
	counter->held.key.detail = kind;
	aim(&counter->held, known ? &element->target.place : NULL);
	counter->holding = true;
	if (!like_simpleperf || !known)
		release(counter);
}

static void count_element(void *self, const struct element *element)
{
	struct counter *counter = self;

	if (element->kind == ELEMENT_RANGE) {
		count_range(counter, element);
	} else if (element->kind == ELEMENT_TARGET) {
		count_branch(counter, element);
	} else if (element->kind == ELEMENT_TRACE_ON || element->kind == ELEMENT_GAP) {
		release(counter);
	} else if (element->kind == ELEMENT_CONTEXT && counter->counters->options.per_thread) {
		counter->blank.key.pid = element->context.pid;
		counter->blank.key.tid = element->context.tid;
	}
}

static void close_counter(void *self)
{
	release(self);
	free(self);
}

struct sink counters_sink(struct counters *counters)
{
	return (struct sink){counters,
			     open_counter,
			     count_element,
			     close_counter,
			     .wants_cycles = counters->options.weight == WEIGHT_CYCLES,
			     .wants_time = counters->options.weight == WEIGHT_TIME};
}
