#include "maps/pokes.h"

#include "base/number.h"

/* An entry's `what` is the old bytes and then the new. Either may be missing: code that is made
 * has no old bytes, and code that is freed no new ones. */
struct poke {
	size_t old_size, new_size;
	uint8_t bytes[];
};

int pokes_read(struct pokes *pokes, struct timelines *all, const struct record *record,
	       struct error *error)
{
	const uint64_t time = field_time_or(record, "time", 0);
	const uint64_t address = field_address(record, "addr");
	struct buffer bytes = {0};
	size_t old_size, size;
	struct poke *poke;

	if (field_find(record, "old"))
		field_bytes(record, "old", &bytes);
	old_size = bytes.size;
	if (field_find(record, "new"))
		field_bytes(record, "new", &bytes);
	size = max_u64(old_size, bytes.size - old_size);
	if (size && address + size - 1 >= address) {
		poke = arena_alloc(&pokes->bytes, sizeof *poke + bytes.size);
		*poke = (struct poke){old_size, bytes.size - old_size};
		memcpy(poke->bytes, bytes.bytes, bytes.size);
		timeline_add(all, &pokes->timeline,
			     (struct timeline_entry){
				     {address, address + size - 1}, time, poke, address});
	}
	buffer_free(&bytes);
	return record_check(record, error);
}

void pokes_free(struct pokes *pokes)
{
	arena_free(&pokes->bytes);
}

/* Narrows the span to where the poke has bytes, or to where it has none, which gives NULL. */
static const uint8_t *side_of(const struct timeline_entry *entry, bool is_new, uint64_t address,
			      struct span *span)
{
	const struct poke *poke = entry->what;
	const uint64_t first = entry->span.first, size = is_new ? poke->new_size : poke->old_size;

	if (size)
		span_cut(span, address, (struct span){first, first + size - 1});
	if (address - first >= size)
		return NULL;
	return poke->bytes + (is_new ? poke->old_size : 0) + (span->first - first);
}

bool pokes_overlay(const struct pokes *pokes, const struct timelines *all, uint64_t address,
		   struct interval when, struct span *span, const uint8_t **bytes)
{
	const struct span place = {address, address};
	struct window window = {START_OF(0), END_OF(when.from)};
	const struct timeline_entry *poke = timeline_latest(all, pokes->timeline, place, window);

	timeline_narrow(all, pokes->timeline, address, ALL_TIMES, span);
	*bytes = poke ? side_of(poke, true, address, span) : NULL;
	window = (struct window){END_OF(when.from), END_OF(UINT64_MAX)};
	if (!poke && (poke = timeline_earliest(all, pokes->timeline, place, window)))
		*bytes = side_of(poke, false, address, span);
	window.until = END_OF(when.until);
	while ((poke = timeline_earliest(all, pokes->timeline, place, window))) {
		const uint64_t first = span->first;
		const uint8_t *next = side_of(poke, true, address, span);

		if (*bytes)
			*bytes += span->first - first;
		if (*bytes && next && memcmp(*bytes, next, span->last - span->first + 1) != 0)
			return false;
		*bytes = *bytes ? *bytes : next;
		window.after = timeline_moment(all, poke);
	}
	return true;
}
