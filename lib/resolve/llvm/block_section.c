#include "resolve/llvm/block_section.h"

#include "base/number.h"

enum { FIRST_VERSION = 2, LAST_VERSION = 5, WIDE_FEATURES_VERSION = 5 };

enum block_features {
	HAS_RANGES = 1 << 3,
	HAS_CALL_ENDS = 1 << 5,
	HAS_HASHES = 1 << 6,
	KNOWN_FEATURES = HAS_RANGES | HAS_CALL_ENDS | HAS_HASHES,
};

/* `end` is where the block before ended. False if a number is too large. */
static bool read_block(struct cursor *section, unsigned features, uint64_t *end,
		       struct block_range *range)
{
	uint64_t id = cursor_uleb128(section);
	uint64_t at = add_saturating(*end, cursor_uleb128(section));
	uint64_t calls = features & HAS_CALL_ENDS ? cursor_uleb128(section) : 0;

	for (*end = at; calls && !section->overrun; calls--)
		*end = add_saturating(*end, cursor_uleb128(section));
	*end = add_saturating(*end, cursor_uleb128(section));
	uint64_t flags = cursor_uleb128(section);

	if (features & HAS_HASHES)
		cursor_u64(section);
	VEC_PUSH(&range->blocks, (struct basic_block){(uint32_t)at, (uint32_t)(*end - at),
						      (uint32_t)id, (uint32_t)flags});
	return (id | *end | flags) <= UINT32_MAX;
}

static bool read_range(struct cursor *section, unsigned features, block_ranges *ranges)
{
	VEC_PUSH(ranges, (struct block_range){.start = cursor_u64(section)});
	struct block_range *range = &ranges->items[ranges->count - 1];
	uint64_t end = 0;

	range->entry = ranges->items[0].start;
	for (uint64_t blocks = cursor_uleb128(section); blocks && !section->overrun; blocks--)
		if (!read_block(section, features, &end, range))
			return false;
	return !section->overrun;
}

int block_function_read(struct cursor *section, block_ranges *ranges, struct error *error)
{
	unsigned version = cursor_u8(section);
	unsigned features =
		version >= WIDE_FEATURES_VERSION ? cursor_u16(section) : cursor_u8(section);

	if (version < FIRST_VERSION || version > LAST_VERSION)
		return error_set(error, "it has version %u, and only %d to %d are read", version,
				 FIRST_VERSION, LAST_VERSION);
	if (features & ~KNOWN_FEATURES)
		return error_set(error,
				 "its features %#x are not read: build without -pgo-analysis-map",
				 features & ~KNOWN_FEATURES);
	uint64_t count = features & HAS_RANGES ? cursor_uleb128(section) : 1;
	bool whole = count;

	if (count > BLOCK_RANGE_LIMIT)
		return error_set(error, "a function has more than %d sections", BLOCK_RANGE_LIMIT);
	for (; whole && count; count--)
		whole = read_range(section, features, ranges);
	return whole ? 0 : error_set(error, "it is damaged");
}

void block_ranges_free(block_ranges *ranges)
{
	VEC_EACH (range, ranges)
		block_range_free(range);
	VEC_FREE(ranges);
}
