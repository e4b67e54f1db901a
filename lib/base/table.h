/* A hash table of fixed-size entries that begin with their key. Entries stay in order of
 * insertion, in one array, so an index is a lasting name for one and a pointer is not. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
	size_t key_size, entry_size;
	void *entries;
	size_t count, capacity;
	struct table_slot *slots;
	size_t slot_count;
};

/* For a struct whose first member is `key`. Keys compare as bytes, so they must have no padding. */
#define TABLE_OF(type)                                                                             \
	((struct table){.key_size = sizeof((type *)0)->key, .entry_size = sizeof(type)})

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them */
#define TABLE_EACH(type, entry, table)                                                             \
	for (type *entry = (table)->entries;                                                       \
	     entry && entry < (type *)(table)->entries + (table)->count; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

void *table_find(const struct table *table, const void *key); /* or NULL */
/* Finds the entry, or adds it with zeros after the key. `added` may be NULL. */
void *table_add(struct table *table, const void *key, bool *added);
void *table_at(const struct table *table, size_t index);
size_t table_index(const struct table *table, const void *entry);
/* Changes the indices. */
void table_sort(struct table *table, int (*compare)(const void *, const void *));
/* Leaves the table empty and usable. */
void table_free(struct table *table);

uint64_t hash_bytes(const void *bytes, size_t size);

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* The top bits of a cheap hash, for hot paths that keep their own slots. */
static inline size_t hash_word(uint64_t word, unsigned bits)
{
	return word * GOLDEN_RATIO >> (64 - bits);
}

#endif
