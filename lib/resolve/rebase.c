#include "resolve/rebase.h"

#include "image/module.h"
#include "resolve/places.h"

struct rebased_image {
	struct image *image;
	uint64_t anchor;		/* its link-time address, in vmlinux */
	struct module_placement module; /* in its map */
};

/* The fields of a record that are offsets, and the image of each; NULL if it is not rebased. */
struct offset_field {
	const char *key;
	const struct rebased_image *image;
};

void rebaser_free(struct rebaser *rebaser)
{
	VEC_EACH (rebased, &rebaser->images)
		free(rebased->module.segments);
	VEC_FREE(&rebaser->images);
	ids_free(&rebaser->image_ids);
	ids_free(&rebaser->stack_ids);
	VEC_FREE(&rebaser->fields);
	if (rebaser->text)
		writer_free(rebaser->text);
	rebaser->text = NULL;
}

/* Code that the file does not hold gets the offset that the kernel's maps would give it. */
static uint64_t file_offset(const struct rebased_image *rebased, uint64_t distance)
{
	const struct binary *file = image_binary(rebased->image);
	uint64_t offset = rebased->anchor + distance;

	if (!rebased->module.segments) {
		image_offset(rebased->image, offset, &offset);
		return offset;
	}
	VEC_EACH (segment, &file->segments) {
		const uint64_t start = rebased->module.segments[segment - file->segments.items];

		if (start != MODULE_UNPLACED && distance - start < segment->size)
			return segment->offset + (distance - start);
	}
	return file->size + distance;
}

/* A module's anchor is where its map starts, so it is of use only if .text starts there. */
static bool find_anchor(struct rebased_image *rebased, const char *anchor)
{
	const struct binary *file = image_binary(rebased->image);

	if (!file || file->type != ET_REL)
		return symbols_anchor(rebased->image, anchor, &rebased->anchor);
	rebased->module = module_unplaced(file, 0);
	module_place(file, &rebased->module);
	if (rebased->module.text != 0)
		free(rebased->module.segments);
	return rebased->module.text == 0;
}

static struct writer *start_text(struct rebaser *rebaser, const struct record *record,
				 const char *const *dropped)
{
	rebaser->text = rebaser->text ? rebaser->text : writer_new(-1);
	rebaser->text->at = rebaser->text->start;
	writer_amend(rebaser->text, record, dropped);
	return rebaser->text;
}

static void replace_by_text(struct rebaser *rebaser, struct record *record)
{
	struct writer *text = rebaser->text;
	struct error error;

	writer_end(text);
	memset(writer_room(text, JSON_PADDING), 0, JSON_PADDING);
	record->text = text->start;
	record->length = (size_t)(text->at - text->start) - 1;
	if (!json_scan(record->text, &rebaser->fields) &&
	    json_parse(record->text, record->length, &rebaser->fields, &record->source->scratch,
		       &error))
		record_reject(record, "type", "a record that can be written again");
	record->fields = rebaser->fields.items;
	record->field_count = rebaser->fields.count;
}

static void take_image(struct rebaser *rebaser, struct images *images, struct record *record)
{
	static const char *const dropped[] = {"anchor", "file", "segments", NULL};
	const struct image_name name = places_read_name(record);
	struct rebased_image rebased = {.image = name.anchor ? images_intern(images, &name) : NULL};
	const bool found = rebased.image && find_anchor(&rebased, name.anchor);

	if (found || rebaser->images.count)
		ids_set(&rebaser->image_ids, field_id(record, "id"),
			found ? (uint32_t)rebaser->images.count : NO_ID);
	if (!found)
		return;
	VEC_PUSH(&rebaser->images, rebased);
	write_text(start_text(rebaser, record, dropped), "file", image_name(rebased.image)->file);
	replace_by_text(rebaser, record);
}

static const struct rebased_image *named_by(const struct rebaser *rebaser, const struct ids *ids,
					    const struct record *record, const char *key)
{
	const uint32_t index = ids_get(ids, field_id_or_none(record, key));

	return index == NO_ID ? NULL : &rebaser->images.items[index];
}

static void move_offsets(struct rebaser *rebaser, struct record *record, struct offset_field first,
			 struct offset_field second)
{
	const struct offset_field both[] = {first, second};
	struct offset_field moved[COUNT_OF(both)];
	const char *dropped[COUNT_OF(both) + 1] = {0};
	struct writer *text;
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(both); i++) {
		if (!both[i].image || !field_find(record, both[i].key))
			continue;
		dropped[count] = both[i].key;
		moved[count++] = both[i];
	}
	if (!count)
		return;
	text = start_text(rebaser, record, dropped);
	for (size_t i = 0; i < count; i++)
		write_address(text, moved[i].key,
			      file_offset(moved[i].image, field_address(record, moved[i].key)));
	replace_by_text(rebaser, record);
}

static void take_counted(struct rebaser *rebaser, struct record *record)
{
	const struct rebased_image *own = named_by(rebaser, &rebaser->image_ids, record, "image");
	struct offset_field first = {"offset", own}, second = {0};

	if (record->type == RECORD_RANGE) {
		first.key = "start";
		second = (struct offset_field){"last", own};
	} else if (record->type == RECORD_BRANCH) {
		first.key = "from";
		second = (struct offset_field){
			"to", named_by(rebaser, &rebaser->image_ids, record, "to_image")};
	} else if (record->type == RECORD_STACK) {
		second = (struct offset_field){
			"site", named_by(rebaser, &rebaser->stack_ids, record, "parent")};
		ids_set(&rebaser->stack_ids, field_id(record, "id"),
			own ? (uint32_t)(own - rebaser->images.items) : NO_ID);
	}
	move_offsets(rebaser, record, first, second);
}

const struct record *rebase_record(struct rebaser *rebaser, struct images *images,
				   const struct record *record)
{
	if (record->type != RECORD_IMAGE && !rebaser->images.count)
		return record;
	rebaser->record = *record;
	if (record->type == RECORD_IMAGE)
		take_image(rebaser, images, &rebaser->record);
	else
		take_counted(rebaser, &rebaser->record);
	return &rebaser->record;
}
