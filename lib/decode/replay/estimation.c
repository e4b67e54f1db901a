#include "decode/replay/a64_code.h"
#include "decode/replay/counting.h"
#include "decode/replay/estimator.h"

/* Different events do not add up, so each has its own places. */
struct event_pcs {
	uint32_t key; /* the number of its name */
	uint64_t samples;
	struct table places;
};

struct estimation estimation_new(void)
{
	return (struct estimation){.branches = TABLE_OF(struct count),
				   .pcs = TABLE_OF(struct event_pcs)};
}

void estimation_free(struct estimation *estimation)
{
	TABLE_EACH (struct event_pcs, event, &estimation->pcs)
		table_free(&event->places);
	table_free(&estimation->pcs);
	table_free(&estimation->branches);
	names_free(&estimation->events);
}

static struct sampled_place *place_for(struct table *places, const struct count *owner,
				       struct image *image, uint64_t offset)
{
	struct sampled_place_key key = {image, offset, owner->key.pid, owner->key.tid};

	return table_add(places, &key, NULL);
}

static void note_pc(const struct replayed_sample *sample, const char *event, struct place pc)
{
	struct estimation *estimation = &sample->replay->estimation;
	uint32_t number = names_intern(&estimation->events, event);
	bool added;
	struct event_pcs *pcs = table_add(&estimation->pcs, &number, &added);
	struct sampled_place *place;

	if (added)
		pcs->places = TABLE_OF(struct sampled_place);
	place = place_for(&pcs->places, &sample->blank, pc.image, pc.offset);
	place->samples = add_saturating(place->samples, sample->count);
	pcs->samples = add_saturating(pcs->samples, sample->count);
}

static bool has_event(const struct record *record, const char *name)
{
	VALUE_EACH (each, record, "events")
		if (strcmp(value_text(record, "events", &each.item), name) == 0)
			return true;
	return false;
}

static void note_branch(const struct replayed_sample *sample, const struct record *record,
			struct place from)
{
	struct estimation *estimation = &sample->replay->estimation;
	struct count branch = sample->blank;

	branch.key.image = from.image;
	branch.key.offset = from.offset;
	if (has_event(record, "not-taken")) {
		branch.not_taken = sample->count;
	} else if (field_find(record, "target")) {
		struct place to = replay_locate(sample, field_address(record, "target"));

		branch.key.to_image = to.image;
		branch.key.other = to.offset;
	}
	if (!branch.not_taken && has_event(record, "branch-miss"))
		branch.weight = sample->count;
	counts_add(&estimation->branches, &branch);
	estimation->branch_samples = add_saturating(estimation->branch_samples, sample->count);
}

int replay_note_sample(struct replay *replay, const struct record *record, struct error *error)
{
	struct replayed_sample sample = replay_read_sample(replay, record);
	struct items stack = value_items(record, "stack", field_find(record, "stack"));
	struct place pc = {0};

	/* SPE also samples operations on a path that was mispredicted, which never ran. */
	if (items_next(&stack) && (!field_find(record, "events") || has_event(record, "retired")))
		pc = replay_locate(&sample, value_address(record, "stack", &stack.item));
	if (!pc.image || !sample.count || image_is_anonymous(pc.image))
		return record_check(record, error);
	if (strcmp(field_text_or(record, "operation", ""), "branch") == 0)
		note_branch(&sample, record, pc);
	else if (!replay->estimation.branch_samples)
		note_pc(&sample, field_text_or(record, "event", NULL), pc);
	return record_check(record, error);
}

void estimate_add_range(const struct range_estimator *estimator, const struct sampled_place *like,
			uint64_t start, uint64_t last, uint64_t count, uint64_t not_taken)
{
	struct count range = count_like(like);

	range.key.offset = start;
	range.key.other = last - start;
	range.key.detail = (last - start) / A64_SIZE + 1;
	range.count = count;
	range.not_taken = min_u64(not_taken, count);
	if (count)
		counts_add(&estimator->counters->ranges, &range);
}

static int compare_owners(const struct sampled_place_key *a, const struct sampled_place_key *b)
{
	if (a->image != b->image)
		return COMPARE(image_index(a->image), image_index(b->image));
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

static int compare_places(const void *left, const void *right)
{
	const struct sampled_place_key *a = left, *b = right;
	int order = compare_owners(a, b);

	return order ? order : COMPARE(a->offset, b->offset);
}

static void estimate_each_owner(struct replay *replay, struct table *places,
				void (*estimate)(const struct range_estimator *,
						 struct sampled_places))
{
	struct function_finder functions = function_finder_for_binaries(maps_symbols(replay->maps));
	const struct range_estimator estimator = {replay->counters, &functions};
	const struct sampled_place *all;

	table_sort(places, compare_places);
	all = places->entries;
	for (size_t first = 0, end = 0; first < places->count; first = end) {
		while (end < places->count && !compare_owners(&all[first].key, &all[end].key))
			end++;
		estimate(&estimator, (struct sampled_places){all + first, end - first});
	}
	functions.close(functions.self);
}

/* False for what SPE calls a branch but is none here: ISB, an exception, or another binary's. */
static bool complete_branch(struct replay *replay, struct count *branch)
{
	struct a64_instruction instruction;
	struct code code;
	uint32_t opcode;

	if (!a64_code_find(branch->key.image, branch->key.offset, &code)) {
		replay_miss(replay, branch->key.image, branch->key.offset, branch->count);
		return false;
	}
	instruction = a64_code_at(&code, branch->key.offset);
	opcode = a64_code_opcode(&code, branch->key.offset);
	branch->key.detail = instruction.branch;
	if (instruction.branch != BRANCH_CONDITIONAL)
		branch->not_taken = 0;
	if (!branch->key.to_image && a64_code_target(&code, branch->key.offset, &branch->key.other))
		branch->key.to_image = branch->key.image;
	if (instruction.class != A64_BRANCH && instruction.class != A64_WAYPOINT &&
	    opcode >> 24 != 0xd4)
		statistics_add_gap(
			replay->stats,
			&(struct gap){GAP_MISMATCH, branch->count,
				      .detail = "SPE sampled a branch where the code has none"},
			branch->key.image);
	return instruction.class == A64_BRANCH;
}

static void add_arrival(struct table *places, const struct count *branch, struct image *image,
			uint64_t offset, uint64_t count)
{
	struct sampled_place *place =
		image && count ? place_for(places, branch, image, offset) : NULL;

	if (place)
		place->arrivals = add_saturating(place->arrivals, count);
}

static void add_branch(struct replay *replay, struct table *places, struct count branch)
{
	struct sampled_place *from =
		place_for(places, &branch, branch.key.image, branch.key.offset);
	uint64_t not_taken = branch.not_taken;

	branch.count -= not_taken;
	branch.not_taken = 0;
	from->taken = add_saturating(from->taken, branch.count);
	from->not_taken = add_saturating(from->not_taken, not_taken);
	add_arrival(places, &branch, branch.key.image, branch.key.offset + A64_SIZE, not_taken);
	/* The code that an exception interrupted had arrived before. */
	if (branch.key.detail != BRANCH_EXCEPTION_RETURN)
		add_arrival(places, &branch, branch.key.to_image, branch.key.other, branch.count);
	if (branch.count)
		counts_add(&replay->counters->branches, &branch);
}

static void count_sampled_branches(struct replay *replay)
{
	struct table places = TABLE_OF(struct sampled_place);

	TABLE_EACH (struct count, branch, &replay->estimation.branches)
		if (complete_branch(replay, branch))
			add_branch(replay, &places, *branch);
	estimate_each_owner(replay, &places, estimate_from_branches);
	table_free(&places);
}

/* Events that come as code runs, and not only when something goes wrong. The best is first. */
static size_t rank_of_event(const char *name)
{
	static const char *const words[] = {"instructions", "inst_retired", "arm_spe", "cycles",
					    "-clock"};
	size_t rank = 0;

	while (rank < COUNT_OF(words) && !(name && strcasestr(name, words[rank])))
		rank++;
	return rank;
}

static struct event_pcs *best_event(const struct estimation *estimation)
{
	struct event_pcs *best = NULL;
	size_t best_rank = SIZE_MAX;

	TABLE_EACH (struct event_pcs, event, &estimation->pcs) {
		size_t rank = rank_of_event(names_text(&estimation->events, event->key));

		if (!best || rank < best_rank ||
		    (rank == best_rank && event->samples > best->samples)) {
			best = event;
			best_rank = rank;
		}
	}
	return best;
}

void replay_estimate(struct replay *replay, struct stream *stream)
{
	struct estimation *estimation = &replay->estimation;
	struct event_pcs *pcs = best_event(estimation);

	if (estimation->branch_samples) {
		count_sampled_branches(replay);
		stream_inference(stream, &(struct inference){INFERRED_BRANCH_SAMPLES,
							     .count = estimation->branch_samples});
	} else if (pcs) {
		estimate_each_owner(replay, &pcs->places, estimate_from_pcs);
		stream_inference(
			stream,
			&(struct inference){INFERRED_PC_SAMPLES, pcs->samples,
					    .detail = names_text(&estimation->events, pcs->key)});
	}
}
