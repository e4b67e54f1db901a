#include "split/perfetto/heap.h"

#include "base/number.h"

struct heap_amount {
	uint64_t count, bytes;
};

struct heap_reading {
	struct site_key {
		int64_t pid;
		const char *heap; /* a shared text, or NULL */
		uint64_t callstack;
		uint64_t stack_hash; /* an id may mean another stack once the tables are cleared */
	} key;
	uint64_t time;
	struct heap_amount allocated, freed, peak;
};

/* The last reading of one call stack. */
struct allocation_site {
	struct site_key key;
	struct heap_reading last;
	sampled_stack stack;
};

static int write_amount(const struct allocation_site *site, const char *event,
			struct heap_amount amount, struct samples *samples, struct error *error)
{
	struct sample_facts facts = {.time = site->last.time,
				     .pid = (int32_t)site->key.pid,
				     .tid = -1,
				     .cpu = -1,
				     .event = event,
				     .unit = "bytes",
				     .heap = site->key.heap,
				     .count = amount.count,
				     .period = amount.bytes,
				     .has_period = true};

	if (!amount.count && !amount.bytes)
		return 0;
	return samples_write(samples, &facts, &site->stack, error);
}

static bool is_below(struct heap_amount left, struct heap_amount right)
{
	return left.count < right.count || left.bytes < right.bytes;
}

static struct heap_amount subtract(struct heap_amount left, struct heap_amount right)
{
	return (struct heap_amount){left.count - min_u64(left.count, right.count),
				    left.bytes - min_u64(left.bytes, right.bytes)};
}

static struct allocation_site *site_of(struct heap_profile *heap, struct site_key key,
				       const sampled_stack *stack)
{
	size_t size = stack->count * sizeof *stack->items;
	struct allocation_site *site;
	bool added;

	if (!heap->sites.count)
		heap->sites = TABLE_OF(struct allocation_site);
	key.stack_hash = hash_bytes(stack->items, size);
	site = table_add(&heap->sites, &key, &added);
	if (added)
		site->stack = (sampled_stack){must_memdup(stack->items, size), stack->count,
					      stack->count};
	return site;
}

static int apply(struct heap_profile *heap, const struct heap_reading *reading,
		 struct interned *tables, struct samples *samples, struct error *error)
{
	if (interned_has_callstack(&heap->own_tables, reading->key.callstack))
		tables = &heap->own_tables;
	if (!interned_resolve(tables, reading->key.callstack, samples))
		return 0;

	struct allocation_site *site = site_of(heap, reading->key, &samples->stack);
	struct heap_reading before = site->last;

	if (is_below(reading->allocated, before.allocated) ||
	    is_below(reading->freed, before.freed)) {
		samples->totals[TOTAL_INVALID_HEAP_TOTALS]++;
		return 0;
	}
	site->last = *reading;
	if (write_amount(site, "heap-allocated", subtract(reading->allocated, before.allocated),
			 samples, error))
		return -1;
	return write_amount(site, "heap-freed", subtract(reading->freed, before.freed), samples,
			    error);
}

int heap_flush(struct heap_profile *heap, struct interned *tables, struct samples *samples,
	       struct error *error)
{
	VEC_EACH (reading, &heap->waiting)
		if (apply(heap, reading, tables, samples, error))
			return -1;
	heap->waiting.count = 0;
	interned_clear(&heap->own_tables);
	return 0;
}

static void add_dump(struct heap_profile *heap, const Perfetto__HeapPacket__Dump *dump,
		     uint64_t time, struct samples *samples)
{
	struct heap_reading reading = {
		.key = {.pid = dump->has_pid ? dump->pid : -1,
			.heap = first_pass_share(&samples->first_pass, dump->heap)},
		.time = dump->has_time ? first_pass_time(&samples->first_pass,
							 CLOCK_ID_MONOTONIC_COARSE, dump->time)
				       : time};
	/* ART reports no frees; what its dumps show for them is an artefact of reused addresses. */
	bool has_frees = !dump->heap || strcmp(dump->heap, "com.android.art") != 0;

	samples->totals[TOTAL_INCOMPLETE_HEAP_DUMPS] += dump->overran || dump->corrupted;
	for (size_t i = 0; i < dump->n_samples; i++) {
		const Perfetto__HeapSample *sample = dump->samples[i];

		reading.key.callstack = sample->callstack;
		reading.allocated = (struct heap_amount){sample->allocations, sample->allocated};
		if (has_frees)
			reading.freed = (struct heap_amount){sample->frees, sample->freed};
		reading.peak = (struct heap_amount){dump->first_interval ? sample->peak_allocations
									 : sample->peak > 0,
						    sample->peak};
		VEC_PUSH(&heap->waiting, reading);
	}
}

int heap_add(struct heap_profile *heap, const Perfetto__HeapPacket *packet, uint64_t time,
	     struct interned *tables, struct samples *samples, struct error *error)
{
	if (packet->has_index) {
		samples->totals[TOTAL_INCOMPLETE_HEAP_DUMPS] += packet->index != heap->next_index;
		heap->next_index = packet->index;
	}
	heap->next_index++;
	heap->continued = packet->continued;
	interned_add_heap(&heap->own_tables, packet);
	for (size_t i = 0; i < packet->n_dumps; i++)
		add_dump(heap, packet->dumps[i], time, samples);
	return heap->continued ? 0 : heap_flush(heap, tables, samples, error);
}

int heap_finish(const struct heap_profile *heap, struct samples *samples, struct error *error)
{
	samples->totals[TOTAL_INCOMPLETE_HEAP_DUMPS] += heap->continued;
	TABLE_EACH (const struct allocation_site, site, &heap->sites)
		if (write_amount(site, "heap-live",
				 subtract(site->last.allocated, site->last.freed), samples,
				 error) ||
		    write_amount(site, "heap-peak", site->last.peak, samples, error))
			return -1;
	return 0;
}

void heap_free(struct heap_profile *heap)
{
	TABLE_EACH (struct allocation_site, site, &heap->sites)
		VEC_FREE(&site->stack);
	table_free(&heap->sites);
	VEC_FREE(&heap->waiting);
	interned_clear(&heap->own_tables);
}
