#include "maps/kernel.h"

#include "maps/kernel_load.h"

void kernel_init(struct kernel *kernel, struct symbols *symbols)
{
	*kernel = (struct kernel){.symbols = symbols,
				  .loads = TABLE_OF(struct kernel_load),
				  .decoded = TABLE_OF(struct kernel_load)};
}

void kernel_free(struct kernel *kernel)
{
	TABLE_EACH (struct kernel_load, load, &kernel->loads)
		load_free(load);
	TABLE_EACH (struct kernel_load, load, &kernel->decoded)
		load_free(load);
	table_free(&kernel->loads);
	table_free(&kernel->decoded);
	table_free(&kernel->exports);
	names_free(&kernel->names);
}

void kernel_add(struct kernel *kernel, const struct load_site *site)
{
	const struct kernel_load wanted = {.key = {site->image, site->base}};
	struct kernel_load *load = table_add(&kernel->loads, &wanted.key, NULL);

	load->anchor = names_share(&kernel->names, site->anchor);
	load->map = site->map;
	kernel->knows_shift = kernel->sought_trampoline = false;
}

struct image *kernel_image(const struct kernel *kernel)
{
	const struct kernel_load *load = kernel_main_load(kernel);

	return load ? load->key.image : NULL;
}

struct span kernel_nowhere(uint64_t map_start)
{
	return (struct span){map_start - sizeof(uint32_t), map_start - 1};
}

/* Narrows the span to the inside of a stretch, or to the outside, and says which. */
static bool narrow_to(struct span *span, uint64_t address, uint64_t first, uint64_t size)
{
	if (first == MODULE_UNPLACED || !size || first + size - 1 < first)
		return false;
	span_cut(span, address, (struct span){first, first + size - 1});
	return address - first < size;
}

/* The segment that holds the address, or NULL. kcore, whose addresses are true, has no load. */
static const struct segment *narrow_to_segment(const struct binary *binary,
					       const struct kernel_load *load, uint64_t address,
					       struct span *span)
{
	const struct segment *found = NULL;

	VEC_EACH (segment, &binary->segments) {
		const uint64_t first = load ? load_segment_address(load, segment) : segment->vaddr;

		if (narrow_to(span, address, first, segment->size) && !found)
			found = segment;
	}
	return found;
}

/* The code that the loader wrote into a module's PLT, or NULL. */
static const uint8_t *narrow_to_plt(struct kernel *kernel, struct kernel_load *load,
				    uint64_t address, struct span *span)
{
	const struct buffer *plt = &load_link(kernel, load)->plt_code;

	if (!narrow_to(span, address, load->module.plt, plt->size))
		return NULL;
	return plt->bytes + (span->first - load->module.plt);
}

/* A module's code that its file does not hold is given offsets past the file's end. */
static uint64_t offset_of(const struct kernel_load *load, const struct segment *in_file,
			  uint64_t address)
{
	const struct binary *file = image_binary(load->key.image);

	if (in_file)
		return address - load_segment_address(load, in_file) + in_file->offset;
	if (file && load_is_module(load))
		return file->size + (address - load->map.first);
	return address - load->slide;
}

static void remark_if_unplaced(struct kernel_load *load)
{
	if (!load->module.segments || load->module.text != MODULE_UNPLACED || load->remarked)
		return;
	load->remarked = true;
	remark("%s: its code follows a .plt that the kernel resized, so only the kallsyms of the "
	       "boot that was recorded "
	       "can place it",
	       image_name(load->key.image)->path);
}

struct code load_code(struct kernel *kernel, struct kernel_load *load, uint64_t address,
		      struct span *span)
{
	struct image *image = load->key.image;
	const struct binary *file = image_binary(image), *core = image_core(image);
	const bool relocatable = file && file->type == ET_REL;
	const struct segment *in_file, *in_core;
	struct code code = {.image = image};

	load_locate(kernel, load);
	remark_if_unplaced(load);
	in_file = file ? narrow_to_segment(file, load, address, span) : NULL;
	in_core = core ? narrow_to_segment(core, NULL, address, span) : NULL;
	if (in_core)
		code.bytes = core->bytes + in_core->offset + (span->first - in_core->vaddr);
	else if (in_file)
		code.bytes = (relocatable ? load_link(kernel, load)->bytes : file->bytes) +
			     offset_of(load, in_file, span->first);
	else if (relocatable)
		code.bytes = narrow_to_plt(kernel, load, address, span);
	code.offset = offset_of(load, in_file, span->first);
	return code;
}

struct code kernel_code(struct kernel *kernel, struct image *image, uint64_t base, uint64_t address,
			struct span *span)
{
	const struct kernel_load wanted = {.key = {image, base}};

	return load_code(kernel, table_find(&kernel->loads, &wanted.key), address, span);
}

static void seek_trampoline(struct kernel *kernel, struct kernel_load *load)
{
	struct trampoline *trampoline = &kernel->trampoline;

	kernel->sought_trampoline = true;
	load_locate(kernel, load);
	if (!kpti_find_trampoline(image_core(load->key.image), trampoline) &&
	    kpti_find_trampoline(image_binary(load->key.image), trampoline))
		trampoline->address += load->slide;
}

bool kernel_trampoline_code(struct kernel *kernel, uint64_t address, struct span *span,
			    struct code *code)
{
	const struct trampoline *trampoline = &kernel->trampoline;
	struct kernel_load *load = address >> 63 ? kernel_main_load(kernel) : NULL;
	uint64_t shift;

	if (load && !kernel->sought_trampoline)
		seek_trampoline(kernel, load);
	if (!load || !narrow_to(span, address, trampoline->alias, trampoline->size))
		return false;
	shift = trampoline->address - trampoline->alias;
	*span = (struct span){span->first + shift, span->last + shift};
	*code = load_code(kernel, load, address + shift, span);
	*span = (struct span){span->first - shift, span->last - shift};
	return true;
}
