#include "resolve/code_records.h"

#include "image/function_bounds.h"
#include "resolve/disassemble.h"

struct wanted_function {
	struct {
		struct image *image;
		uint64_t start;
		uint64_t disassembled;
	} key;
	const struct image_name *name;
	uint64_t size;
};

struct code_records {
	struct symbol_cache *cache;
	struct function_finder finder;
	struct disassembler *disassembler; /* or NULL */
	struct table wanted;
	size_t written;
	struct wanted_function latest; /* records come in order of offset */
};

struct code_records *code_records_new(struct symbol_cache *cache, struct symbols *symbols,
				      bool disassembles)
{
	struct code_records records = {.cache = cache,
				       .finder = function_finder_for_binaries(symbols),
				       .disassembler =
					       disassembles ? disassembler_new(cache) : NULL,
				       .wanted = TABLE_OF(struct wanted_function)};

	return must_memdup(&records, sizeof records);
}

void code_records_free(struct code_records *records)
{
	if (!records)
		return;
	records->finder.close(records->finder.self);
	disassembler_free(records->disassembler);
	table_free(&records->wanted);
	free(records);
}

static const struct symbol *symbol_at(struct code_records *records, struct image *image,
				      uint64_t offset)
{
	return symbol_table_find(symbol_cache_symbols(records->cache, image), offset);
}

void code_records_want(struct code_records *records, struct image *image,
		       const struct image_name *name, uint64_t offset, bool is_caller)
{
	struct wanted_function *latest = &records->latest;
	bool disassembled = records->disassembler && !is_caller;
	struct function_bounds bounds;

	if (latest->key.image == image && offset - latest->key.start < latest->size &&
	    latest->key.disassembled >= disassembled)
		return;
	if (name->anchor || !image_elf(image) ||
	    !records->finder.function(records->finder.self, image, offset, &bounds))
		return;
	*latest = (struct wanted_function){{image, bounds.start, disassembled}, name, bounds.size};
	if (disassembled || !symbol_at(records, image, offset))
		*(struct wanted_function *)table_add(&records->wanted, &latest->key, NULL) =
			*latest;
}

void code_records_write(struct code_records *records, struct writer *writer)
{
	for (; records->written < records->wanted.count; records->written++) {
		const struct wanted_function *wanted = table_at(&records->wanted, records->written);
		struct image *image = wanted->key.image;
		const struct symbol *symbol = symbol_at(records, image, wanted->key.start);
		struct function_code function = {.key = wanted->key.start,
						 .size = wanted->size,
						 .symbol = symbol ? symbol->name : NULL};

		if (!image_vaddr(image, function.key, &function.vaddr))
			continue;
		if (wanted->key.disassembled)
			disassemble(records->disassembler, image, &function);
		function_code_write(&function, wanted->name->path, wanted->name->build_id, writer);
		VEC_FREE(&function.instructions);
	}
}
