#include "aggregate/profile/tally.h"

#include "base/huge_pages.h"
#include "base/memory.h"
#include "base/number.h"

enum { LEAST_BACKLOG = 64, NEARLY_LAST = 64 };

static char *item_at(const struct tally *tally, const struct tally_kind *kind, size_t index)
{
	return (char *)tally->items + index * kind->size;
}

/* Another sorted stream of the same program finds nearly every item at the finger.
 * An item that is not found belongs where the finger is left. */
static void *find_sorted(struct tally *tally, const struct tally_kind *kind, const void *item)
{
	size_t low = 0;
	size_t high = tally->sorted;

	for (size_t at = tally->finger < high ? tally->finger : 0; low < high;
	     at = low + (high - low) / 2) {
		int order = kind->compare(item, item_at(tally, kind, at));

		if (order == 0) {
			tally->finger = at + 1;
			return item_at(tally, kind, at);
		}
		if (order < 0)
			high = at;
		else
			low = at + 1;
	}
	tally->finger = low;
	return NULL;
}

/* Faults on small pages are much of the cost of a large profile. So a tally that is getting large
 * takes room for a few huge pages at once. */
static void grow(struct tally *tally, const struct tally_kind *kind)
{
	const bool is_large = tally->count * kind->size >= HUGE_PAGE_SIZE / 8;

	tally->items = vec_grow(
		tally->items, &tally->capacity,
		max_u64(tally->count + 1, is_large ? 4 * (size_t)HUGE_PAGE_SIZE / kind->size : 0),
		kind->size);
	if (is_large)
		huge_pages_advise(tally->items, tally->capacity * kind->size);
}

static void insert_at(struct tally *tally, const struct tally_kind *kind, size_t index,
		      const void *item)
{
	char *place;

	if (tally->count == tally->capacity)
		grow(tally, kind);
	place = item_at(tally, kind, index);
	memmove(place + kind->size, place, (tally->count++ - index) * kind->size);
	memcpy(place, item, kind->size);
}

void tally_insert(struct tally *tally, const struct tally_kind *kind, const void *item,
		  bool *saturated)
{
	void *sum = find_sorted(tally, kind, item);

	if (sum) {
		kind->add(sum, item, saturated);
	} else if (tally->count == tally->sorted && tally->sorted - tally->finger <= NEARLY_LAST) {
		insert_at(tally, kind, tally->finger, item);
		tally->sorted++;
	} else {
		insert_at(tally, kind, tally->count, item);
		if (tally->count > 2 * tally->sorted + LEAST_BACKLOG)
			tally_settle(tally, kind, saturated);
	}
}

/* Returns how many distinct items there are. */
static size_t sum_neighbours(char *items, size_t count, const struct tally_kind *kind,
			     bool *saturated)
{
	char *last = items;

	for (const char *item = items + kind->size; item < items + count * kind->size;
	     item += kind->size) {
		if (kind->compare(last, item) == 0) {
			kind->add(last, item, saturated);
		} else {
			last += kind->size;
			memmove(last, item, kind->size);
		}
	}
	return (size_t)(last - items) / kind->size + 1;
}

/* No waiting item has the key of a sorted one, or it would have been added to that. */
void tally_settle(struct tally *tally, const struct tally_kind *kind, bool *saturated)
{
	size_t settled = tally->sorted;
	size_t waiting = tally->count - settled;
	char *backlog;

	if (!waiting)
		return;
	backlog = must_memdup(item_at(tally, kind, settled), waiting * kind->size);
	qsort(backlog, waiting, kind->size, kind->compare);
	waiting = sum_neighbours(backlog, waiting, kind, saturated);
	tally->count = tally->sorted = settled + waiting;
	while (waiting) {
		char *place = item_at(tally, kind, settled + waiting - 1);
		const char *greatest = backlog + (waiting - 1) * kind->size;

		if (settled && kind->compare(item_at(tally, kind, settled - 1), greatest) > 0)
			greatest = item_at(tally, kind, --settled);
		else
			waiting--;
		memcpy(place, greatest, kind->size);
	}
	free(backlog);
}
