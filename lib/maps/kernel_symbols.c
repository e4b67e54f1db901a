/* Names for the kernel's code where its files have none: from the recording, from kallsyms, and
 * for the entries of a module's PLT. */
#include "maps/kernel_load.h"

/* A symbol without a size runs to the next one, but never into another map. */
static const struct symbol *find_in_map(const struct symbol_table *table, uint64_t address,
					uint64_t map_start)
{
	const struct symbol *symbol = symbol_table_find(table, address);

	return symbol && symbol->start >= map_start ? symbol : NULL;
}

static const struct symbol *listed_symbol(struct kernel *kernel, struct image *image,
					  uint64_t address, uint64_t map_start)
{
	static const struct image_name unmapped = {KERNEL_PATH, .kind = IMAGE_KERNEL};
	const struct image_name *name = image ? image_name(image) : &unmapped;
	const uint64_t floor = name->kind == IMAGE_KERNEL ? 0 : map_start;
	const struct symbol *symbol =
		find_in_map(symbols_by_address(kernel->symbols, name->path), address, floor);
	uint64_t shift;

	if (!symbol && name->kind != IMAGE_KERNEL)
		symbol = find_in_map(symbols_by_address(kernel->symbols, KERNEL_PATH), address,
				     floor);
	if (symbol)
		return symbol;
	shift = kernel_kallsyms_shift(kernel);
	if (name->kind == IMAGE_KERNEL)
		return symbol_table_find(kernel_kallsyms(kernel), address + shift);
	return shift ? NULL : find_in_map(kernel_kallsyms(kernel), address, floor);
}

/* By the name that the module imports, if it has its file: a function may have several. */
static const char *target_name(struct kernel *kernel, struct kernel_load *load, uint64_t target)
{
	const struct symbol *symbol = listed_symbol(kernel, NULL, target, 0);

	if (load->module.segments)
		VEC_EACH (entry, &load_link(kernel, load)->plt)
			if (entry->target == target)
				return entry->name;
	return symbol && symbol->start == target + kernel_kallsyms_shift(kernel) ? symbol->name
										 : NULL;
}

/* What the PLT entry that starts at an address calls, or NULL if none starts there. */
static const char *plt_entry_name(struct kernel *kernel, struct kernel_load *load, uint64_t start)
{
	struct span span = load->map;
	const struct code code = load_code(kernel, load, start, &span);
	uint64_t target;

	if (!code.bytes || span.last - start < MODULE_PLT_ENTRY_SIZE - 1 ||
	    !module_plt_target(code.bytes + (start - span.first), start, &target))
		return NULL;
	if (code.bytes == load->linked.plt_code.bytes)
		target =
			load->linked.plt.items[(start - span.first) / MODULE_PLT_ENTRY_SIZE].target;
	return target_name(kernel, load, target);
}

static const struct symbol *plt_symbol(struct kernel *kernel, struct kernel_load *load,
				       uint64_t address)
{
	const struct symbol *known = symbol_table_find(load->stubs, address);

	if (known || address < load->map.first || address > load->map.last)
		return known;
	for (uint64_t start = address & ~UINT64_C(3);
	     start >= load->map.first && address - start < MODULE_PLT_ENTRY_SIZE; start -= 4) {
		const char *callee = plt_entry_name(kernel, load, start);
		char *name = callee ? must_asprintf("%s@plt", callee) : NULL;

		if (!name)
			continue;
		load->stubs = load->stubs ? load->stubs : symbol_table_new();
		symbol_table_add(load->stubs,
				 (struct symbol){start, MODULE_PLT_ENTRY_SIZE,
						 names_share(&kernel->names, name), .stub = true});
		free(name);
		return symbol_table_find(symbol_table_sort(load->stubs), address);
	}
	return NULL;
}

/* kallsyms takes a module's PLT for the end of its last function. */
static const struct symbol *symbol_in(struct kernel *kernel, struct kernel_load *load,
				      struct image *listed, uint64_t address)
{
	const struct symbol *stub = load_is_module(load) ? plt_symbol(kernel, load, address) : NULL;

	return stub ? stub : listed_symbol(kernel, listed, address, load->map.first);
}

const struct symbol *kernel_symbol(struct kernel *kernel, struct image *image, uint64_t address,
				   uint64_t map_start)
{
	if (image && image_name(image)->kind == IMAGE_MODULE)
		TABLE_EACH (struct kernel_load, load, &kernel->loads)
			if (load->key.image == image && load->map.first == map_start)
				return symbol_in(kernel, load, image, address);
	return listed_symbol(kernel, image, address, map_start);
}

/* A partial profile has no maps, but its anchor is in kallsyms. */
static const struct symbol *symbol_from_anchor(struct kernel *kernel, struct image *image,
					       uint64_t offset)
{
	const char *anchor = image_recorded_name(image)->anchor;
	const struct symbol_table *list = symbols_kallsyms(kernel->symbols, image);

	if (kernel->anchored != image)
		kernel->anchor = anchor ? symbol_table_named(list, anchor) : NULL;
	kernel->anchored = image;
	return kernel->anchor ? symbol_table_find(list, kernel->anchor->start + offset) : NULL;
}

/* The same load with the file of `image`, which only the decoder may have been told of. */
static struct kernel_load *load_with(struct kernel *kernel, const struct kernel_load *load,
				     struct image *image)
{
	const struct kernel_load twin = {{image, load->key.base}, load->anchor, .map = load->map};
	struct kernel_load *known = table_add(&kernel->decoded, &twin.key, NULL);

	if (!known->placed)
		*known = twin;
	load_locate(kernel, known);
	return known;
}

const struct symbol *kernel_symbol_at(struct kernel *kernel, struct image *image, uint64_t offset)
{
	const struct image_name *name = image_recorded_name(image);

	TABLE_EACH (struct kernel_load, load, &kernel->loads) {
		struct image *loaded = load->key.image;
		struct kernel_load *decoded;
		uint64_t address;

		if (strcmp(image_name(loaded)->path, name->path) != 0)
			continue;
		/* Offsets count from the base if the decoder had no ELF file. */
		if (name->anchor || !name->file || !image_binary(image))
			return symbol_in(kernel, load, loaded, load->key.base + offset);
		decoded = load_with(kernel, load, image);
		address = load_address(decoded, offset);
		if (address == MODULE_UNPLACED)
			return NULL;
		return symbol_in(kernel, image_core(loaded) ? load : decoded, loaded, address);
	}
	return name->kind == IMAGE_KERNEL ? symbol_from_anchor(kernel, image, offset) : NULL;
}
