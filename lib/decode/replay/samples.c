/* Counts a sample's branch stack: each branch, and the code from its target to the next. */
#include "decode/replay/counting.h"
#include "decode/replay/file_walk.h"

/* Code between two sampled branches is never this long, so one of them is wrong. */
enum { REPLAY_RANGE_LIMIT = 1 << 20 };

struct sample {
	struct replay *replay;
	int32_t pid, tid;
	uint64_t time, count;
	struct count blank; /* has the owner and the count */
};

/* The names of the fields for one end of a branch. */
struct end {
	const char *address, *path, *build_id;
};

static const struct end source = {"from", "path", "build_id"};
static const struct end target = {"to", "to_path", "to_build_id"};

static struct place linked_place(const struct sample *sample, const struct record *branch,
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

/* It has no image if it is not known. perf zeroes the addresses that a user may not see. */
static struct place place_of(const struct sample *sample, const struct record *branch,
			     const struct end *end)
{
	struct maps *maps = sample->replay->maps;
	uint64_t address = field_address(branch, end->address);
	struct gap gap = {GAP_UNMAPPED, sample->count, .has_addr = true, .addr = address};
	struct map_location where;

	if (field_flag(branch, "linked"))
		return linked_place(sample, branch, end);
	if (maps_locate(maps, sample->pid, sample->time, address, &where) ||
	    maps_locate(maps, NO_TASK, sample->time, address, &where))
		return (struct place){address, where.image, where.offset};
	if (address)
		statistics_add_gap(sample->replay->stats, &gap, NULL);
	return (struct place){.addr = address};
}

static bool is_a64(struct image *image)
{
	enum isa isa;

	return file_walk_isa(image, false, &isa) && isa == ISA_A64;
}

static enum branch_kind kind_at(const struct sample *sample, struct place from)
{
	struct file_location at = {from.image, 0, ISA_A64};
	struct opencsd_block block;
	uint64_t offset;

	if (!is_a64(from.image) || !image_vaddr(from.image, from.offset, &at.vaddr) ||
	    !file_walk_block(sample->replay->walker, &at, &block, &offset))
		return BRANCH_UNKNOWN;
	return block.is_branch && !block.last ? block.branch : BRANCH_UNKNOWN;
}

static void count_branch(const struct sample *sample, struct place from, struct place to)
{
	struct count branch = sample->blank;

	if (!from.image)
		return;
	branch.key.image = from.image;
	branch.key.offset = from.offset;
	branch.key.to_image = to.image;
	branch.key.other = to.offset;
	branch.key.detail = kind_at(sample, from);
	counts_add(&sample->replay->counters->branches, &branch);
}

static void count_range(const struct sample *sample, struct place first, struct place last)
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
	range.key.detail = is_a64(first.image) ? distance / 4 + 1 : 0;
	counts_add(&sample->replay->counters->ranges, &range);
}

int replay_sample(struct replay *replay, const struct record *record, struct error *error)
{
	struct sample sample = {
		.replay = replay,
		.pid = field_int_or(record, "pid", NO_TASK),
		.tid = field_int_or(record, "tid", NO_TASK),
		.time = field_time_or(record, "time", 0),
		.count = field_number_or(record, "count", 1),
	};
	bool per_thread = replay->counters->options.per_thread;
	struct place next_branch = {0};

	if (sample.pid == NO_TASK && sample.tid != NO_TASK)
		sample.pid = maps_pid(replay->maps, sample.tid,
				      (struct interval){sample.time, sample.time});
	sample.blank.key.pid = per_thread ? sample.pid : NO_TASK;
	sample.blank.key.tid = per_thread ? sample.tid : NO_TASK;
	sample.blank.count = sample.count;
	VALUE_EACH (each, record, "branches") {
		struct record branch = value_object(record, "branches", &each.item);
		struct place from = place_of(&sample, &branch, &source);
		struct place to = place_of(&sample, &branch, &target);

		count_branch(&sample, from, to);
		count_range(&sample, to, next_branch);
		next_branch = from;
	}
	return record_check(record, error);
}
