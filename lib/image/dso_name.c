#include "image/dso_name.h"

#include "base/number.h"
#include "base/table.h"
#include "record/record.h"

/* A packed name is one byte, with the kind above a bit for each text, then those texts. */
enum { TEXTS = 4 };

static void pack(const struct image_name *name, struct buffer *packed)
{
	const char *const texts[TEXTS] = {name->path, name->build_id, name->file, name->anchor};
	const uint8_t kind = (uint8_t)(name->kind << TEXTS);

	packed->size = 0;
	buffer_append(packed, &kind, 1);
	for (int i = 0; i < TEXTS; i++) {
		if (!texts[i])
			continue;
		packed->bytes[0] |= 1U << i;
		buffer_append(packed, texts[i], strlen(texts[i]) + 1);
	}
}

/* Returns the packed size. */
static size_t unpack_texts(const char *packed, const char *texts[TEXTS])
{
	size_t size = 1;

	for (int i = 0; i < TEXTS; i++) {
		texts[i] = *packed & 1U << i ? packed + size : NULL;
		size += texts[i] ? strlen(texts[i]) + 1 : 0;
	}
	return size;
}

static size_t size_of(const struct dso_name *dso)
{
	const char *texts[TEXTS];

	return unpack_texts(dso->packed, texts);
}

struct image_name dso_name_unpack(const struct dso_name *dso)
{
	const char *texts[TEXTS];

	unpack_texts(dso->packed, texts);
	return (struct image_name){texts[0], texts[1], texts[2],
				   (enum image_kind)(*dso->packed >> TEXTS), texts[3]};
}

bool dso_name_same(const struct dso_name *a, const struct dso_name *b)
{
	return a == b || build_id_equal(dso_name_unpack(a).build_id, dso_name_unpack(b).build_id);
}

/* The slot that holds the name, or the free one where it belongs. */
static struct dso_name **slot_of(const struct dso_names *dsos, const void *packed, size_t size)
{
	for (size_t i = hash_bytes(packed, size);; i++) {
		struct dso_name **slot = &dsos->slots[i & (dsos->slot_count - 1)];

		if (!*slot ||
		    (size_of(*slot) == size && memcmp((*slot)->packed, packed, size) == 0))
			return slot;
	}
}

static void rehash(struct dso_names *dsos, size_t slot_count)
{
	struct dso_name **old = dsos->slots;
	const size_t old_count = dsos->slot_count;

	dsos->slot_count = slot_count;
	dsos->slots = must_calloc(dsos->slot_count, sizeof(struct dso_name *));
	for (size_t i = 0; i < old_count; i++)
		if (old[i])
			*slot_of(dsos, old[i]->packed, size_of(old[i])) = old[i];
	free((void *)old);
}

struct dso_name *dso_names_add(struct dso_names *dsos, const struct image_name *name)
{
	struct buffer *wanted = &dsos->wanted;
	struct dso_name **slot;

	if (4 * dsos->count >= 3 * dsos->slot_count)
		rehash(dsos, dsos->slot_count ? 2 * dsos->slot_count : 16);
	pack(name, wanted);
	slot = slot_of(dsos, wanted->bytes, wanted->size);
	if (*slot)
		return *slot;
	*slot = must_calloc(1, offsetof(struct dso_name, packed) + wanted->size);
	(*slot)->index = dsos->free_indices.count
				 ? dsos->free_indices.items[--dsos->free_indices.count]
				 : (uint32_t)dsos->count;
	dsos->count++;
	memcpy((*slot)->packed, wanted->bytes, wanted->size);
	return *slot;
}

static int highest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)b, *(const uint32_t *)a);
}

void dso_names_forget(struct dso_names *dsos)
{
	for (size_t i = 0; i < dsos->slot_count; i++) {
		struct dso_name *dso = dsos->slots[i];

		if (!dso)
			continue;
		if (dso->kept || dso->image) {
			dso->kept = false;
			continue;
		}
		VEC_PUSH(&dsos->free_indices, dso->index);
		dsos->count--;
		dsos->slots[i] = NULL;
		free(dso);
	}
	VEC_SORT(&dsos->free_indices, highest_first);
	if (dsos->slot_count)
		rehash(dsos, dsos->slot_count);
}

void dso_names_free(struct dso_names *dsos)
{
	for (size_t i = 0; i < dsos->slot_count; i++)
		free(dsos->slots[i]);
	free((void *)dsos->slots);
	VEC_FREE(&dsos->free_indices);
	buffer_free(&dsos->wanted);
}
