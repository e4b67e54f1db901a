#include "resolve/offsets.h"

#include "base/number.h"
#include "record/counted.h"

#include <inttypes.h>

/* A text and its spelling in JSON. Records come in order of address, so most repeat the last. */
struct spelling {
	const char *text;
	struct writer *json;
};

struct counted_image {
	uint32_t id;
	struct image *image;
	struct image_name name; /* as the record has it */
	bool excluded;
	VEC(struct segment) segments;
	bool anchored; /* offsets count from `anchor_vaddr`, and the file has turned up since */
	uint64_t anchor_vaddr;

	bool has_symbols, has_lines;
	const struct symbol_table *symbols;
	size_t hint;
	struct debug_info *dwarf;
	struct spelling path, symbol;
};

struct numbered {
	uint32_t key;
	struct counted_image *image;
};

struct place_keys {
	const char *path, *vaddr, *symbol;
};

void offsets_init(struct offsets *offsets, struct library *library, struct space *space,
		  struct writer *out, enum lines_wanted lines)
{
	*offsets = (struct offsets){library,
				    space,
				    out,
				    lines,
				    .images = TABLE_OF(struct numbered),
				    .stacks = TABLE_OF(struct numbered)};
}

static void clear_image(struct counted_image *counted)
{
	VEC_FREE(&counted->segments);
	writer_free(counted->path.json);
	writer_free(counted->symbol.json);
}

void offsets_free(struct offsets *offsets)
{
	TABLE_EACH (struct numbered, numbered, &offsets->images) {
		clear_image(numbered->image);
		free(numbered->image);
	}
	table_free(&offsets->images);
	table_free(&offsets->stacks);
}

static void read_segments(struct counted_image *counted, const struct record *record)
{
	VALUE_EACH (each, record, "segments") {
		struct record segment = value_object(record, "segments", &each.item);

		VEC_PUSH(&counted->segments, (struct segment){field_address(&segment, "offset"),
							      field_address(&segment, "vaddr"),
							      field_number(&segment, "size"),
							      field_flag(&segment, "exec")});
	}
}

static void take_segments(struct counted_image *counted)
{
	size_t count;
	const struct segment *segments = image_segments(counted->image, &count);

	for (size_t i = 0; i < count; i++) {
		struct segment segment = segments[i];

		if (counted->name.anchor) {
			if (!counted->anchored || segment.vaddr < counted->anchor_vaddr)
				continue;
			segment.offset = segment.vaddr - counted->anchor_vaddr;
		}
		VEC_PUSH(&counted->segments, segment);
	}
}

static void write_image(struct writer *out, const struct counted_image *counted,
			const struct record *record)
{
	const char *file = image_elf(counted->image) && !counted->name.anchor
				   ? image_name(counted->image)->file
				   : NULL;
	const bool adds_segments = counted->segments.count && !field_find(record, "segments");
	const char *replaced[3] = {0};
	size_t count = 0;

	if (file && strcmp(file, field_text_or(record, "file", "")) == 0)
		file = NULL;
	if (file)
		replaced[count++] = "file";
	if (adds_segments)
		replaced[count++] = "segments";
	writer_amend(out, record, replaced);
	write_text(out, "file", file);
	if (adds_segments) {
		write_array(out, "segments");
		VEC_EACH (segment, &counted->segments) {
			write_object(out, NULL);
			write_address(out, "offset", segment->offset);
			write_address(out, "vaddr", segment->vaddr);
			write_number(out, "size", segment->size);
			write_flag(out, "exec", segment->exec);
			write_object_end(out);
		}
		write_array_end(out);
	}
	writer_end(out);
}

static void open_lines(struct offsets *offsets, struct counted_image *counted)
{
	static const struct lines_debug decoded_without = {
		.instruction_size = 4,
		.problem = "it was decoded without its ELF file: give that to etm-decode too"};

	counted->has_lines = true;
	if (counted->name.anchor)
		lines_debug_write(&decoded_without, counted->id, offsets->out);
	else if (!counted->excluded)
		counted->dwarf = library_dwarf(offsets->library, counted->image);
}

static inline void describe(struct offsets *offsets, struct counted_image *counted, uint64_t start,
			    uint64_t last)
{
	if (offsets->lines != LINES_THAT_RAN)
		return;
	if (!counted->has_lines)
		open_lines(offsets, counted);
	if (counted->dwarf)
		debug_info_describe(counted->dwarf, start, last, counted->id, offsets->out);
}

/* Streams without framing may have been joined, so a later meaning of an id takes over. */
static struct counted_image *define_image(struct offsets *offsets, uint32_t id,
					  const struct image_name *name)
{
	struct numbered *numbered = table_add(&offsets->images, &id, NULL);
	struct images *images = library_images(offsets->library);
	struct counted_image *counted = numbered->image;

	if (counted)
		clear_image(counted);
	else
		counted = numbered->image = must_malloc(sizeof *counted);
	*counted = (struct counted_image){.id = id, .image = images_intern(images, name)};
	counted->name = *image_recorded_name(counted->image);
	return counted;
}

int offsets_image(struct offsets *offsets, const struct record *record, struct error *error)
{
	const uint32_t id = field_id(record, "id");
	const struct image_name name = {field_text(record, "path"),
					field_build_id(record, "build_id"),
					field_text_or(record, "file", NULL),
					image_kind_named(field_text_or(record, "kind", NULL)),
					field_text_or(record, "anchor", NULL)};
	struct counted_image *counted = define_image(offsets, id, &name);

	counted->excluded = field_flag(record, "excluded");
	read_segments(counted, record);
	if (record_check(record, error))
		return -1;
	counted->anchored =
		name.anchor && symbols_anchor(counted->image, name.anchor, &counted->anchor_vaddr);
	if (!counted->segments.count)
		take_segments(counted);
	write_image(offsets->out, counted, record);
	if (offsets->lines == ALL_LINES)
		open_lines(offsets, counted);
	if (counted->dwarf)
		debug_info_describe_all(counted->dwarf, id, offsets->out);
	return 0;
}

/* NULL if the record's field is not the id of an image. */
static inline struct counted_image *image_in(struct offsets *offsets, const struct record *record,
					     const char *key)
{
	const uint64_t wide = field_number(record, key);
	const uint32_t id = (uint32_t)wide;
	const struct numbered *numbered;

	if (LIKELY(offsets->latest && offsets->latest->id == wide))
		return offsets->latest;
	numbered = id == wide ? table_find(&offsets->images, &id) : NULL;
	return numbered ? offsets->latest = numbered->image : NULL;
}

/* A record that was resolved before a filter dropped its image needs nothing from us. */
static int pass_orphan(struct offsets *offsets, const struct record *record, const char *key,
		       struct error *error)
{
	const uint32_t id = field_id(record, key);

	if (record_check(record, error))
		return -1;
	if (!field_find(record, "path"))
		return record_fail(record, error,
				   "field \"%s\": no image record with id %" PRIu32
				   " came before it\nA filter must keep the records that others "
				   "refer to, for example: jq -c 'select(.type != \"range\" or "
				   "CONDITION)'",
				   key, id);
	writer_pass(offsets->out, record);
	return 0;
}

static const char *name_elsewhere(struct offsets *offsets, struct counted_image *counted,
				  uint64_t offset)
{
	const struct symbol *symbol = symbol_table_find(
		symbols_by_offset(space_symbols(offsets->space), counted->name.path), offset);

	if (!symbol && (counted->name.kind == IMAGE_KERNEL || counted->name.kind == IMAGE_MODULE))
		symbol = space_kernel_symbol_at(offsets->space, &counted->name, offset);
	if (!symbol)
		library_note_nameless(offsets->library, counted->image);
	return symbol ? symbol->name : NULL;
}

static inline const char *name_at(struct offsets *offsets, struct counted_image *counted,
				  uint64_t offset)
{
	const struct symbol *symbol = NULL;
	uint64_t in_file = offset;

	if (UNLIKELY(!counted->has_symbols))
		counted->symbols = library_symbols(offsets->library, counted->image);
	counted->has_symbols = true;
	if (LIKELY(!counted->name.anchor) ||
	    (counted->anchored &&
	     image_offset(counted->image, counted->anchor_vaddr + offset, &in_file)))
		symbol = symbol_table_find_near(counted->symbols, in_file, &counted->hint);
	return symbol ? symbol->name : name_elsewhere(offsets, counted, offset);
}

static inline bool vaddr_at(struct offsets *offsets, const struct counted_image *counted,
			    uint64_t offset, uint64_t *vaddr)
{
	if (UNLIKELY(counted->anchored)) {
		*vaddr = counted->anchor_vaddr + offset;
		return true;
	}
	return segments_vaddr(counted->segments.items, counted->segments.count, offset, vaddr) ||
	       symbols_recorded_vaddr(space_symbols(offsets->space), counted->name.path, offset,
				      vaddr);
}

static void respell(struct spelling *spelling, const char *text)
{
	if (!spelling->json)
		spelling->json = writer_new(-1);
	spelling->text = text;
	spelling->json->at = spelling->json->start;
	spelling->json->first = true;
	write_text(spelling->json, NULL, text);
}

static inline void write_spelled(struct writer *out, const char *key, struct spelling *spelling,
				 const char *text)
{
	if (!text)
		return;
	if (spelling->text != text)
		respell(spelling, text);
	writer_key(out, key);
	writer_raw(out, spelling->json->start,
		   (size_t)(spelling->json->at - spelling->json->start));
}

/* Always inlined, so that the keys are constants. */
__attribute__((always_inline)) static inline void
write_place(struct offsets *offsets, const struct record *record, struct place_keys keys,
	    struct counted_image *counted, uint64_t offset)
{
	uint64_t vaddr;

	if (keys.path && !field_find(record, keys.path))
		write_spelled(offsets->out, keys.path, &counted->path, counted->name.path);
	if (!field_find(record, keys.vaddr) && vaddr_at(offsets, counted, offset, &vaddr))
		write_address(offsets->out, keys.vaddr, vaddr);
	if (keys.symbol && !field_find(record, keys.symbol))
		write_spelled(offsets->out, keys.symbol, &counted->symbol,
			      name_at(offsets, counted, offset));
}

#define OWN_KEYS ((struct place_keys){"path", "vaddr", "symbol"})

int offsets_range(struct offsets *offsets, const struct record *record, struct error *error)
{
	struct counted_image *counted = image_in(offsets, record, "image");
	const uint64_t start = field_address(record, "start");
	const uint64_t last = offsets->lines ? field_address(record, "last") : start;

	if (!counted)
		return pass_orphan(offsets, record, "image", error);
	if (record_check(record, error))
		return -1;
	describe(offsets, counted, start, last);
	writer_amend(offsets->out, record, NULL);
	write_place(offsets, record, OWN_KEYS, counted, start);
	writer_end(offsets->out);
	return 0;
}

int offsets_branch(struct offsets *offsets, const struct record *record, struct error *error)
{
	struct counted_image *counted = image_in(offsets, record, "image"), *target = NULL;
	const uint64_t from = field_address(record, "from");
	uint64_t to = 0;

	if (!counted)
		return pass_orphan(offsets, record, "image", error);
	if (field_find(record, "to_image")) {
		to = field_address(record, "to");
		if (!(target = image_in(offsets, record, "to_image")))
			return pass_orphan(offsets, record, "to_image", error);
	}
	if (record_check(record, error))
		return -1;
	describe(offsets, counted, from, from);
	if (target)
		describe(offsets, target, to, to);
	writer_amend(offsets->out, record, NULL);
	write_place(offsets, record, OWN_KEYS, counted, from);
	if (target && target != counted && !field_find(record, "to_path"))
		write_spelled(offsets->out, "to_path", &target->path, target->name.path);
	if (target)
		write_place(offsets, record, (struct place_keys){NULL, "to_vaddr", "to_symbol"},
			    target, to);
	writer_end(offsets->out);
	return 0;
}

/* A stack or call record: a function, if it is known, and the place that it was called from. */
static int resolve_function(struct offsets *offsets, const struct record *record,
			    struct counted_image *counted, struct counted_image *caller,
			    struct error *error)
{
	const uint64_t offset = counted ? field_address(record, "offset") : 0;
	const uint64_t site = caller ? field_address(record, "site") : 0;

	if (!counted && field_find(record, "image"))
		return pass_orphan(offsets, record, "image", error);
	if (record_check(record, error))
		return -1;
	if (counted)
		describe(offsets, counted, offset, offset);
	if (caller)
		describe(offsets, caller, site, site);
	writer_amend(offsets->out, record, NULL);
	if (counted)
		write_place(offsets, record, OWN_KEYS, counted, offset);
	if (caller)
		write_place(offsets, record, (struct place_keys){.vaddr = "site_vaddr"}, caller,
			    site);
	writer_end(offsets->out);
	return 0;
}

static struct counted_image *optional_image(struct offsets *offsets, const struct record *record)
{
	return field_find(record, "image") ? image_in(offsets, record, "image") : NULL;
}

int offsets_stack(struct offsets *offsets, const struct record *record, struct error *error)
{
	const uint32_t id = field_id(record, "id"), parent_id = field_id_or_none(record, "parent");
	const struct numbered *parent = table_find(&offsets->stacks, &parent_id);
	struct counted_image *caller = parent && field_find(record, "site") ? parent->image : NULL;
	struct numbered *own = table_add(&offsets->stacks, &id, NULL);

	own->image = optional_image(offsets, record);
	return resolve_function(offsets, record, own->image, caller, error);
}

int offsets_call(struct offsets *offsets, const struct record *record, struct error *error)
{
	return resolve_function(offsets, record, optional_image(offsets, record), NULL, error);
}
