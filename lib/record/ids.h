/* Maps the ids of one stream to our own indices. A zeroed map is empty. */
#ifndef RECORD_IDS_H
#define RECORD_IDS_H

#include "base/table.h"
#include "record/counted.h"

/* No id is given twice in a stream, but a window that would start beyond this starts from 0. */
enum { ID_WRAP = 1 << 30 };

struct ids {
	uint32_t base;	     /* the first that was set */
	VEC(uint32_t) dense; /* the usual case: ids that count up from near that */
	struct table sparse;
};

void ids_set(struct ids *ids, uint32_t id, uint32_t index);
uint32_t ids_get_sparse(const struct ids *ids, uint32_t id);
void ids_free(struct ids *ids); /* leaves it empty */

/* NO_ID if it was not set. */
static inline uint32_t ids_get(const struct ids *ids, uint32_t id)
{
	const uint32_t place = id - ids->base;

	if (place < ids->dense.count && ids->dense.items[place] != NO_ID)
		return ids->dense.items[place];
	return ids_get_sparse(ids, id);
}

/* Says that no record of `type` defined the id in the field `key`. Returns -1. */
int ids_fail_undefined(const struct record *record, const char *key, const char *type, uint32_t id,
		       struct error *error);

#endif
