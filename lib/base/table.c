#include "base/table.h"

#include "base/bytes.h"
#include "base/memory.h"

struct table_slot {
	uint32_t hash;
	uint32_t entry; /* index + 1; 0 is free */
};

static uint64_t mix(uint64_t state, uint64_t word)
{
	__uint128_t product = (__uint128_t)(state ^ word) * GOLDEN_RATIO;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const uint8_t *at = bytes;
	uint64_t state = 0x243f6a8885a308d3U + size;
	uint64_t tail = 0;

	for (; size >= 8; size -= 8, at += 8)
		state = mix(state, load_u64(at));
	while (size--)
		tail = tail << 8 | *at++;
	return mix(state, tail);
}

void *table_at(const struct table *table, size_t index)
{
	return (char *)table->entries + index * table->entry_size;
}

size_t table_index(const struct table *table, const void *entry)
{
	return (size_t)((const char *)entry - (const char *)table->entries) / table->entry_size;
}

/* The slot that holds the key, or the free one where it belongs. */
static struct table_slot *probe(const struct table *table, const void *key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & (table->slot_count - 1)];

		if (!slot->entry || (slot->hash == hash && memcmp(table_at(table, slot->entry - 1),
								  key, table->key_size) == 0))
			return slot;
	}
}

static void place(struct table *table, struct table_slot slot)
{
	size_t i = slot.hash;

	while (table->slots[i & (table->slot_count - 1)].entry)
		i++;
	table->slots[i & (table->slot_count - 1)] = slot;
}

static void grow(struct table *table)
{
	struct table_slot *old = table->slots;
	size_t old_count = table->slot_count;

	if (old_count > UINT32_MAX)
		fatal("out of memory: a table has too many entries");
	table->slot_count = old_count ? 2 * old_count : 16;
	table->slots = must_calloc(table->slot_count, sizeof *table->slots);
	for (size_t i = 0; i < old_count; i++)
		if (old[i].entry)
			place(table, old[i]);
	free(old);
}

void *table_find(const struct table *table, const void *key)
{
	const struct table_slot *slot;

	if (!table->count)
		return NULL;
	slot = probe(table, key, (uint32_t)hash_bytes(key, table->key_size));
	return slot->entry ? table_at(table, slot->entry - 1) : NULL;
}

void *table_add(struct table *table, const void *key, bool *added)
{
	uint32_t hash = (uint32_t)hash_bytes(key, table->key_size);
	struct table_slot *slot;
	void *entry;

	if (4 * table->count >= 3 * table->slot_count)
		grow(table);
	slot = probe(table, key, hash);
	if (added)
		*added = !slot->entry;
	if (slot->entry)
		return table_at(table, slot->entry - 1);
	if (table->count == table->capacity)
		table->entries = vec_grow(table->entries, &table->capacity, table->count + 1,
					  table->entry_size);
	entry = table_at(table, table->count++);
	*slot = (struct table_slot){hash, (uint32_t)table->count};
	memset(entry, 0, table->entry_size);
	return memcpy(entry, key, table->key_size);
}

void table_sort(struct table *table, int (*compare)(const void *, const void *))
{
	if (!table->count)
		return;
	qsort(table->entries, table->count, table->entry_size, compare);
	memset(table->slots, 0, table->slot_count * sizeof *table->slots);
	for (size_t i = 0; i < table->count; i++) {
		uint32_t hash = (uint32_t)hash_bytes(table_at(table, i), table->key_size);

		place(table, (struct table_slot){hash, (uint32_t)i + 1});
	}
}

void table_free(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){.key_size = table->key_size, .entry_size = table->entry_size};
}
