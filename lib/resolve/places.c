#include "resolve/places.h"

#include "record/counted.h"

/* Valid until the next. */
static struct spelling spell(struct places *places, const char *text)
{
	struct writer *json = symbol_cache_scratch(places->sources->cache);

	write_text(json, NULL, text);
	return (struct spelling){json->start, (size_t)(json->at - json->start)};
}

static struct spelling spell_to_keep(struct places *places, const char *text)
{
	struct spelling spelling = spell(places, text);

	spelling.json = arena_text(&places->texts, spelling.json, spelling.length);
	return spelling;
}

static void take_segments_from_file(struct places *places)
{
	size_t count;
	const struct segment *segments = image_segments(places->image, &count);

	for (size_t i = 0; i < count && !places->name->anchor; i++)
		VEC_PUSH(&places->segments, segments[i]);
}

/* `file` is one whose offsets the records hold, so an anchored image never gets one. */
static void write_image(const struct places *places, const struct record *record,
			bool adds_segments)
{
	struct writer *out = places->sources->out;
	const char *file = image_name(places->image)->file;
	const char *replaced[3] = {0};
	size_t count = 0;

	if (!image_elf(places->image) || places->name->anchor ||
	    (places->name->file && strcmp(file, places->name->file) == 0))
		file = NULL;
	if (file)
		replaced[count++] = "file";
	if (adds_segments)
		replaced[count++] = "segments";
	writer_amend(out, record, replaced);
	write_text(out, "file", file);
	if (adds_segments)
		segments_write(out, &places->segments);
	writer_end(out);
}

static void open_lines(struct places *places)
{
	static const struct lines_debug decoded_without = {.instruction_size = 4,
							   .problem = "its ELF file was not found"};

	places->has_lines = true;
	if (places->excluded)
		return;
	if (places->name->anchor) {
		lines_debug_write(&decoded_without, places->id, places->sources->out);
		return;
	}
	places->dwarf = symbol_cache_dwarf(places->sources->cache, places->image);
	places->llvm_maps = symbol_cache_llvm_maps(places->sources->cache, places->image);
}

static void lay_out(struct places *places, const struct record *record)
{
	const bool has_segments = places->segments.count;

	if (!has_segments)
		take_segments_from_file(places);
	VEC_EACH (segment, &places->segments)
		if (segment->exec && !places->code.size)
			places->code = *segment;
	write_image(places, record, !has_segments && places->segments.count);
}

struct image_name places_read_name(const struct record *image)
{
	return (struct image_name){field_text(image, "path"), field_build_id(image, "build_id"),
				   field_text_or(image, "file", NULL),
				   image_kind_named(field_text_or(image, "kind", NULL)),
				   field_text_or(image, "anchor", NULL)};
}

struct places *places_new(const struct place_sources *sources, const struct record *image,
			  struct error *error)
{
	const struct image_name name = places_read_name(image);
	struct places *places = must_malloc(sizeof *places);

	*places = (struct places){sources, field_id(image, "id"),
				  images_intern(symbol_cache_images(sources->cache), &name),
				  .excluded = field_flag(image, "excluded")};
	segments_read(image, &places->segments);
	if (record_check(image, error)) {
		places_free(places);
		return NULL;
	}
	places->name = image_recorded_name(places->image);
	places->path = spell_to_keep(places, name.path);
	lay_out(places, image);
	if (sources->lines == ALL_LINES)
		open_lines(places);
	if (places->dwarf)
		debug_info_describe(places->dwarf, ALL_LINES, 0, 0, places->id, sources->out);
	return places;
}

void places_free(struct places *places)
{
	if (!places)
		return;
	VEC_FREE(&places->segments);
	free(places->names);
	arena_free(&places->texts);
	free(places);
}

void places_describe(struct places *places, uint64_t start, uint64_t last)
{
	if (places->sources->lines == NO_LINES)
		return;
	if (!places->has_lines)
		open_lines(places);
	if (!places->dwarf)
		return;
	code_records_want(places->sources->code, places->image, places->name, start, false);
	code_records_want(places->sources->code, places->image, places->name, last, false);
	code_records_write(places->sources->code, places->sources->out);
	debug_info_describe(places->dwarf, places->sources->lines, start, last, places->id,
			    places->sources->out);
	llvm_maps_describe(places->llvm_maps, start, last, places->id, places->sources->out);
}

bool places_find_vaddr(const struct places *places, uint64_t offset, uint64_t *vaddr)
{
	return segments_vaddr(places->segments.items, places->segments.count, offset, vaddr) ||
	       symbols_recorded_vaddr(maps_symbols(places->sources->maps), places->name->path,
				      offset, vaddr);
}

static void open_symbols(struct places *places)
{
	places->has_symbols = true;
	if (places->name->anchor)
		return;
	places->symbols = symbol_cache_symbols(places->sources->cache, places->image);
	if (places->symbols)
		places->names =
			must_calloc(symbol_table_count(places->symbols), sizeof *places->names);
}

static bool is_linked(const struct places *places)
{
	return places->name->kind == IMAGE_KERNEL || places->name->kind == IMAGE_MODULE;
}

static const struct symbol_table *recorded_symbols(const struct places *places)
{
	return symbols_by_offset(maps_symbols(places->sources->maps), places->name->path);
}

static struct spelling name_from_stream(struct places *places, uint64_t offset, bool is_target)
{
	const struct symbol *symbol = symbol_table_find(recorded_symbols(places), offset);

	if (!symbol && is_linked(places))
		symbol = maps_kernel_symbol_at(places->sources->maps, places->image, offset);
	if (symbol)
		return spell(places, symbol->name);
	if (!is_target)
		symbol_cache_note_nameless(places->sources->cache, places->image);
	return (struct spelling){0};
}

static struct spelling name_of(struct places *places, const struct symbol *symbol)
{
	struct spelling *name = &places->names[symbol_table_position(places->symbols, symbol)];

	if (!name->json)
		*name = spell_to_keep(places, symbol->name);
	return *name;
}

struct spelling places_find_symbol(struct places *places, uint64_t offset, bool is_target)
{
	const struct symbol *symbol;
	struct spelling name = {0};
	struct symbol_run run = {0};

	if (!places->has_symbols)
		open_symbols(places);
	symbol = symbol_table_find_run(places->symbols, offset, &run);
	if (symbol)
		name = name_of(places, symbol);
	else if (!places->symbols || is_linked(places) || recorded_symbols(places))
		return name_from_stream(places, offset, is_target);
	if (!is_target) {
		places->run = run;
		places->run_name = name;
	}
	return name;
}
