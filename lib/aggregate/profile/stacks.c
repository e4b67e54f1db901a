#include "aggregate/profile/stacks.h"

#include "aggregate/profile/references.h"

static bool keeps_sites(const struct profile *profile)
{
	return profile->keeps & (KEEP_SITES | KEEP_CONTEXTS);
}

static uint32_t add_frame(struct profile *profile, struct profile_image *image, uint64_t offset)
{
	struct frame frame = {.image = image,
			      .offset = offset,
			      .vaddr = NO_VADDR,
			      .flags = image ? 0 : FRAME_UNKNOWN};

	return frames_intern(&profile->frames, &frame);
}

static uint32_t add_node(struct profile *profile, const struct node_key *key, uint64_t calls,
			 uint64_t count)
{
	uint32_t index = tree_intern(&profile->stacks, key);
	struct node *node = tree_at(&profile->stacks, index);

	profile_weigh(profile, INPUT_STACKS, count);
	tally_count(&node->calls, calls, &profile->saturated);
	tally_count(&node->count, count, &profile->saturated);
	return index;
}

static int read_caller(struct loader *loader, const struct record *record, struct node_key *key,
		       struct error *error)
{
	struct profile *profile = loader->profile;
	uint32_t parent = field_id_or_none(record, "parent");

	key->parent = parent == NO_ID ? NO_ID : ids_get(&loader->stacks, parent);
	if (parent != NO_ID && key->parent == NO_ID)
		return ids_fail_undefined(record, "parent", "stack", parent, error);
	if (!keeps_sites(profile))
		return 0;
	key->flags = (field_flag(record, "interrupt") ? NODE_INTERRUPT : 0) |
		     (field_flag(record, "tail") ? NODE_TAIL : 0);
	if (field_find(record, "site") && parent != NO_ID) {
		key->site = field_address(record, "site");
		key->flags |= NODE_HAS_SITE;
		load_place(profile, record,
			   profile_frame(profile, &profile->stacks, key->parent)->image, key->site,
			   "site_vaddr", NULL);
	}
	return 0;
}

int load_stack(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	struct profile_image *image = NULL;
	struct node_key key = {0};
	uint64_t offset = 0;
	uint32_t index;

	if (field_find(record, "image")) {
		offset = field_address(record, "offset");
		if (!(image = load_required_image(loader, record, error)))
			return -1;
		load_place(profile, record, image, offset, "vaddr", "symbol");
	}
	if (read_caller(loader, record, &key, error))
		return -1;
	key.frame = add_frame(profile, image, offset);
	index = add_node(profile, &key, field_number_or(record, "calls", 0),
			 field_number(record, "count"));
	profile_weights_load_stack(&profile->weights, record, index, &profile->saturated);
	return load_define(loader, &loader->stacks, record, index, error);
}

const char *load_stack_line(struct loader *loader, const char *line)
{
	struct profile *profile = loader->profile;
	struct scanned_place function, site;
	struct profile_image *image;
	struct scanned_stack stack;
	struct node_key key = {0};
	const char *next = stack_scan(line, &stack);

	if (!next || !(next = stack_places_scan(next, &function, &site)) ||
	    !(image = load_defined_image(loader, stack.image)) ||
	    ids_get(&loader->stacks, stack.id) != NO_ID ||
	    (key.parent = ids_get(&loader->stacks, stack.parent)) == NO_ID ||
	    !load_scanned_place(profile, image, stack.offset, &function))
		return NULL;
	key.frame = add_frame(profile, image, stack.offset);
	if (keeps_sites(profile)) {
		if (!load_scanned_place(profile,
					profile_frame(profile, &profile->stacks, key.parent)->image,
					stack.site, &site))
			return NULL;
		key.site = stack.site;
		key.flags = NODE_HAS_SITE | (stack.interrupt ? NODE_INTERRUPT : 0) |
			    (stack.tail ? NODE_TAIL : 0);
	}
	ids_set(&loader->stacks, stack.id, add_node(profile, &key, stack.calls, stack.count));
	profile->contents.records[RECORD_STACK]++;
	return next;
}
