/* Any bytes as clang's sections of pseudo-probes and of block addresses: whatever is accepted must
 * be fit for a record. The first byte tells how many of the rest are descriptors of probes. */
#include "record/function.h"
#include "resolve/llvm/block_section.h"
#include "resolve/llvm/probe_section.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_probes(const struct probed_function *function)
{
	for (uint32_t i = 1; i < function->scopes.count; i++)
		if (function->scopes.items[i].parent >= i ||
		    probe_scope_depth(function, i) >= LINES_DEPTH_LIMIT)
			abort();
	VEC_EACH (probe, &function->probes)
		if (probe->at >= function->size || probe->scope >= function->scopes.count ||
		    probe->kind > PROBE_DIRECT_CALL)
			abort();
}

static void read_probes(struct cursor section)
{
	struct table descriptors = TABLE_OF(struct probe_descriptor);
	struct names names = {0};
	size_t size = cursor_u8(&section);
	const uint8_t *first = cursor_take(&section, size);
	uint64_t guid, symbol_guid;

	if (first)
		probe_descriptors_read((struct cursor){.at = first, .left = size}, &descriptors,
				       &names);
	for (struct cursor body = section; probe_body_skip(&section, &guid, &symbol_guid);
	     body = section) {
		struct probed_function function = {.size = 4096};

		probe_body_read(body, &descriptors, 0x1000, &function);
		check_probes(&function);
		probed_function_free(&function);
	}
	table_free(&descriptors);
	names_free(&names);
}

static void check_blocks(const struct block_range *range)
{
	uint64_t end = 0;

	VEC_EACH (block, &range->blocks) {
		if (block->at < end)
			abort();
		end = (uint64_t)block->at + block->size;
	}
}

static void read_blocks(struct cursor section)
{
	block_ranges ranges = {0};
	struct error error;

	for (; !block_function_read(&section, &ranges, &error); block_ranges_free(&ranges))
		VEC_EACH (range, &ranges)
			check_blocks(range);
	block_ranges_free(&ranges);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	read_probes((struct cursor){.at = bytes, .left = size});
	read_blocks((struct cursor){.at = bytes, .left = size});
	return 0;
}
