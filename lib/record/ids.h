/* Maps the ids of one stream to our own indices. A zeroed map is empty. */
#ifndef RECORD_IDS_H
#define RECORD_IDS_H

#include "base/table.h"
#include "record/counted.h"

struct ids {
	VEC(uint32_t) dense; /* the usual case: ids that count up from near zero */
	struct table sparse;
};

void ids_set(struct ids *ids, uint32_t id, uint32_t index);
uint32_t ids_get_sparse(const struct ids *ids, uint32_t id);
void ids_free(struct ids *ids); /* leaves it empty */

/* NO_ID if it was not set. */
static inline uint32_t ids_get(const struct ids *ids, uint32_t id)
{
	if (id < ids->dense.count && ids->dense.items[id] != NO_ID)
		return ids->dense.items[id];
	return ids_get_sparse(ids, id);
}

#endif
