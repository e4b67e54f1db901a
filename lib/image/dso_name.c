#include "image/dso_name.h"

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

static size_t size_of(const struct mention *mention)
{
	const char *texts[TEXTS];

	return unpack_texts(mention->packed, texts);
}

struct image_name mention_name(const struct mention *mention)
{
	const char *texts[TEXTS];

	unpack_texts(mention->packed, texts);
	return (struct image_name){texts[0], texts[1], texts[2],
				   (enum image_kind)(*mention->packed >> TEXTS), texts[3]};
}

bool mention_same(const struct mention *a, const struct mention *b)
{
	return a == b || build_id_equal(mention_name(a).build_id, mention_name(b).build_id);
}

/* The slot that holds the name, or the free one where it belongs. */
static struct mention **slot_of(const struct mentions *mentions, const void *packed, size_t size)
{
	for (size_t i = hash_bytes(packed, size);; i++) {
		struct mention **slot = &mentions->slots[i & (mentions->slot_count - 1)];

		if (!*slot ||
		    (size_of(*slot) == size && memcmp((*slot)->packed, packed, size) == 0))
			return slot;
	}
}

static void grow(struct mentions *mentions)
{
	struct mention **old = mentions->slots;
	const size_t old_count = mentions->slot_count;

	mentions->slot_count = old_count ? 2 * old_count : 16;
	mentions->slots = must_calloc(mentions->slot_count, sizeof(struct mention *));
	for (size_t i = 0; i < old_count; i++)
		if (old[i])
			*slot_of(mentions, old[i]->packed, size_of(old[i])) = old[i];
	free((void *)old);
}

struct mention *mentions_add(struct mentions *mentions, const struct image_name *name)
{
	struct buffer *wanted = &mentions->wanted;
	struct mention **slot;

	if (4 * mentions->count >= 3 * mentions->slot_count)
		grow(mentions);
	pack(name, wanted);
	slot = slot_of(mentions, wanted->bytes, wanted->size);
	if (*slot)
		return *slot;
	*slot = arena_alloc(&mentions->arena, offsetof(struct mention, packed) + wanted->size);
	(*slot)->image = NULL;
	(*slot)->index = (uint32_t)mentions->count++;
	memcpy((*slot)->packed, wanted->bytes, wanted->size);
	return *slot;
}

void mentions_free(struct mentions *mentions)
{
	free((void *)mentions->slots);
	arena_free(&mentions->arena);
	buffer_free(&mentions->wanted);
}
