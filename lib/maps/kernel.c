#include "maps/kernel.h"

#include "base/text.h"
#include "image/module.h"
#include "image/symbol/elf.h"

/* How far into its map a module's .text may lie. */
enum { MODULE_PRELUDE_LIMIT = 1 << 20 };

struct load {
	struct {
		struct image *image;
		uint64_t base;
	} key;
	const char *anchor;
	uint64_t map_start;

	bool placed;
	uint64_t slide; /* run-time address less link-time address; or less offset, with no ELF */
	uint8_t *relocated;
};

/* The order is that of trust: a name is taken from the first source that has it. */
enum exporter { BY_VMLINUX = 1, BY_MODULE, BY_NAME_LIST };

struct exported {
	uint32_t key; /* the name's number */
	enum exporter exporter;
	bool ambiguous;
	uint64_t address;
};

void kernel_init(struct kernel *kernel, struct symbols *symbols)
{
	*kernel = (struct kernel){.symbols = symbols,
				  .loads = TABLE_OF(struct load),
				  .decoded = TABLE_OF(struct load),
				  .exports = TABLE_OF(struct exported)};
}

void kernel_free(struct kernel *kernel)
{
	TABLE_EACH (struct load, load, &kernel->loads)
		free(load->relocated);
	table_free(&kernel->loads);
	table_free(&kernel->decoded);
	table_free(&kernel->exports);
	names_free(&kernel->names);
}

void kernel_add(struct kernel *kernel, const struct load_site *site)
{
	const struct load wanted = {.key = {site->image, site->base}};
	struct load *load = table_add(&kernel->loads, &wanted.key, NULL);

	load->anchor = names_share(&kernel->names, site->anchor);
	load->map_start = site->map_start;
}

struct span kernel_nowhere(uint64_t map_start)
{
	return (struct span){map_start - sizeof(uint32_t), map_start - 1};
}

static bool is_module(const struct load *load)
{
	return image_name(load->key.image)->kind == IMAGE_MODULE;
}

static const struct load *main_load(const struct kernel *kernel)
{
	TABLE_EACH (const struct load, load, &kernel->loads)
		if (!is_module(load))
			return load;
	return NULL;
}

static const struct symbol_table *kallsyms(struct kernel *kernel)
{
	const struct load *load = main_load(kernel);

	return symbols_kallsyms(kernel->symbols, load ? load->key.image : NULL);
}

/* A kallsyms file may be from another boot, with the kernel elsewhere: how much higher. */
static uint64_t kallsyms_shift(struct kernel *kernel)
{
	const struct load *load = main_load(kernel);
	const struct symbol *anchor =
		load && load->anchor ? symbol_table_named(kallsyms(kernel), load->anchor) : NULL;

	return anchor ? anchor->start - load->key.base : 0;
}

static const struct symbol_table *recorded(struct kernel *kernel, const struct load *load)
{
	return symbols_by_address(kernel->symbols, image_name(load->key.image)->path);
}

/* The link-time address of a map's start, going by the map alone. perf ends its path with the
 * symbol that is there. */
static uint64_t linked_start(const struct load *load)
{
	struct image *image = load->key.image;
	const char *path = image_name(image)->path;
	const char *symbol = text_starts_with(path, KERNEL_PATH) ? path + strlen(KERNEL_PATH) : "";
	uint64_t vaddr, offset;

	if (!*symbol && (!load->key.base || image_offset(image, load->map_start, &offset)))
		return load->map_start;
	if (!*symbol && image_vaddr(image, load->map_start - load->key.base, &vaddr))
		return vaddr;
	return symbols_anchor(image, *symbol ? symbol : "_text", &vaddr) ? vaddr : load->map_start;
}

static uint64_t vmlinux_slide(struct kernel *kernel, const struct load *load)
{
	const struct symbol *start;
	uint64_t vaddr;

	if (load->anchor)
		return symbols_anchor(load->key.image, load->anchor, &vaddr)
			       ? load->key.base - vaddr
			       : 0;
	start = symbol_table_named(recorded(kernel, load), "_stext");
	start = start ? start : symbol_table_named(kallsyms(kernel), "_stext");
	if (start && symbols_anchor(load->key.image, "_stext", &vaddr))
		return start->start - vaddr;
	return load->map_start ? load->map_start - linked_start(load) : 0;
}

/* With no anchor, one of the module's functions that the recording names will serve as well. */
static uint64_t module_slide(struct kernel *kernel, const struct load *load)
{
	struct image *image = load->key.image;
	const struct symbol_table *own;
	uint64_t vaddr;

	if (load->anchor)
		return load->key.base;
	own = symbols_of(kernel->symbols, image);
	for (size_t i = 0; i < symbol_table_count(recorded(kernel, load)); i++) {
		const struct symbol *seen = symbol_table_at(recorded(kernel, load), i);
		const struct symbol *twin = symbol_table_named(own, seen->name);

		if (twin && image_vaddr(image, twin->start, &vaddr) &&
		    vaddr < image_binary(image)->resident_size &&
		    seen->start - vaddr - load->map_start < MODULE_PRELUDE_LIMIT)
			return seen->start - vaddr;
	}
	return load->map_start + image_binary(image)->text_position;
}

static void place(struct kernel *kernel, struct load *load)
{
	if (load->placed)
		return;
	load->placed = true;
	if (!image_binary(load->key.image))
		load->slide = load->key.base;
	else
		load->slide =
			is_module(load) ? module_slide(kernel, load) : vmlinux_slide(kernel, load);
}

static void export(struct kernel *kernel, const char *name, uint64_t address,
		   enum exporter exporter)
{
	uint32_t key = names_intern(&kernel->names, name);
	struct exported *exported = table_add(&kernel->exports, &key, NULL);

	if (!exported->exporter || exporter < exported->exporter)
		*exported = (struct exported){key, exporter, false, address};
	else if (exporter == exported->exporter && address != exported->address)
		exported->ambiguous = true;
}

static void export_globals(struct kernel *kernel, struct load *load)
{
	struct image *image = load->key.image;
	const struct binary *binary = image_binary(image);
	struct elf_symbols all;
	uint64_t vaddr;

	if (!binary)
		return;
	place(kernel, load);
	for (elf_symbols_open(&all, binary->elf, binary->elf, SHT_SYMTAB);
	     elf_symbols_next(&all);) {
		if (GELF_ST_BIND(all.symbol.st_info) == STB_LOCAL)
			continue;
		if (binary->type != ET_REL)
			export(kernel, all.name, all.place + load->slide, BY_VMLINUX);
		else if (image_vaddr(image, all.place, &vaddr) && vaddr < binary->resident_size)
			export(kernel, all.name, vaddr + load->slide, BY_MODULE);
	}
}

static void export_list(struct kernel *kernel, const struct symbol_table *list)
{
	for (size_t i = 0; i < symbol_table_count(list); i++)
		export(kernel, symbol_table_at(list, i)->name, symbol_table_at(list, i)->start,
		       BY_NAME_LIST);
}

static void gather_exports(struct kernel *kernel)
{
	if (!kernel->exporters && !kallsyms_shift(kernel))
		export_list(kernel, kallsyms(kernel));
	for (; kernel->exporters < kernel->loads.count; kernel->exporters++) {
		struct load *load = table_at(&kernel->loads, kernel->exporters);

		export_globals(kernel, load);
		export_list(kernel, recorded(kernel, load));
	}
}

struct importer {
	const struct kernel *kernel;
	uint64_t slide;
};

static bool locate_import(void *context, const char *name, uint64_t *vaddr)
{
	const struct importer *importer = context;
	uint32_t key = names_find(&importer->kernel->names, name);
	const struct exported *exported = table_find(&importer->kernel->exports, &key);

	if (!exported || exported->ambiguous)
		return false;
	*vaddr = exported->address - importer->slide;
	return true;
}

static const uint8_t *file_bytes(struct kernel *kernel, struct load *load)
{
	const struct binary *binary = image_binary(load->key.image);
	struct importer importer = {kernel, load->slide};
	const struct module_links links = {kernel_nowhere(load->map_start).first - load->slide,
					   binary->resident_size, locate_import, &importer};

	if (binary->type != ET_REL)
		return binary->bytes;
	if (!load->relocated) {
		gather_exports(kernel);
		load->relocated = module_relocate(binary, &links);
	}
	return load->relocated;
}

/* Narrows the span to the segment that holds the address, or to the gap between segments. */
static const struct segment *narrow_to_segment(const struct binary *binary, uint64_t slide,
					       uint64_t address, struct span *span)
{
	const struct segment *found = NULL;

	VEC_EACH (segment, &binary->segments) {
		const uint64_t first = segment->vaddr + slide, last = first + segment->size - 1;

		if (last < first ||
		    (binary->type == ET_REL && segment->vaddr >= binary->resident_size))
			continue;
		span_cut(span, address, (struct span){first, last});
		if (!found && first <= address && address <= last)
			found = segment;
	}
	return found;
}

struct code kernel_code(struct kernel *kernel, struct image *image, uint64_t base, uint64_t address,
			struct span *span)
{
	const struct load wanted = {.key = {image, base}};
	struct load *load = table_find(&kernel->loads, &wanted.key);
	const struct binary *file = image_binary(image), *core = image_core(image);
	const struct segment *in_file, *in_core;
	struct code code = {.image = image};

	place(kernel, load);
	in_file = file ? narrow_to_segment(file, load->slide, address, span) : NULL;
	in_core = core ? narrow_to_segment(core, 0, address, span) : NULL;
	code.offset = span->first - load->slide;
	if (in_file)
		code.offset += in_file->offset - in_file->vaddr;
	else if (file && is_module(load))
		code.offset = file->size + (span->first - load->map_start); /* names nothing */
	if (in_core)
		code.bytes = core->bytes + in_core->offset + (span->first - in_core->vaddr);
	else if (in_file)
		code.bytes = file_bytes(kernel, load) + code.offset;
	return code;
}

/* A symbol without a size runs to the next one, but never into another map. */
static const struct symbol *find_in_map(const struct symbol_table *table, uint64_t address,
					uint64_t map_start)
{
	const struct symbol *symbol = symbol_table_find(table, address);

	return symbol && symbol->start >= map_start ? symbol : NULL;
}

const struct symbol *kernel_symbol(struct kernel *kernel, struct image *image, uint64_t address,
				   uint64_t map_start)
{
	static const struct image_name unmapped = {KERNEL_PATH, .kind = IMAGE_KERNEL};
	const struct image_name *name = image ? image_name(image) : &unmapped;
	const uint64_t floor = name->kind == IMAGE_KERNEL ? 0 : map_start;
	const struct symbol *symbol =
		find_in_map(symbols_by_address(kernel->symbols, name->path), address, floor);

	if (!symbol && name->kind != IMAGE_KERNEL)
		symbol = find_in_map(symbols_by_address(kernel->symbols, KERNEL_PATH), address,
				     floor);
	if (symbol)
		return symbol;
	if (!kernel->knows_shift)
		kernel->shift = kallsyms_shift(kernel);
	kernel->knows_shift = true;
	if (name->kind == IMAGE_KERNEL)
		return symbol_table_find(kallsyms(kernel), address + kernel->shift);
	return kernel->shift ? NULL : find_in_map(kallsyms(kernel), address, floor);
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

/* The slide of a load when its file is `image`'s, which only the decoder may have been told of. */
static uint64_t slide_with(struct kernel *kernel, const struct load *load, struct image *image)
{
	struct load twin = {{image, load->key.base}, load->anchor, .map_start = load->map_start};
	struct load *known = table_add(&kernel->decoded, &twin.key, NULL);

	if (!known->placed)
		*known = twin;
	place(kernel, known);
	return known->slide;
}

const struct symbol *kernel_symbol_at(struct kernel *kernel, struct image *image, uint64_t offset)
{
	const struct image_name *name = image_recorded_name(image);
	uint64_t vaddr;

	TABLE_EACH (struct load, load, &kernel->loads) {
		struct image *loaded = load->key.image;

		if (strcmp(image_name(loaded)->path, name->path) != 0)
			continue;
		/* Offsets count from the base if the decoder had no ELF file. */
		if (name->anchor || !name->file || image_core(image))
			return kernel_symbol(kernel, loaded, load->key.base + offset,
					     load->map_start);
		if (!image_vaddr(image, offset, &vaddr))
			return NULL;
		return kernel_symbol(kernel, loaded, vaddr + slide_with(kernel, load, image),
				     load->map_start);
	}
	return name->kind == IMAGE_KERNEL ? symbol_from_anchor(kernel, image, offset) : NULL;
}
