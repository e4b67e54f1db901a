#include "record/ids.h"

#include <inttypes.h>

/* Bounds what one id can make us allocate. */
enum { LONGEST_STRIDE = 16 };

struct sparse_id {
	uint32_t key, index;
};

void ids_set(struct ids *ids, uint32_t id, uint32_t index)
{
	uint32_t place;

	if (!ids->dense.count && id >= LONGEST_STRIDE)
		ids->base = id;
	place = id - ids->base;
	if (place < ids->dense.count + LONGEST_STRIDE) {
		while (ids->dense.count <= place)
			VEC_PUSH(&ids->dense, NO_ID);
		ids->dense.items[place] = index;
		return;
	}
	if (!ids->sparse.count)
		ids->sparse = TABLE_OF(struct sparse_id);
	((struct sparse_id *)table_add(&ids->sparse, &id, NULL))->index = index;
}

uint32_t ids_get_sparse(const struct ids *ids, uint32_t id)
{
	const struct sparse_id *sparse = table_find(&ids->sparse, &id);

	return sparse ? sparse->index : NO_ID;
}

void ids_free(struct ids *ids)
{
	ids->base = 0;
	VEC_FREE(&ids->dense);
	table_free(&ids->sparse);
}

int ids_fail_undefined(const struct record *record, const char *key, const char *type, uint32_t id,
		       struct error *error)
{
	return record_fail(record, error,
			   "field \"%s\": no %s record with id %" PRIu32 " came before it\n"
			   "A filter must keep the records that others refer to, for example: "
			   "jq -c 'select(.type != \"range\" or CONDITION)'",
			   key, type, id);
}
