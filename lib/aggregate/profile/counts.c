#include "aggregate/profile/counts.h"

#include "aggregate/profile/references.h"

/* Far longer than any run of real code, and short enough for a format to visit each instruction. */
enum { RANGE_LIMIT = 1 << 28 };

/* Leaves of the owner what the profile keeps apart, in our own numbers. False, with the owner as it
 * was, if its stack is undefined. */
static inline bool adopt_owner(const struct loader *loader, struct owner *owner)
{
	uint32_t stack = NO_ID;

	if ((loader->profile->keeps & KEEP_CONTEXTS) && owner->stack != NO_ID &&
	    (stack = ids_get(&loader->stacks, owner->stack)) == NO_ID)
		return false;
	if (!(loader->profile->keeps & KEEP_THREADS))
		*owner = NO_OWNER;
	owner->stack = stack;
	return true;
}

/* `image` is NULL for a range that is only weighed. */
static void add_range(struct profile *profile, struct profile_image *image,
		      const struct range *range, bool has_stack)
{
	struct profile_range kept = {range->start,     range->last,	  range->count,
				     range->not_taken, range->owner,	  (uint32_t)range->insns,
				     range->cycles,    range->nanoseconds};

	profile_weigh(profile, has_stack ? INPUT_STACK_RANGES : INPUT_RANGES,
		      profile_range_weight(&kept));
	if (image)
		profile_add_range(profile, image, &kept);
}

int weigh_range(struct profile *profile, const struct record *record, struct error *error)
{
	struct range range = {.start = field_address_or(record, "start", 0),
			      .last = field_address_or(record, "last", 0),
			      .insns = field_number_or(record, "insns", 0),
			      .count = field_number_or(record, "count", 0)};

	add_range(profile, NULL, &range, field_find(record, "stack"));
	return record_check(record, error);
}

static void add_branch(struct profile *profile, struct profile_image *image,
		       struct profile_image *to_image, const struct branch *branch)
{
	profile_add_branch(profile, image,
			   &(struct profile_branch){branch->from, branch->to, to_image,
						    branch->count, branch->owner, branch->kind,
						    branch->mispredicted});
}

int load_range(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image *image;
	struct range range;

	if (range_read(record, &range, error) ||
	    !(image = load_find_image(loader, record, "image", range.image, error)))
		return -1;
	if (!adopt_owner(loader, &range.owner))
		return ids_fail_undefined(record, "stack", "stack", range.owner.stack, error);
	if (range.last - range.start >= RANGE_LIMIT) {
		record_reject(record, "last", "an offset less than 256 MiB after \"start\"");
	} else if (range.insns >= RANGE_LIMIT) {
		record_reject(record, "insns", "the length of one pass");
	} else if (range.count) {
		add_range(loader->profile, image, &range, field_find(record, "stack"));
		load_place(loader->profile, record, image, range.start, "vaddr", "symbol");
	}
	return record_check(record, error);
}

int load_branch(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image *image;
	struct profile_image *to_image = NULL;
	struct branch branch;

	if (branch_read(record, &branch, error) ||
	    !(image = load_find_image(loader, record, "image", branch.image, error)) ||
	    (branch.to_image != NO_ID &&
	     !(to_image = load_find_image(loader, record, "to_image", branch.to_image, error))))
		return -1;
	if (!adopt_owner(loader, &branch.owner))
		return ids_fail_undefined(record, "stack", "stack", branch.owner.stack, error);
	if (!branch.count)
		return 0;
	add_branch(loader->profile, image, to_image, &branch);
	load_place(loader->profile, record, image, branch.from, "vaddr", "symbol");
	load_place(loader->profile, record, to_image, branch.to, "to_vaddr", "to_symbol");
	return record_check(record, error);
}

const char *load_range_line(struct loader *loader, const char *line)
{
	struct scanned_place place;
	struct profile_image *image;
	struct range range;
	const char *next = range_scan(line, &range);
	bool has_stack = next && range.owner.stack != NO_ID;

	if (!next || !(next = places_scan(next, &place, NULL)) || !range.count ||
	    range.last - range.start >= RANGE_LIMIT || range.insns >= RANGE_LIMIT ||
	    !(image = load_defined_image(loader, range.image)) ||
	    !adopt_owner(loader, &range.owner) ||
	    !load_scanned_place(loader->profile, image, range.start, &place))
		return NULL;
	add_range(loader->profile, image, &range, has_stack);
	loader->profile->contents.records[RECORD_RANGE]++;
	return next;
}

const char *load_branch_line(struct loader *loader, const char *line)
{
	struct scanned_place from, to;
	struct profile_image *image;
	struct profile_image *to_image = NULL;
	struct branch branch;
	const char *next = branch_scan(line, &branch);

	if (!next || !(next = places_scan(next, &from, &to)) || !branch.count ||
	    !(image = load_defined_image(loader, branch.image)) ||
	    (branch.to_image != NO_ID &&
	     !(to_image = load_defined_image(loader, branch.to_image))) ||
	    !adopt_owner(loader, &branch.owner) ||
	    !load_scanned_place(loader->profile, image, branch.from, &from) ||
	    !load_scanned_place(loader->profile, to_image, branch.to, &to))
		return NULL;
	add_branch(loader->profile, image, to_image, &branch);
	loader->profile->contents.records[RECORD_BRANCH]++;
	return next;
}
