#include "resolve/offsets.h"

#include "record/scan.h"

void offsets_free(struct offsets *offsets)
{
	VEC_EACH (places, &offsets->defined)
		places_free(*places);
	VEC_FREE(&offsets->defined);
	ids_free(&offsets->images);
	ids_free(&offsets->stacks);
	rebaser_free(&offsets->rebaser);
}

static const struct record *rebased(struct offsets *offsets, const struct record *record)
{
	return rebase_record(&offsets->rebaser, symbol_cache_images(offsets->sources.cache),
			     record);
}

/* Streams without framing may have been joined, so a later meaning of an id takes over. */
int offsets_image(struct offsets *offsets, const struct record *given, struct error *error)
{
	const struct record *record = rebased(offsets, given);
	struct places *places = places_new(&offsets->sources, record, error);

	if (!places)
		return -1;
	ids_set(&offsets->images, places->id, (uint32_t)offsets->defined.count);
	VEC_PUSH(&offsets->defined, places);
	return 0;
}

INLINE struct places *defined_at(const struct offsets *offsets, uint32_t index)
{
	return index == NO_ID ? NULL : offsets->defined.items[index];
}

/* NULL if no image has the id. */
INLINE struct places *image_numbered(const struct offsets *offsets, uint32_t id)
{
	return defined_at(offsets, ids_get(&offsets->images, id));
}

/* A record that was resolved before a filter dropped its image needs nothing from us. */
static int pass_orphan(struct offsets *offsets, const struct record *record, const char *key,
		       struct error *error)
{
	const uint32_t id = field_id(record, key);

	if (record_check(record, error))
		return -1;
	if (!field_find(record, "path"))
		return ids_fail_undefined(record, key, "image", id, error);
	writer_pass(offsets->sources.out, record);
	return 0;
}

/* In all of these, a NULL record is one that has none of our fields. They are inline so that it
 * costs no tests, and keys are constants. */
INLINE bool lacks(const struct record *record, const char *key)
{
	return !record || !field_find(record, key);
}

INLINE void write_spelled(struct writer *out, const char *key, struct spelling spelling)
{
	if (!spelling.json)
		return;
	writer_key(out, key);
	writer_raw(out, spelling.json, spelling.length);
}

INLINE void write_vaddr(struct writer *out, const struct record *record, const char *key,
			const struct places *places, uint64_t offset)
{
	uint64_t vaddr;

	if (lacks(record, key) && places_vaddr(places, offset, &vaddr))
		write_address(out, key, vaddr);
}

INLINE void write_place(struct writer *out, const struct record *record, struct places *places,
			uint64_t offset)
{
	if (lacks(record, "path"))
		write_spelled(out, "path", places->path);
	write_vaddr(out, record, "vaddr", places, offset);
	if (lacks(record, "symbol"))
		write_spelled(out, "symbol", places_symbol(places, offset, false));
}

INLINE void write_target(struct writer *out, const struct record *record,
			 const struct places *source, struct places *target, uint64_t offset)
{
	if (target != source && lacks(record, "to_path"))
		write_spelled(out, "to_path", target->path);
	write_vaddr(out, record, "to_vaddr", target, offset);
	if (lacks(record, "to_symbol"))
		write_spelled(out, "to_symbol", places_symbol(target, offset, true));
}

/* One of our fields that is null is left out, or the record could have it twice. */
static void amend(struct writer *out, const struct record *record)
{
	static const char *const ours[] = {"path",	 "vaddr",    "symbol",
					   "to_path",	 "to_vaddr", "to_symbol",
					   "site_vaddr", "file",     "line"};
	const char *dropped[COUNT_OF(ours) + 1] = {0};
	bool has_null = false;
	size_t count = 0;

	for (size_t i = 0; i < record->field_count; i++)
		has_null |= record->fields[i].value.kind == VALUE_NULL;
	for (size_t i = 0; has_null && i < COUNT_OF(ours); i++)
		if (lacks(record, ours[i]))
			dropped[count++] = ours[i];
	writer_amend(out, record, count ? dropped : NULL);
}

int offsets_range(struct offsets *offsets, const struct record *given, struct error *error)
{
	const struct record *record = rebased(offsets, given);
	struct places *places = image_numbered(offsets, field_id(record, "image"));
	const uint64_t start = field_address(record, "start");
	const uint64_t last = field_address_or(record, "last", start);
	struct writer *out = offsets->sources.out;

	if (!places)
		return pass_orphan(offsets, record, "image", error);
	if (record_check(record, error))
		return -1;
	places_describe(places, start, last);
	amend(out, record);
	write_place(out, record, places, start);
	writer_end(out);
	return 0;
}

int offsets_branch(struct offsets *offsets, const struct record *given, struct error *error)
{
	const struct record *record = rebased(offsets, given);
	const uint32_t to_image = field_id_or_none(record, "to_image");
	struct places *target = image_numbered(offsets, to_image);
	struct places *source = image_numbered(offsets, field_id(record, "image"));
	const uint64_t from = field_address(record, "from");
	const uint64_t to = target ? field_address(record, "to") : 0;
	struct writer *out = offsets->sources.out;

	if (!source || (!target && to_image != NO_ID))
		return pass_orphan(offsets, record, source ? "to_image" : "image", error);
	if (record_check(record, error))
		return -1;
	places_describe(source, from, from);
	if (target)
		places_describe(target, to, to);
	amend(out, record);
	write_place(out, record, source, from);
	if (target)
		write_target(out, record, source, target, to);
	writer_end(out);
	return 0;
}

/* What a stack or call record is about. Either image may be NULL. */
struct activation {
	struct places *own, *caller;
	uint64_t offset, site;
};

INLINE void describe_activation(const struct activation *activation)
{
	if (activation->own)
		places_describe(activation->own, activation->offset, activation->offset);
	if (activation->caller)
		places_describe(activation->caller, activation->site, activation->site);
}

INLINE void write_activation(struct writer *out, const struct record *record,
			     const struct activation *activation)
{
	if (activation->own)
		write_place(out, record, activation->own, activation->offset);
	if (activation->caller)
		write_vaddr(out, record, "site_vaddr", activation->caller, activation->site);
	writer_end(out);
}

static int resolve_activation(struct offsets *offsets, const struct record *record,
			      struct places *caller, struct error *error)
{
	struct places *own = image_numbered(offsets, field_id_or_none(record, "image"));
	const struct activation activation = {own, caller,
					      own ? field_address(record, "offset") : 0,
					      caller ? field_address(record, "site") : 0};

	if (!own && field_find(record, "image"))
		return pass_orphan(offsets, record, "image", error);
	if (record_check(record, error))
		return -1;
	describe_activation(&activation);
	amend(offsets->sources.out, record);
	write_activation(offsets->sources.out, record, &activation);
	return 0;
}

/* Notes a stack's image, and returns its parent's. */
INLINE struct places *define_stack(struct offsets *offsets, uint32_t id, uint32_t parent,
				   uint32_t image)
{
	struct places *caller = defined_at(offsets, ids_get(&offsets->stacks, parent));

	ids_set(&offsets->stacks, id, ids_get(&offsets->images, image));
	return caller;
}

int offsets_stack(struct offsets *offsets, const struct record *given, struct error *error)
{
	const struct record *record = rebased(offsets, given);
	struct places *caller =
		define_stack(offsets, field_id(record, "id"), field_id_or_none(record, "parent"),
			     field_id_or_none(record, "image"));

	return resolve_activation(offsets, record, field_find(record, "site") ? caller : NULL,
				  error);
}

int offsets_call(struct offsets *offsets, const struct record *given, struct error *error)
{
	const struct record *record = rebased(offsets, given);

	return resolve_activation(offsets, record, NULL, error);
}

static void write_source_line(struct writer *out, const struct places *places, uint64_t offset)
{
	struct lines_frame source;

	if (!places->dwarf || !debug_info_frames(places->dwarf, offset, &source, 1) || !source.line)
		return;
	write_text(out, "file", source.file);
	write_number(out, "line", source.line);
}

int offsets_element(struct offsets *offsets, const struct record *given, struct error *error)
{
	const struct record *record = rebased(offsets, given);
	struct places *places = image_numbered(offsets, field_id_or_none(record, "image"));
	const uint64_t offset = places ? field_address(record, "offset") : 0;
	const uint64_t size = places ? field_number_or(record, "size", 1) : 0;
	struct writer *out = offsets->sources.out;

	if (record_check(record, error))
		return -1;
	if (!places) {
		writer_pass(out, record);
		return 0;
	}
	places_describe(places, offset, add_saturating(offset, subtract_saturating(size, 1)));
	amend(out, record);
	write_place(out, record, places, offset);
	if (lacks(record, "file") && lacks(record, "line"))
		write_source_line(out, places, offset);
	writer_end(out);
	return 0;
}

INLINE bool ends_record(const char *at)
{
	return at && at[0] == '}' && at[1] == '\n';
}

/* These three return the next line, or NULL for one that must be read in full. */

INLINE const char *scan_range(struct offsets *offsets, const char *line)
{
	struct writer *out = offsets->sources.out;
	struct range range;
	const char *end = range_scan(line, &range);
	struct places *places = ends_record(end) ? image_numbered(offsets, range.image) : NULL;

	if (!places)
		return NULL;
	if (offsets->sources.lines)
		places_describe(places, range.start, range.last);
	writer_raw(out, line, (size_t)(end - line));
	out->first = false;
	write_place(out, NULL, places, range.start);
	writer_end(out);
	return end + 2;
}

INLINE const char *scan_branch(struct offsets *offsets, const char *line)
{
	struct writer *out = offsets->sources.out;
	struct branch branch;
	const char *end = branch_scan(line, &branch);
	struct places *source = ends_record(end) ? image_numbered(offsets, branch.image) : NULL;
	struct places *target = source ? image_numbered(offsets, branch.to_image) : NULL;

	if (!source || (!target && branch.to_image != NO_ID))
		return NULL;
	if (offsets->sources.lines)
		places_describe(source, branch.from, branch.from);
	if (offsets->sources.lines && target)
		places_describe(target, branch.to, branch.to);
	writer_raw(out, line, (size_t)(end - line));
	out->first = false;
	write_place(out, NULL, source, branch.from);
	if (target)
		write_target(out, NULL, source, target, branch.to);
	writer_end(out);
	return end + 2;
}

INLINE const char *scan_stack(struct offsets *offsets, const char *line)
{
	struct writer *out = offsets->sources.out;
	struct scanned_stack stack;
	const char *end = stack_scan(line, &stack);
	struct places *own = ends_record(end) ? image_numbered(offsets, stack.image) : NULL;
	struct activation activation;

	if (!own)
		return NULL;
	activation =
		(struct activation){own, define_stack(offsets, stack.id, stack.parent, stack.image),
				    stack.offset, stack.site};
	if (offsets->sources.lines)
		describe_activation(&activation);
	writer_raw(out, line, (size_t)(end - line));
	out->first = false;
	write_activation(out, NULL, &activation);
	return end + 2;
}

void offsets_scan(struct offsets *offsets, struct reader *reader)
{
	const char *end, *next, *line = reader_waiting(reader, &end);
	uint64_t lines = 0;

	for (; line < end && !offsets->rebaser.images.count &&
	       ((next = scan_range(offsets, line)) || (next = scan_branch(offsets, line)) ||
		(next = scan_stack(offsets, line)));
	     line = next)
		lines++;
	if (lines)
		reader_skip(reader, line, lines);
}
