#include "aggregate/format/pairs.h"

#include "aggregate/explain.h"
#include "aggregate/format/print.h"
#include "aggregate/shortfall.h"
#include "base/number.h"

enum { A64_INSTRUCTION_SIZE = 4, LINE_ROOM = 4 * TEXT_NUMBER_MAX };

struct collector {
	const struct profile_image *image;
	struct pair_rules rules;
	uint64_t base;
	bool unresolved, saturated;
	bool has_foreign_code; /* that its file does not hold: a PLT or what the kernel generated */
	uint64_t foreign_instructions;
};

DEFINE_ORDER(compare_pairs, struct pair, from, to)

static void add_pairs(void *sum, const void *pair, bool *saturated)
{
	tally_count(&((struct pair *)sum)->count, ((const struct pair *)pair)->count, saturated);
}

static const struct tally_kind pair_kind = {sizeof(struct pair), compare_pairs, add_pairs};

static uint64_t address_of(struct collector *collector, uint64_t offset)
{
	uint64_t vaddr;

	if (collector->rules.addresses == PAIR_OFFSETS)
		return offset;
	vaddr = profile_vaddr(collector->image, offset);
	collector->unresolved |= vaddr == NO_VADDR && !collector->has_foreign_code;
	return vaddr == NO_VADDR ? NO_VADDR : vaddr - collector->base;
}

INLINE void add(struct collector *collector, pair_list *list, struct pair pair)
{
	if (pair.to == NO_VADDR && collector->has_foreign_code)
		pair.to = collector->rules.outside;
	if (pair.count && (pair.from != NO_VADDR || !collector->has_foreign_code))
		tally_add(&list->tally, &pair_kind, &pair, &collector->saturated);
}

/* Ranges from branch samples have no `insns`, and run past the branches that were not taken. */
static bool lacks_not_taken(const struct profile_image *image)
{
	VEC_EACH (range, &image->ranges)
		if (range->not_taken || !range->insns)
			return false;
	return true;
}

struct ending {
	uint64_t key; /* the offset of a range's last instruction */
	uint64_t untaken;
};

/* What reached a branch and did not take it fell through, if the next instruction ran. */
static void infer_not_taken(struct collector *collector, struct pairs *pairs)
{
	const struct profile_image *image = collector->image;
	struct table endings = TABLE_OF(struct ending);

	VEC_EACH (range, &image->ranges) {
		struct ending *ending = table_add(&endings, &range->last, NULL);

		ending->untaken = add_saturating(ending->untaken, range->count);
	}
	VEC_EACH (branch, &image->branches) {
		struct ending *ending = table_find(&endings, &branch->from);

		if (ending && branch->kind == BRANCH_CONDITIONAL)
			ending->untaken -= min_u64(ending->untaken, branch->count);
		else if (ending)
			ending->untaken = 0;
	}
	TABLE_EACH (struct ending, ending, &endings) {
		uint64_t next = ending->key + A64_INSTRUCTION_SIZE;
		const struct profile_range *after = profile_range_before(image, next);

		if (after && after->start == next)
			add(collector, &pairs->branches,
			    (struct pair){address_of(collector, ending->key),
					  address_of(collector, next), ending->untaken});
	}
	table_free(&endings);
}

static void collect_own(struct collector *collector, struct pairs *pairs)
{
	const struct profile_image *image = collector->image;

	VEC_EACH (branch, &image->branches) {
		uint64_t to = branch->to_image == image ? address_of(collector, branch->to)
							: collector->rules.outside;

		add(collector, &pairs->branches,
		    (struct pair){address_of(collector, branch->from), to, branch->count});
		if (branch->mispredicted)
			add(collector, &pairs->mispredictions,
			    (struct pair){address_of(collector, branch->from), to,
					  branch->mispredicted});
	}
	VEC_EACH (range, &image->ranges) {
		uint64_t start = address_of(collector, range->start);
		uint64_t last = start + (range->last - range->start);

		if (start == NO_VADDR && collector->has_foreign_code)
			collector->foreign_instructions = add_saturating(
				collector->foreign_instructions, profile_range_weight(range));
		add(collector, &pairs->ranges, (struct pair){start, last, range->count});
		if (collector->rules.fall_throughs && start != NO_VADDR)
			add(collector, &pairs->branches,
			    (struct pair){last, last + A64_INSTRUCTION_SIZE, range->not_taken});
	}
}

/* A return is no entry: with no instruction to look at, a consumer would take it for a call. */
static void collect_arrivals(struct collector *collector, const struct profile_image *source,
			     struct pairs *pairs)
{
	VEC_EACH (branch, &source->branches) {
		uint64_t to;

		if (branch->to_image != collector->image || branch->kind == BRANCH_EXCEPTION_RETURN)
			continue;
		if (branch->kind == BRANCH_RETURN && collector->rules.fall_throughs) {
			to = address_of(collector, branch->to);
			add(collector, &pairs->returns, (struct pair){to, to, branch->count});
		} else if (branch->kind != BRANCH_RETURN && source != collector->image) {
			to = address_of(collector, branch->to);
			add(collector, &pairs->branches,
			    (struct pair){collector->rules.outside, to, branch->count});
		}
	}
}

int pairs_collect(struct pairs *pairs, const struct format_job *job,
		  const struct profile_image *image, struct pair_rules rules, struct error *error)
{
	struct collector collector = {.image = image, .rules = rules};

	*pairs = (struct pairs){0};
	if (image->anchor)
		return explain_unresolved(job, image, error);
	collector.has_foreign_code = rules.addresses != PAIR_OFFSETS && image->segments.count &&
				     image->kind && strcmp(image->kind, "memory") != 0;
	if (rules.addresses == PAIR_VADDRS_FROM_BASE) {
		if (!image->segments.count)
			return explain_unresolved(job, image, error);
		collector.base = image->segments.items[0].vaddr;
	}
	for (size_t i = 0; rules.entries && i < job->profile->images.count; i++)
		collect_arrivals(&collector, job->profile->images.items[i], pairs);
	collect_own(&collector, pairs);
	if (rules.fall_throughs && lacks_not_taken(image))
		infer_not_taken(&collector, pairs);
	tally_settle(&pairs->ranges.tally, &pair_kind, &collector.saturated);
	tally_settle(&pairs->branches.tally, &pair_kind, &collector.saturated);
	tally_settle(&pairs->mispredictions.tally, &pair_kind, &collector.saturated);
	tally_settle(&pairs->returns.tally, &pair_kind, &collector.saturated);
	if (collector.saturated)
		explain_saturation();
	if (collector.unresolved)
		return explain_unresolved(job, image, error);
	return shortfall_leave_out(job, collector.foreign_instructions, "instructions",
				   "they ran in code that the kernel wrote, such as a module's PLT",
				   error);
}

void pairs_free(struct pairs *pairs)
{
	free(pairs->ranges.items);
	free(pairs->branches.items);
	free(pairs->mispredictions.items);
	free(pairs->returns.items);
}

void pairs_print(struct writer *out, const pair_list *list, const char *joint)
{
	print_decimal(out, "", list->count);
	print_newline(out);
	VEC_EACH (pair, list) {
		char *at = text_put_hex(writer_room(out, LINE_ROOM), pair->from);

		for (const char *mark = joint; *mark;)
			*at++ = *mark++;
		at = text_put_hex(at, pair->to);
		*at++ = ':';
		out->at = text_put_decimal(at, pair->count);
		print_newline(out);
	}
}
