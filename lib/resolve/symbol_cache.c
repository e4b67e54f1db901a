#include "resolve/symbol_cache.h"

#include "base/number.h"
#include "image/symbol/symbols.h"

#include <inttypes.h>

enum { MISSING_TOLD = 3 };

struct holding {
	struct image *key;
	struct debug_info *dwarf;
	uint64_t nameless;
};

struct library {
	struct images *images;
	struct symbols *symbols; /* is given no symbol records, which belong to a stream */
	struct table holdings;
	struct writer *scratch;
};

struct library *library_new(const struct image_options *options)
{
	struct library *library = must_calloc(1, sizeof *library);

	library->images = images_new(options);
	library->symbols = symbols_new(library->images);
	library->holdings = TABLE_OF(struct holding);
	library->scratch = writer_new(-1);
	return library;
}

void library_free(struct library *library)
{
	if (!library)
		return;
	TABLE_EACH (struct holding, holding, &library->holdings)
		debug_info_free(holding->dwarf);
	table_free(&library->holdings);
	symbols_free(library->symbols);
	images_free(library->images);
	writer_free(library->scratch);
	free(library);
}

struct images *library_images(struct library *library)
{
	return library->images;
}

void library_restart(struct library *library)
{
	TABLE_EACH (struct holding, holding, &library->holdings)
		if (holding->dwarf)
			debug_info_restart(holding->dwarf);
}

const struct symbol_table *library_symbols(struct library *library, struct image *image)
{
	return symbols_of(library->symbols, image);
}

static struct holding *holding_of(struct library *library, struct image *image)
{
	return table_add(&library->holdings, (const void *)&image, NULL);
}

struct debug_info *library_dwarf(struct library *library, struct image *image)
{
	struct holding *holding = holding_of(library, image);

	if (!holding->dwarf)
		holding->dwarf = debug_info_open(image, library_symbols(library, image));
	return holding->dwarf;
}

struct writer *library_scratch(struct library *library)
{
	library->scratch->at = library->scratch->start;
	library->scratch->first = true;
	return library->scratch;
}

void library_note_nameless(struct library *library, struct image *image)
{
	if (image_problem(image))
		holding_of(library, image)->nameless++;
}

static int most_missed_first(const void *a, const void *b)
{
	const struct holding *one = a, *other = b;

	return one->nameless != other->nameless
		       ? COMPARE(other->nameless, one->nameless)
		       : COMPARE(image_index(one->key), image_index(other->key));
}

static void describe_missing(const struct holding *holding, struct buffer *text)
{
	const struct image_name *name = image_name(holding->key);

	buffer_append_text(text, "\n  ");
	buffer_append_printable(text, name->path);
	if (name->build_id)
		buffer_printf(text, " (build id %s)", name->build_id);
	buffer_printf(text, ": %s, %" PRIu64 " %s: ",
		      image_open(holding->key) == IMAGE_WRONG_BUILD_ID ? "build id differs"
								       : "binary not found",
		      holding->nameless, holding->nameless == 1 ? "address" : "addresses");
	buffer_append_printable(text, image_problem(holding->key));
	if (name->kind == IMAGE_KERNEL)
		buffer_append_text(text, "; for names alone, --kallsyms FILE will do");
}

void library_remark_missing(struct library *library)
{
	struct buffer text = {0};
	size_t missing = 0;

	table_sort(&library->holdings, most_missed_first);
	TABLE_EACH (const struct holding, holding, &library->holdings)
		if (holding->nameless && missing++ < MISSING_TOLD)
			describe_missing(holding, &text);
	if (missing > MISSING_TOLD)
		buffer_printf(&text, "\n  and %zu more", missing - MISSING_TOLD);
	if (missing)
		remark("some addresses have no name; give --symfs DIR with these files:%s",
		       buffer_text(&text));
	buffer_free(&text);
}
