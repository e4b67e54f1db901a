/* Counts a sample's branch stack: each branch, and the code from its target to the next. */
#include "decode/replay/a64_code.h"
#include "decode/replay/counting.h"

/* Code between two sampled branches is never this long, so one of them is wrong. */
enum { REPLAY_RANGE_LIMIT = 1 << 20 };

/* The names of the fields for one end of a branch. */
struct end {
	const char *address, *path, *build_id;
};

static const struct end source = {"from", "path", "build_id"};
static const struct end target = {"to", "to_path", "to_build_id"};

static struct place linked_place(const struct replayed_sample *sample, const struct record *branch,
				 const struct end *end)
{
	struct image_name name = {.path = field_text_or(branch, end->path, NULL),
				  .build_id = field_build_id(branch, end->build_id)};
	struct place place = {.addr = field_address(branch, end->address)};
	struct image *image;

	if (!name.path)
		return place;
	name.kind = text_starts_with(name.path, KERNEL_PATH) ? IMAGE_KERNEL : IMAGE_FILE;
	image = images_intern(sample->replay->images, &name);
	if (image_offset(image, place.addr, &place.offset))
		place.image = image;
	else
		replay_miss(sample->replay, image, place.addr, sample->count);
	return place;
}

struct place replay_locate(const struct replayed_sample *sample, uint64_t address)
{
	struct maps *maps = sample->replay->maps;
	struct map_location where;

	if (maps_locate(maps, sample->pid, sample->time, address, &where) ||
	    maps_locate(maps, NO_TASK, sample->time, address, &where))
		return (struct place){address, where.image, where.offset};
	return (struct place){.addr = address};
}

/* It has no image if it is not known. perf zeroes the addresses that a user may not see. */
static struct place place_of(const struct replayed_sample *sample, const struct record *branch,
			     const struct end *end)
{
	uint64_t address = field_address(branch, end->address);
	struct gap gap = {GAP_UNMAPPED, sample->count, .has_addr = true, .addr = address};
	struct place place;

	if (field_flag(branch, "linked"))
		return linked_place(sample, branch, end);
	place = replay_locate(sample, address);
	if (!place.image && address)
		statistics_add_gap(sample->replay->stats, &gap, NULL);
	return place;
}

static enum branch_kind kind_at(struct place from)
{
	struct code code;

	return a64_code_find(from.image, from.offset, &code)
		       ? a64_code_at(&code, from.offset).branch
		       : BRANCH_UNKNOWN;
}

static void count_branch(const struct replayed_sample *sample, struct place from, struct place to,
			 bool mispredicted)
{
	struct count branch = sample->blank;

	if (!from.image)
		return;
	branch.key.image = from.image;
	branch.key.offset = from.offset;
	branch.key.to_image = to.image;
	branch.key.other = to.offset;
	branch.key.detail = kind_at(from);
	branch.weight = mispredicted ? sample->count : 0;
	counts_add(&sample->replay->counters->branches, &branch);
}

static void count_range(const struct replayed_sample *sample, struct place first, struct place last,
			uint64_t cycles)
{
	struct count range = sample->blank;
	uint64_t distance = last.addr - first.addr;

	if (!first.image || !last.image)
		return;
	if (first.image != last.image || distance > REPLAY_RANGE_LIMIT ||
	    last.offset - first.offset != distance) {
		sample->replay->broken_ranges++;
		return;
	}
	range.key.image = first.image;
	range.key.offset = first.offset;
	range.key.other = distance;
	if (sample->replay->counters->options.weight == WEIGHT_CYCLES)
		range.weight = multiply_saturating(cycles, sample->count);
	counts_add(&sample->replay->sampled_ranges, &range);
}

/* A stack that lacks an entry, or has one twice, implies such a range. */
static bool passes_jump(const struct code *code, uint64_t first, uint64_t last)
{
	for (uint64_t at = first; at < last; at += A64_SIZE) {
		struct a64_instruction instruction = a64_code_at(code, at);

		if (instruction.class == A64_BRANCH && instruction.branch != BRANCH_CONDITIONAL)
			return true;
	}
	return false;
}

void replay_count_ranges(struct replay *replay)
{
	TABLE_EACH (struct count, range, &replay->sampled_ranges) {
		uint64_t first = range->key.offset, distance = range->key.other;
		struct code code;
		bool is_a64 = a64_code_find(range->key.image, first, &code);

		range->key.detail = is_a64 ? distance / A64_SIZE + 1 : 0;
		if (is_a64 && passes_jump(&code, first, first + distance)) {
			replay->broken_ranges = add_saturating(replay->broken_ranges, range->count);
			continue;
		}
		counts_add(&replay->counters->ranges, range);
		if (range->weight)
			weight_totals_add(&replay->stats->weights[WEIGHT_CYCLES],
					  &(struct weight_totals){.total = range->weight,
								  .intervals = range->count});
	}
}

struct replayed_sample replay_read_sample(struct replay *replay, const struct record *record)
{
	struct replayed_sample sample = {
		.replay = replay,
		.pid = field_int_or(record, "pid", NO_TASK),
		.tid = field_int_or(record, "tid", NO_TASK),
		.time = field_time_or(record, "time", UINT64_MAX),
		.count = field_number_or(record, "count", 1),
	};
	bool per_thread = replay->counters->options.per_thread;

	if (sample.pid == NO_TASK && sample.tid == NO_TASK)
		sample.pid = maps_sole_pid(replay->maps);
	else if (sample.pid == NO_TASK)
		sample.pid = maps_pid(replay->maps, sample.tid,
				      (struct interval){sample.time, sample.time});
	sample.blank.key.pid = per_thread ? sample.pid : NO_TASK;
	sample.blank.key.tid = per_thread ? sample.tid : NO_TASK;
	sample.blank.count = sample.count;
	return sample;
}

int replay_sample(struct replay *replay, const struct record *record, struct error *error)
{
	struct replayed_sample sample = replay_read_sample(replay, record);
	struct place next_branch = {0};
	uint64_t cycles_to_next = 0;

	replay->branch_stacks = add_saturating(replay->branch_stacks, sample.count);
	VALUE_EACH (each, record, "branches") {
		struct record branch = value_object(record, "branches", &each.item);
		struct place from = place_of(&sample, &branch, &source);
		struct place to = place_of(&sample, &branch, &target);

		count_branch(&sample, from, to, field_flag(&branch, "mispredicted"));
		count_range(&sample, to, next_branch, cycles_to_next);
		cycles_to_next = field_number_or(&branch, "cycles", 0);
		next_branch = from;
	}
	return record_check(record, error);
}
