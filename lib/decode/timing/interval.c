#include "decode/timing/interval.h"

#include "base/table.h"

enum {
	RECENT_BITS = 15,
	/* Most intervals are shorter, and not worth the search. */
	SHARING_THRESHOLD = 1 << 10,
};

static bool same_place(const struct place *a, const struct place *b)
{
	return a->addr == b->addr && a->image == b->image && a->offset == b->offset;
}

static bool same_element(const struct element *a, const struct element *b)
{
	if (a->kind != b->kind)
		return false;
	if (a->kind == ELEMENT_RANGE)
		return same_place(&a->range.first, &b->range.first) &&
		       a->range.size == b->range.size && a->range.last == b->range.last &&
		       a->range.ending == b->range.ending && a->range.branch == b->range.branch &&
		       a->range.isa == b->range.isa;
	return a->target.known == b->target.known && a->target.isa == b->target.isa &&
	       same_place(&a->target.place, &b->target.place) &&
	       (a->kind == ELEMENT_ADDRESS || (same_place(&a->target.from, &b->target.from) &&
					       a->target.branch == b->target.branch));
}

/* NULL for the kinds that are too rare to share. */
static uint32_t *guess_for(struct held_interval *interval, const struct element *element)
{
	uint64_t key;

	if (element->kind == ELEMENT_RANGE)
		key = element->range.first.addr + element->range.ending;
	else if (element->kind == ELEMENT_TARGET)
		key = element->target.place.addr + (element->target.from.addr << 24);
	else if (element->kind == ELEMENT_ADDRESS)
		key = ~element->target.place.addr;
	else
		return NULL;
	if (!interval->recent)
		interval->recent = must_calloc(1 << RECENT_BITS, sizeof *interval->recent);
	return &interval->recent[hash_word(key, RECENT_BITS)];
}

bool held_interval_add(struct held_interval *interval, const struct element *element,
		       struct cycle_share share)
{
	uint32_t index = (uint32_t)interval->distinct.count;
	uint32_t *guess = index >= SHARING_THRESHOLD ? guess_for(interval, element) : NULL;

	if (guess && *guess < index && same_element(&interval->distinct.items[*guess], element))
		index = *guess;
	else
		VEC_PUSH(&interval->distinct, *element);
	if (guess)
		*guess = index;
	if (!interval->entries.count)
		interval->first_position = element->position;
	VEC_PUSH(&interval->entries,
		 (struct interval_entry){
			 index, (uint32_t)(element->position - interval->first_position), share});
	return interval->entries.count < INTERVAL_ELEMENT_LIMIT &&
	       interval->distinct.count < INTERVAL_DISTINCT_LIMIT;
}

void held_interval_free(struct held_interval *interval)
{
	VEC_FREE(&interval->entries);
	VEC_FREE(&interval->distinct);
	free(interval->recent);
	interval->recent = NULL;
}
