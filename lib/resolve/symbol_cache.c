#include "resolve/symbol_cache.h"

#include "base/number.h"
#include "image/symbol/symbols.h"

#include <inttypes.h>

enum { MISSING_TOLD = 3 };

struct cache_entry {
	struct image *key;
	struct debug_info *dwarf;
	struct llvm_maps *llvm_maps;
	uint64_t nameless;
};

struct symbol_cache {
	struct images *images;
	struct symbols *symbols; /* is given no symbol records, which belong to a stream */
	struct table entries;
	struct writer *scratch;
};

struct symbol_cache *symbol_cache_new(const struct image_options *options)
{
	struct symbol_cache *cache = must_calloc(1, sizeof *cache);

	cache->images = images_new(options);
	cache->symbols = symbols_new(cache->images);
	cache->entries = TABLE_OF(struct cache_entry);
	cache->scratch = writer_new(-1);
	return cache;
}

static void free_entry(struct cache_entry *entry)
{
	llvm_maps_free(entry->llvm_maps);
	debug_info_free(entry->dwarf);
}

void symbol_cache_release_unused(void *self)
{
	struct symbol_cache *cache = self;
	struct table kept = TABLE_OF(struct cache_entry);

	TABLE_EACH (struct cache_entry, entry, &cache->entries) {
		if (image_is_unused(entry->key))
			free_entry(entry);
		else
			*(struct cache_entry *)table_add(&kept, (const void *)&entry->key, NULL) =
				*entry;
	}
	table_free(&cache->entries);
	cache->entries = kept;
	symbols_release_unused(cache->symbols);
}

void symbol_cache_free(struct symbol_cache *cache)
{
	if (!cache)
		return;
	TABLE_EACH (struct cache_entry, entry, &cache->entries)
		free_entry(entry);
	table_free(&cache->entries);
	symbols_free(cache->symbols);
	images_free(cache->images);
	writer_free(cache->scratch);
	free(cache);
}

struct images *symbol_cache_images(struct symbol_cache *cache)
{
	return cache->images;
}

void symbol_cache_restart(struct symbol_cache *cache)
{
	TABLE_EACH (struct cache_entry, entry, &cache->entries) {
		if (entry->dwarf)
			debug_info_restart(entry->dwarf);
		if (entry->llvm_maps)
			llvm_maps_restart(entry->llvm_maps);
	}
}

const struct symbol_table *symbol_cache_symbols(struct symbol_cache *cache, struct image *image)
{
	return symbols_of(cache->symbols, image);
}

static struct cache_entry *entry_of(struct symbol_cache *cache, struct image *image)
{
	return table_add(&cache->entries, (const void *)&image, NULL);
}

struct debug_info *symbol_cache_dwarf(struct symbol_cache *cache, struct image *image)
{
	struct cache_entry *entry = entry_of(cache, image);

	if (!entry->dwarf)
		entry->dwarf = debug_info_open(image, symbol_cache_symbols(cache, image));
	return entry->dwarf;
}

struct llvm_maps *symbol_cache_llvm_maps(struct symbol_cache *cache, struct image *image)
{
	struct debug_info *dwarf = symbol_cache_dwarf(cache, image);
	struct cache_entry *entry = entry_of(cache, image);

	if (!entry->llvm_maps)
		entry->llvm_maps = llvm_maps_open(image, symbol_cache_symbols(cache, image), dwarf);
	return entry->llvm_maps;
}

struct writer *symbol_cache_scratch(struct symbol_cache *cache)
{
	cache->scratch->at = cache->scratch->start;
	cache->scratch->first = true;
	return cache->scratch;
}

void symbol_cache_note_nameless(struct symbol_cache *cache, struct image *image)
{
	if (image_problem(image))
		entry_of(cache, image)->nameless++;
}

static int most_missed_first(const void *a, const void *b)
{
	const struct cache_entry *one = a, *other = b;

	return one->nameless != other->nameless
		       ? COMPARE(other->nameless, one->nameless)
		       : COMPARE(image_index(one->key), image_index(other->key));
}

static void describe_missing(const struct cache_entry *entry, bool has_kallsyms,
			     struct buffer *text)
{
	const struct image_name *name = image_name(entry->key);

	buffer_append_text(text, "\n  ");
	buffer_append_printable(text, name->path);
	if (name->build_id)
		buffer_printf(text, " (build id %s)", name->build_id);
	buffer_printf(text, ": %s, %" PRIu64 " %s: ",
		      image_open(entry->key) == IMAGE_WRONG_BUILD_ID ? "build id differs"
								     : "binary not found",
		      entry->nameless, entry->nameless == 1 ? "address" : "addresses");
	buffer_append_printable(text, image_problem(entry->key));
	if (name->kind == IMAGE_KERNEL && !has_kallsyms)
		buffer_append_text(text, "; for names alone, --kallsyms FILE will do");
}

void symbol_cache_remark_missing(struct symbol_cache *cache, bool has_kallsyms)
{
	struct buffer text = {0};
	size_t missing = 0;

	table_sort(&cache->entries, most_missed_first);
	TABLE_EACH (const struct cache_entry, entry, &cache->entries)
		if (entry->nameless && missing++ < MISSING_TOLD)
			describe_missing(entry, has_kallsyms, &text);
	if (missing > MISSING_TOLD)
		buffer_printf(&text, "\n  and %zu more", missing - MISSING_TOLD);
	if (missing)
		remark("some addresses have no name, for want of these files:%s",
		       buffer_text(&text));
	buffer_free(&text);
}
