#include "maps/kernel_load.h"

#include "base/text.h"

struct kernel_load *kernel_main_load(const struct kernel *kernel)
{
	TABLE_EACH (struct kernel_load, load, &kernel->loads)
		if (!load_is_module(load))
			return load;
	return NULL;
}

const struct symbol_table *kernel_kallsyms(struct kernel *kernel)
{
	const struct kernel_load *load = kernel_main_load(kernel);

	return symbols_kallsyms(kernel->symbols, load ? load->key.image : NULL);
}

uint64_t kernel_kallsyms_shift(struct kernel *kernel)
{
	const struct kernel_load *load = kernel->knows_shift ? NULL : kernel_main_load(kernel);
	const struct symbol *anchor =
		load && load->anchor ? symbol_table_named(kernel_kallsyms(kernel), load->anchor)
				     : NULL;

	if (anchor)
		kernel->shift = anchor->start - load->key.base;
	kernel->knows_shift = true;
	return kernel->shift;
}

const struct symbol_table *load_recorded_symbols(struct kernel *kernel,
						 const struct kernel_load *load)
{
	return symbols_by_address(kernel->symbols, image_name(load->key.image)->path);
}

/* The link-time address of a map's start, going by the map alone. perf ends its path with the
 * symbol that is there. */
static uint64_t linked_start(const struct kernel_load *load)
{
	struct image *image = load->key.image;
	const char *path = image_name(image)->path;
	const char *symbol = text_starts_with(path, KERNEL_PATH) ? path + strlen(KERNEL_PATH) : "";
	uint64_t vaddr, offset;

	if (!*symbol && (!load->key.base || image_offset(image, load->map.first, &offset)))
		return load->map.first;
	if (!*symbol && image_vaddr(image, load->map.first - load->key.base, &vaddr))
		return vaddr;
	return symbols_anchor(image, *symbol ? symbol : "_text", &vaddr) ? vaddr : load->map.first;
}

static uint64_t vmlinux_slide(struct kernel *kernel, const struct kernel_load *load)
{
	const struct symbol *start;
	uint64_t vaddr;

	if (load->anchor)
		return symbols_anchor(load->key.image, load->anchor, &vaddr)
			       ? load->key.base - vaddr
			       : 0;
	start = symbol_table_named(load_recorded_symbols(kernel, load), "_stext");
	start = start ? start : symbol_table_named(kernel_kallsyms(kernel), "_stext");
	if (start && symbols_anchor(load->key.image, "_stext", &vaddr))
		return start->start - vaddr;
	return load->map.first ? load->map.first - linked_start(load) : 0;
}

static uint64_t *segment_address(const struct kernel_load *load, const struct segment *segment)
{
	return &load->module.segments[segment - image_binary(load->key.image)->segments.items];
}

static const struct segment *segment_at(const struct kernel_load *load, uint64_t offset)
{
	VEC_EACH (segment, &image_binary(load->key.image)->segments)
		if (offset - segment->offset < segment->size)
			return segment;
	return NULL;
}

/* Each function that a list has inside the module's map tells where its section went. */
static void place_by_symbols(struct kernel *kernel, struct kernel_load *load,
			     const struct symbol_table *list)
{
	const struct symbol_table *own = symbols_of(kernel->symbols, load->key.image);
	VEC(uint64_t) addresses = {0}; /* by the number of a name, less one */
	struct names names = {0};

	for (size_t i = 0; i < symbol_table_count(list); i++) {
		const struct symbol *seen = symbol_table_at(list, i);
		uint32_t name;

		if (seen->start < load->map.first || seen->start > load->map.last)
			continue;
		name = names_intern(&names, seen->name);
		if (!addresses.items || name > addresses.count)
			VEC_PUSH(&addresses, seen->start);
		else if (addresses.items[name - 1] != seen->start)
			addresses.items[name - 1] = MODULE_UNPLACED;
	}
	for (size_t i = 0; addresses.count && i < symbol_table_count(own); i++) {
		const struct symbol *twin = symbol_table_at(own, i);
		const uint32_t name = names_find(&names, twin->name);
		const struct segment *segment = name ? segment_at(load, twin->start) : NULL;

		if (segment && addresses.items[name - 1] != MODULE_UNPLACED &&
		    *segment_address(load, segment) == MODULE_UNPLACED)
			*segment_address(load, segment) =
				addresses.items[name - 1] - (twin->start - segment->offset);
	}
	names_free(&names);
	VEC_FREE(&addresses);
}

static void place_module(struct kernel *kernel, struct kernel_load *load, const struct binary *file)
{
	load->module = module_unplaced(file, load->map.first);
	if (load->anchor)
		load->module.text = load->key.base;
	place_by_symbols(kernel, load, load_recorded_symbols(kernel, load));
	if (!kernel_kallsyms_shift(kernel)) {
		place_by_symbols(kernel, load, symbols_by_address(kernel->symbols, KERNEL_PATH));
		place_by_symbols(kernel, load, kernel_kallsyms(kernel));
	}
	module_place(file, &load->module);
}

void load_locate(struct kernel *kernel, struct kernel_load *load)
{
	const struct binary *file = image_binary(load->key.image);

	if (load->placed)
		return;
	load->placed = true;
	if (file && file->type == ET_REL)
		place_module(kernel, load, file);
	else
		load->slide = file && !load_is_module(load) ? vmlinux_slide(kernel, load)
							    : load->key.base;
}

uint64_t load_segment_address(const struct kernel_load *load, const struct segment *segment)
{
	return load->module.segments ? *segment_address(load, segment)
				     : segment->vaddr + load->slide;
}

uint64_t load_address(const struct kernel_load *load, uint64_t offset)
{
	const struct binary *file = image_binary(load->key.image);
	const struct segment *segment = file ? segment_at(load, offset) : NULL;
	const uint64_t start = segment ? load_segment_address(load, segment) : MODULE_UNPLACED;

	if (file && offset >= file->size && load_is_module(load))
		return load->map.first + (offset - file->size);
	return start == MODULE_UNPLACED ? start : start + (offset - segment->offset);
}

void load_free(struct kernel_load *load)
{
	free(load->module.segments);
	linked_module_free(&load->linked);
	symbol_table_free(load->stubs);
}
