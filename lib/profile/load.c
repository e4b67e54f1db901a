#include "profile/load.h"

#include "base/number.h"
#include "lines/lines.h"
#include "profile/sample.h"
#include "record/reader.h"

#include <inttypes.h>

/* Far longer than any run of real code, and short enough for a format to visit each instruction. */
enum { RANGE_LIMIT = 1 << 28 };

static const char *shared_text(struct profile *profile, const struct record *record,
			       const char *key)
{
	const struct value *value = field_find(record, key);

	if (!value)
		return NULL;
	if (value->kind == VALUE_PLAIN)
		return names_text(&profile->names,
				  names_intern_span(&profile->names, value->text, value->length));
	return names_share(&profile->names, value_text(record, key, value));
}

static int fail_undefined(const struct record *record, const char *key, const char *type,
			  uint32_t id, struct error *error)
{
	return record_fail(record, error,
			   "field \"%s\": no %s record with id %" PRIu32 " came before it\n"
			   "A filter must keep the records that others refer to, for example: "
			   "jq -c 'select(.type != \"range\" or CONDITION)'",
			   key, type, id);
}

/* A filter that dropped the framing has often dropped the images too; a path can stand in. */
static struct profile_image *find_image(struct loader *loader, const struct record *record,
					const char *key, uint32_t id, struct error *error)
{
	uint32_t index = ids_get(&loader->images, id);
	struct profile_image_name name = {0};

	if (LIKELY(index != NO_ID))
		return loader->profile->images.items[index];
	if (!loader->framed)
		name.path = field_text_or(record, strcmp(key, "image") ? "to_path" : "path", NULL);
	if (name.path) {
		struct profile_image *image = profile_image(loader->profile, &name);

		ids_set(&loader->images, id, image->index);
		return image;
	}
	fail_undefined(record, key, "image", id, error);
	return NULL;
}

static struct profile_image *required_image(struct loader *loader, const struct record *record,
					    struct error *error)
{
	uint32_t id = field_id(record, "image");

	return record_check(record, error) ? NULL : find_image(loader, record, "image", id, error);
}

/* Streams without framing may have been joined, so there a later meaning takes over. */
static int define(const struct loader *loader, struct ids *ids, const struct record *record,
		  uint32_t index, struct error *error)
{
	uint32_t id = field_id(record, "id");
	uint32_t known = ids_get(ids, id);

	if (record_check(record, error))
		return -1;
	if (loader->framed && known != NO_ID && known != index)
		return record_fail(record, error,
				   "field \"id\": %" PRIu32 " already stands for something else",
				   id);
	ids_set(ids, id, index);
	return 0;
}

static int load_image(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image_name name = {
		.path = field_text(record, "path"),
		.build_id = field_build_id(record, "build_id"),
		.file = field_text_or(record, "file", NULL),
		.kind = field_text_or(record, "kind", NULL),
		.anchor = field_text_or(record, "anchor", NULL),
		.excluded = field_flag(record, "excluded"),
	};
	struct profile_image *image = profile_image(loader->profile, &name);
	segment_list segments = {0};

	VALUE_EACH (each, record, "other_paths")
		profile_add_path(loader->profile, image,
				 value_text(record, "other_paths", &each.item));
	VALUE_EACH (each, record, "segments") {
		struct record segment = value_object(record, "segments", &each.item);

		VEC_PUSH(&segments, (struct profile_segment){field_address(&segment, "offset"),
							     field_address(&segment, "vaddr"),
							     field_number(&segment, "size"),
							     field_flag(&segment, "exec")});
	}
	profile_set_segments(image, &segments);
	return define(loader, &loader->images, record, image->index, error);
}

static inline void note_place(struct profile *profile, const struct record *record,
			      struct profile_image *image, uint64_t offset, const char *vaddr_key,
			      const char *symbol_key)
{
	struct profile_place place = {.key = offset};

	if (!(profile->keeps & KEEP_PLACES) || !image)
		return;
	place.vaddr = field_address_or(record, vaddr_key, NO_VADDR);
	place.symbol = symbol_key ? shared_text(profile, record, symbol_key) : NULL;
	if (place.vaddr != NO_VADDR || place.symbol)
		profile_add_place(image, &place);
}

/* Leaves of the owner what the profile keeps apart, in our own numbers. */
static int adopt_owner(struct loader *loader, const struct record *record, struct owner *owner,
		       struct error *error)
{
	uint32_t id = loader->profile->keeps & KEEP_CONTEXTS ? owner->stack : NO_ID;

	if (!(loader->profile->keeps & KEEP_THREADS))
		*owner = NO_OWNER;
	owner->stack = id == NO_ID ? NO_ID : ids_get(&loader->stacks, id);
	if (id != NO_ID && owner->stack == NO_ID)
		return fail_undefined(record, "stack", "stack", id, error);
	return 0;
}

static int load_range(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image *image;
	struct range range;

	if (range_read(record, &range, error) ||
	    !(image = find_image(loader, record, "image", range.image, error)) ||
	    adopt_owner(loader, record, &range.owner, error))
		return -1;
	if (range.last - range.start >= RANGE_LIMIT)
		record_reject(record, "last", "an offset less than 256 MiB after \"start\"");
	else if (range.insns >= RANGE_LIMIT)
		record_reject(record, "insns", "the length of one pass");
	else if (range.count) {
		profile_add_range(loader->profile, image,
				  &(struct profile_range){range.start, range.last, range.count,
							  range.not_taken, range.owner,
							  (uint32_t)range.insns});
		note_place(loader->profile, record, image, range.start, "vaddr", "symbol");
	}
	return record_check(record, error);
}

static int load_branch(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image *image;
	struct profile_image *to_image = NULL;
	struct branch branch;

	if (branch_read(record, &branch, error) ||
	    !(image = find_image(loader, record, "image", branch.image, error)) ||
	    (branch.to_image != NO_ID &&
	     !(to_image = find_image(loader, record, "to_image", branch.to_image, error))) ||
	    adopt_owner(loader, record, &branch.owner, error))
		return -1;
	if (!branch.count)
		return 0;
	profile_add_branch(loader->profile, image,
			   &(struct profile_branch){branch.from, to_image ? branch.to : 0, to_image,
						    branch.count, branch.owner, branch.kind});
	note_place(loader->profile, record, image, branch.from, "vaddr", "symbol");
	note_place(loader->profile, record, to_image, branch.to, "to_vaddr", "to_symbol");
	return record_check(record, error);
}

static int read_caller(struct loader *loader, const struct record *record, struct node_key *key,
		       struct error *error)
{
	struct profile *profile = loader->profile;
	uint32_t parent = field_id_or_none(record, "parent");
	const struct value *site = field_find(record, "site");

	key->parent = parent == NO_ID ? NO_ID : ids_get(&loader->stacks, parent);
	key->flags = (field_flag(record, "interrupt") ? NODE_INTERRUPT : 0) |
		     (field_flag(record, "tail") ? NODE_TAIL : 0);
	if (parent != NO_ID && key->parent == NO_ID)
		return fail_undefined(record, "parent", "stack", parent, error);
	if (site && parent != NO_ID) {
		uint32_t caller = tree_at(&profile->stacks, key->parent)->key.frame;

		key->site = value_address(record, "site", site);
		key->flags |= NODE_HAS_SITE;
		note_place(profile, record, frames_at(&profile->frames, caller)->image, key->site,
			   "site_vaddr", NULL);
	}
	return 0;
}

static int load_stack(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	struct frame frame = {.vaddr = NO_VADDR, .flags = FRAME_UNKNOWN};
	struct node_key key = {0};
	struct node *node;
	uint32_t index;

	if (field_find(record, "image")) {
		frame.flags = 0;
		frame.offset = field_address(record, "offset");
		if (!(frame.image = required_image(loader, record, error)))
			return -1;
		note_place(profile, record, frame.image, frame.offset, "vaddr", "symbol");
	}
	if (read_caller(loader, record, &key, error))
		return -1;
	key.frame = frames_intern(&profile->frames, &frame);
	index = tree_intern(&profile->stacks, &key);
	node = tree_at(&profile->stacks, index);
	tally_count(&node->calls, field_number_or(record, "calls", 0), &profile->saturated);
	tally_count(&node->count, field_number(record, "count"), &profile->saturated);
	return define(loader, &loader->stacks, record, index, error);
}

static int load_atoms(struct profile *profile, const struct record *record, struct error *error)
{
	struct atoms_record entry;

	if (atoms_read(record, &entry, error))
		return -1;
	if (entry.count)
		profile_add_atoms(profile, &entry);
	return 0;
}

static int load_lines(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image *image = required_image(loader, record, error);

	if (!image)
		return -1;
	if (!image->lines)
		image->lines = lines_new();
	return lines_add(image->lines, record, error);
}

/* The reason is kept as text, since it may be a later release's. */
static int load_gap(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	struct profile_gap like = {
		{shared_text(profile, record, "reason"), shared_text(profile, record, "path"),
		 names_share(&profile->names, field_build_id(record, "build_id"))},
		.detail = NULL};
	struct profile_gap *sum;
	struct gap gap;

	if (gap_read(record, &gap, error))
		return -1;
	losses_add(&profile->losses, &gap);
	loader->stream_gaps = add_saturating(loader->stream_gaps, max_u64(gap.count, 1));
	sum = table_add(&profile->gaps, &like.key, NULL);
	sum->detail = names_share(&profile->names, profile_choose_text(sum->detail, gap.detail));
	tally_count(&sum->count, max_u64(gap.count, 1), &profile->saturated);
	tally_count(&sum->bytes, gap.bytes, &profile->saturated);
	return 0;
}

static int load_begin(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	const char *arch = shared_text(profile, record, "arch");
	bool first = profile->census.records[RECORD_BEGIN] == 1;

	profile->arch = first || arch == profile->arch ? arch : NULL;
	loader->framed = !record->implied;
	loader->stream_gaps = 0;
	ids_free(&loader->images);
	ids_free(&loader->stacks);
	return record_check(record, error);
}

static void add_totals(struct profile *profile, const struct record *record)
{
	for (size_t i = 0; i < record->field_count; i++) {
		const struct field *field = &record->fields[i];
		struct profile_total *total;
		const char *name;
		uint64_t amount;

		if (field->value.kind != VALUE_NUMBER ||
		    !text_to_decimal(field->value.text, field->value.length, &amount))
			continue;
		name = names_text(&profile->names, names_intern_span(&profile->names, field->key,
								     field->key_length));
		total = table_add(&profile->census.totals, (const void *)&name, NULL);
		total->amount = add_saturating(total->amount, amount);
	}
}

static int pass_to_streamer(struct loader *loader, const struct record *record, struct error *error)
{
	struct streamed streamed = {record, NULL, NO_ID};

	if (!loader->streamer)
		return 0;
	if (record->type == RECORD_CALL && field_find(record, "image") &&
	    !(streamed.image = required_image(loader, record, error)))
		return -1;
	if (record->type == RECORD_SAMPLE)
		streamed.node = sample_intern_stack(loader->profile, record);
	loader->streamer->record(loader->streamer_state, &streamed);
	return record_check(record, error);
}

static int load_end(struct loader *loader, const struct record *record, struct error *error)
{
	uint64_t gaps = max_u64(loader->stream_gaps, field_number_or(record, "gaps", 0));

	loader->profile->gap_count = add_saturating(loader->profile->gap_count, gaps);
	add_totals(loader->profile, record);
	return record_check(record, error) ? -1 : pass_to_streamer(loader, record, error);
}

static int load_sample(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;

	/* Run-time addresses mean nothing without the maps, which only va-resolve follows. */
	if (!field_find(record, "frames")) {
		profile->census.unresolved_samples++;
		return 0;
	}
	if (loader->streamer)
		return pass_to_streamer(loader, record, error);
	return profile->keeps & KEEP_SAMPLES ? sample_load(profile, record, error) : 0;
}

static int load_record(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;

	profile->census.records[record->type]++;
	switch (record->type) {
	case RECORD_RANGE:
		return profile->keeps & KEEP_COUNTS ? load_range(loader, record, error) : 0;
	case RECORD_BRANCH:
		return profile->keeps & KEEP_COUNTS ? load_branch(loader, record, error) : 0;
	case RECORD_STACK:
		return profile->keeps & KEEP_STACKS ? load_stack(loader, record, error) : 0;
	case RECORD_ATOMS:
		return profile->keeps & KEEP_ATOMS ? load_atoms(profile, record, error) : 0;
	case RECORD_FUNCTION:
	case RECORD_DEBUG:
		return profile->keeps & KEEP_LINES ? load_lines(loader, record, error) : 0;
	case RECORD_SAMPLE:
		return load_sample(loader, record, error);
	case RECORD_IMAGE:
		return load_image(loader, record, error);
	case RECORD_GAP:
		return load_gap(loader, record, error);
	case RECORD_BEGIN:
		return load_begin(loader, record, error);
	case RECORD_END:
		return load_end(loader, record, error);
	case RECORD_CALL:
	case RECORD_TASK:
		return pass_to_streamer(loader, record, error);
	default:
		return 0;
	}
}

int load_records(struct loader *loader, int fd, const char *name, struct error *error)
{
	struct reader *reader = reader_new(fd, name, loader->unframed);
	struct record record;
	int status;

	while ((status = reader_next(reader, &record, error)) > 0)
		if ((status = load_record(loader, &record, error)))
			break;
	reader_free(reader);
	ids_free(&loader->images);
	ids_free(&loader->stacks);
	return status;
}
