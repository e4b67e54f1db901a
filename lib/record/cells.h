/* The 32-bit numbers, and the arrays of them, in which records describe a function's code. */
#ifndef RECORD_CELLS_H
#define RECORD_CELLS_H

#include "record/writer.h"

/* Like value_number(), for a number below 2^32. */
static inline uint32_t value_u32(const struct record *record, const char *key,
				 const struct value *value)
{
	uint64_t number = value_number(record, key, value);

	if (number > UINT32_MAX)
		record_reject(record, key, "below 2^32");
	return (uint32_t)number;
}

FIELD_GETTERS(uint32_t, u32)

/* Reads the first `count` numbers of an array. False if it has fewer. */
static inline bool value_cells(const struct record *record, const char *key,
			       const struct value *value, uint32_t *cells, size_t count)
{
	struct items items = value_items(record, key, value);
	size_t read = 0;

	while (read < count && items_next(&items))
		cells[read++] = value_u32(record, key, &items.item);
	return read == count;
}

/* An array of numbers, as an item of the open array. */
static inline void write_cells(struct writer *writer, const uint32_t *cells, size_t count)
{
	write_array(writer, NULL);
	for (size_t i = 0; i < count; i++)
		write_number(writer, NULL, cells[i]);
	write_array_end(writer);
}

#endif
