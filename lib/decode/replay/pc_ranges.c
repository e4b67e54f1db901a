/* Ranges and branches from samples of the program counter.
 *
 * All the instructions of a basic block run equally often, but samples fall on them unevenly. So a
 * block's count is its samples divided by its length. Calls do not end a block. A conditional
 * branch divides its block's count as the counts of its two successors are to each other.
 *
 * Code that is not A64 cannot be cut into blocks, and gets a range for each sampled address. */
#include "base/number.h"
#include "base/search.h"
#include "decode/replay/a64_code.h"
#include "decode/replay/estimator.h"

/* What one sample adds to a block of one instruction, so that longer blocks keep whole counts. */
enum { SAMPLE_WEIGHT = 64 };
/* How far from a sample blocks are sought where no function is known, and in a very long one. */
enum { REACH_WITHOUT_FUNCTION = 4 << 10, REACH_IN_FUNCTION = 1 << 20 };

struct sampled_block {
	uint64_t start, samples, count; /* sorted by `start`, which must be first */
};

/* The blocks of a function. The last is empty, and marks the end. */
struct block_list {
	const struct range_estimator *estimator;
	const struct sampled_place *like;
	struct code code;
	VEC(struct sampled_block) blocks;
};

static void add_leader(struct block_list *list, uint64_t offset)
{
	VEC_PUSH(&list->blocks, (struct sampled_block){.start = offset});
}

static void find_blocks(struct block_list *list, uint64_t start, uint64_t end)
{
	list->blocks.count = 0;
	add_leader(list, start);
	for (uint64_t at = start; at < end; at += A64_SIZE) {
		struct a64_instruction instruction = a64_code_at(&list->code, at);
		uint64_t target = at + (uint64_t)instruction.displacement;

		if (instruction.class == A64_UNDEFINED)
			add_leader(list, at);
		if (instruction.class == A64_UNDEFINED ||
		    (instruction.class == A64_BRANCH && !branch_links(instruction.branch)))
			add_leader(list, at + A64_SIZE);
		if (instruction.displacement && target >= start && target < end)
			add_leader(list, target);
	}
	add_leader(list, end);
	VEC_SORT(&list->blocks, compare_leading_u64);
}

/* Of blocks with one start, all but the last are empty. NULL outside the list. */
static struct sampled_block *block_at(const struct block_list *list, uint64_t offset)
{
	size_t after;

	VEC_PARTITION(after, block, &list->blocks, block->start <= offset);
	return after && after < list->blocks.count ? &list->blocks.items[after - 1] : NULL;
}

static uint64_t count_at(const struct block_list *list, uint64_t offset)
{
	const struct sampled_block *block = block_at(list, offset);

	return block ? block->count : 0;
}

/* Writes a range and the branch that ends it, if one does. */
static void write_range(const struct block_list *list, uint64_t start, uint64_t last,
			uint64_t count)
{
	struct a64_instruction ending = a64_code_at(&list->code, last);
	struct count branch = count_like(list->like);
	uint64_t not_taken = 0;

	branch.key.offset = last;
	branch.key.detail = ending.branch;
	branch.count = ending.class == A64_BRANCH ? count : 0;
	if (a64_code_target(&list->code, last, &branch.key.other))
		branch.key.to_image = branch.key.image;
	if (ending.branch == BRANCH_CONDITIONAL) {
		uint64_t at_target = count_at(list, branch.key.other);
		uint64_t after = count_at(list, last + A64_SIZE);
		uint64_t both = add_saturating(at_target, after);

		branch.count = share_of(count, at_target, both);
		not_taken = both ? count - branch.count : 0;
	}
	estimate_add_range(list->estimator, list->like, start, last, count, not_taken);
	if (branch.count)
		counts_add(&list->estimator->counters->branches, &branch);
}

static void write_block(const struct block_list *list, const struct sampled_block *block)
{
	uint64_t start = block->start, last = block[1].start - A64_SIZE;

	for (uint64_t at = start; at <= last; at += A64_SIZE) {
		if (at < last && a64_code_at(&list->code, at).class != A64_BRANCH)
			continue;
		write_range(list, start, at, block->count);
		start = at + A64_SIZE;
	}
}

/* The code around a sample, which begins no earlier than `floor`. */
static void find_extent(const struct block_list *list, uint64_t offset, uint64_t floor,
			uint64_t *start, uint64_t *end)
{
	const struct function_finder *functions = list->estimator->functions;
	const struct code *code = &list->code;
	struct function_bounds bounds = {.start = code->offset, .size = code->size};
	bool known = functions->function(functions->self, code->image, offset, &bounds);
	uint64_t reach = known ? REACH_IN_FUNCTION : REACH_WITHOUT_FUNCTION;

	*start = max_u64(max_u64(floor, code->offset), offset - min_u64(offset, reach));
	*end = min_u64(code->offset + code->size, offset + reach);
	if (known) {
		*start = max_u64(*start, bounds.start);
		*end = min_u64(*end, add_saturating(bounds.start, bounds.size));
	}
	*start = min_u64(offset, (*start + A64_SIZE - 1) / A64_SIZE * A64_SIZE);
	*end = max_u64(offset + A64_SIZE, *end / A64_SIZE * A64_SIZE);
}

/* Takes from the front of `rest` the places that lie in the list's blocks. */
static void write_blocks(struct block_list *list, struct sampled_places *rest)
{
	struct sampled_block *sampled;

	for (; rest->count && (sampled = block_at(list, rest->items->key.offset));
	     rest->items++, rest->count--)
		sampled->samples = add_saturating(sampled->samples, rest->items->samples);
	VEC_EACH (block, &list->blocks)
		if (block->samples)
			block->count = max_u64(
				1, share_of(multiply_saturating(block->samples, SAMPLE_WEIGHT), 1,
					    (block[1].start - block->start) / A64_SIZE));
	VEC_EACH (block, &list->blocks)
		if (block->count)
			write_block(list, block);
}

static void write_address_alone(const struct range_estimator *estimator,
				const struct sampled_place *place)
{
	struct count range = count_like(place);

	range.key.offset = place->key.offset;
	range.count = multiply_saturating(place->samples, SAMPLE_WEIGHT);
	counts_add(&estimator->counters->ranges, &range);
}

void estimate_from_pcs(const struct range_estimator *estimator, struct sampled_places places)
{
	struct block_list list = {.estimator = estimator, .like = places.items};
	uint64_t start, end = 0;

	while (places.count) {
		const struct sampled_place_key *key = &places.items->key;

		if (a64_code_find(key->image, key->offset, &list.code)) {
			find_extent(&list, key->offset, end, &start, &end);
			find_blocks(&list, start, end);
			write_blocks(&list, &places);
		} else {
			write_address_alone(estimator, places.items++);
			places.count--;
		}
	}
	VEC_FREE(&list.blocks);
}
