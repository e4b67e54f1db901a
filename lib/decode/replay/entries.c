/* Replays the entries of a branch list through the code. */
#include "base/number.h"
#include "decode/replay/counting.h"
#include "decode/replay/file_walk.h"
#include "image/binary.h"
#include "record/atoms.h"

struct entry_replay {
	struct replay *replay;
	struct file_location at;
	uint64_t count;
};

static bool give_up(const struct entry_replay *run, enum gap_reason reason, const char *detail)
{
	struct gap gap = {.reason = reason,
			  .count = run->count,
			  .has_addr = true,
			  .addr = run->at.vaddr,
			  .detail = detail};

	statistics_add_gap(run->replay->stats, &gap, run->at.image);
	return false;
}

static void count_block(const struct entry_replay *run, const struct opencsd_block *block,
			uint64_t offset, bool taken)
{
	struct replay *replay = run->replay;
	struct image *image = run->at.image;
	struct count range = {{offset, block->last, image, NULL, NO_TASK, NO_TASK, block->insns},
			      .count = run->count,
			      .not_taken = block->is_branch && !taken ? run->count : 0};
	struct count branch = {
		{offset + block->last, 0, image, NULL, NO_TASK, NO_TASK, block->branch},
		.count = run->count};

	counts_add(&replay->counters->ranges, &range);
	replay->stats->instructions = add_saturating(replay->stats->instructions,
						     multiply_saturating(block->insns, run->count));
	if (!block->is_branch || !taken)
		return;
	if (!block->indirect && image_offset(image, block->target, &branch.key.other))
		branch.key.to_image = image;
	counts_add(&replay->counters->branches, &branch);
}

/* False if the rest of the entry cannot be followed. `atoms` begins with the one to take. */
static bool take_atom(struct entry_replay *run, const char *atoms)
{
	bool taken = *atoms == 'E';
	struct opencsd_block block;
	uint64_t offset;

	if (!file_walk_block(run->replay->walker, &run->at, &block, &offset))
		return give_up(run, GAP_UNMAPPED, "an entry of a branch list leaves its binary");
	if (!block.has_atom)
		return give_up(run, GAP_MISMATCH, "a branch is listed where the code has none");
	taken |= opencsd_block_jumps_on(&block, run->at.vaddr);
	if (block.is_branch && !block.conditional && !taken)
		return give_up(run, GAP_MISMATCH, "an unconditional branch is listed as not taken");
	count_block(run, &block, offset, taken);
	if (atoms[1] && taken && block.indirect)
		return give_up(run, GAP_NO_ADDRESS,
			       "an entry of a branch list goes on past an indirect branch");
	file_walk_pass(&run->at, &block, taken);
	return true;
}

/* simpleperf takes the kernel's map to begin with its .text. */
static bool find_start(const struct atoms_record *entry, struct file_location *start)
{
	uint64_t text;
	uint64_t offset;

	if (entry->has_kernel_start) {
		if (!symbols_anchor(start->image, ".text", &text))
			return false;
		start->vaddr += text - entry->kernel_start;
	}
	return image_offset(start->image, start->vaddr, &offset);
}

static bool is_patched_when_it_runs(struct image *image)
{
	return image_name(image)->kind != IMAGE_FILE &&
	       binary_section_data(image_elf(image), ".altinstructions");
}

int replay_atoms(struct replay *replay, const struct record *record, struct error *error)
{
	struct atoms_record entry;
	struct entry_replay run;

	if (atoms_read(record, &entry, error))
		return -1;
	struct image_name name = {entry.path, entry.build_id, .kind = image_kind_named(entry.kind)};

	if (!entry.count || !*entry.atoms)
		return 0;
	run = (struct entry_replay){
		replay, {.image = images_intern(replay->images, &name), entry.vaddr}, entry.count};
	if (!replay->unpatched_kernel)
		replay->unpatched_kernel = is_patched_when_it_runs(run.at.image);
	if (!find_start(&entry, &run.at))
		replay_miss(replay, run.at.image, entry.vaddr, entry.count);
	else if (!file_walk_isa(run.at.image, entry.thumb, &run.at.isa))
		give_up(&run, GAP_UNSUPPORTED, "a branch list for a binary that is not for Arm");
	else
		for (const char *atoms = entry.atoms; *atoms && take_atom(&run, atoms);)
			atoms++;
	return 0;
}
