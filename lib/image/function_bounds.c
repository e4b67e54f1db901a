#include "image/function_bounds.h"

#include "arm/a64.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "base/table.h"
#include "image/binary.h"
#include "image/eh_frame.h"
#include "image/symbol/stubs.h"

struct unwind_tables {
	struct image *key;
	struct eh_frame *eh_frame;
};

struct binaries {
	struct symbols *symbols;
	struct table unwind_tables;
	const struct image *anchored;
	const struct symbol *anchor; /* that image's, in kallsyms */
};

static const struct eh_frame *eh_frame_of(struct binaries *binaries, struct image *image)
{
	bool added;
	struct unwind_tables *tables = table_add(&binaries->unwind_tables, (void *)&image, &added);

	if (added)
		tables->eh_frame = eh_frame_read(image_elf(image));
	return tables->eh_frame;
}

/* These hold one function each, which has no unwind table, and no symbol once stripped. */
static bool startup_section(Elf *elf, uint64_t vaddr, uint64_t *start, uint64_t *size)
{
	static const char *const names[] = {".init", ".fini"};
	GElf_Shdr header;

	for (size_t i = 0; elf && i < COUNT_OF(names); i++) {
		if (binary_section(elf, names[i], &header) &&
		    vaddr - header.sh_addr < header.sh_size) {
			*start = header.sh_addr;
			*size = header.sh_size;
			return true;
		}
	}
	return false;
}

/* kcore without vmlinux has only kallsyms, where a function runs to the next. */
static bool listed_function(struct binaries *binaries, struct image *image, uint64_t offset,
			    struct function_bounds *bounds)
{
	const struct image_name *name = image_name(image);
	const struct symbol_table *list = name->anchor && name->kind == IMAGE_KERNEL
						  ? symbols_kallsyms(binaries->symbols, image)
						  : NULL;
	const struct symbol *symbol;

	if (list && binaries->anchored != image)
		binaries->anchor = symbol_table_named(list, name->anchor);
	if (!list || !binaries->anchor)
		return false;
	binaries->anchored = image;
	symbol = symbol_table_find(list, binaries->anchor->start + offset);
	if (!symbol || symbol->start < binaries->anchor->start || symbol->size > UINT32_MAX)
		return false;
	*bounds = (struct function_bounds){.start = symbol->start - binaries->anchor->start,
					   .size = symbol->size};
	return true;
}

static bool find_function(void *self, struct image *image, uint64_t offset,
			  struct function_bounds *bounds)
{
	struct binaries *binaries = self;
	const struct symbol *symbol =
		symbol_table_find(symbols_of(binaries->symbols, image), offset);
	uint64_t vaddr, start, size;

	if (symbol) {
		*bounds = (struct function_bounds){
			.start = symbol->start,
			.size = symbol->size,
			.stub = symbol->stub,
			.plt_head = symbol->stub && strcmp(symbol->name, ".plt") == 0,
			.runs_on =
				symbol->size == BTI_THUNK_SIZE && symbol_is_bti_thunk(symbol->name),
		};
		return true;
	}
	if (!image_vaddr(image, offset, &vaddr))
		return listed_function(binaries, image, offset, bounds);
	if (!eh_frame_function(eh_frame_of(binaries, image), vaddr, &start, &size) &&
	    !startup_section(image_elf(image), vaddr, &start, &size))
		return false;
	if (vaddr - start > offset)
		return false;
	*bounds = (struct function_bounds){.start = offset - (vaddr - start), .size = size};
	return true;
}

static bool lands_at(void *self, struct image *image, uint64_t site, uint64_t offset)
{
	uint64_t call, landing;

	return image_vaddr(image, site, &call) && image_vaddr(image, offset, &landing) && landing &&
	       eh_frame_landing_pad(eh_frame_of(self, image), call) == landing;
}

static bool follows_call(void *self, struct image *image, uint64_t offset)
{
	struct code code;
	uint64_t vaddr;

	(void)self;
	if (!image_vaddr(image, offset - 4, &vaddr) || !image_code_at_vaddr(image, vaddr, &code) ||
	    !code.bytes || code.size - (vaddr - code.start) < 4)
		return false;
	return a64_is_call(load_u32(code.bytes + (vaddr - code.start)));
}

static bool is_entry_point(void *self, struct image *image, uint64_t offset)
{
	Elf *elf = image_elf(image);
	GElf_Ehdr header;
	uint64_t vaddr;

	(void)self;
	/* The low bit of the entry point selects Thumb. */
	return elf && gelf_getehdr(elf, &header) && header.e_entry &&
	       image_vaddr(image, offset, &vaddr) && vaddr == (header.e_entry & ~(uint64_t)1);
}

static void close_binaries(void *self)
{
	struct binaries *binaries = self;

	TABLE_EACH (struct unwind_tables, tables, &binaries->unwind_tables)
		eh_frame_free(tables->eh_frame);
	table_free(&binaries->unwind_tables);
	free(binaries);
}

struct function_finder function_finder_for_binaries(struct symbols *symbols)
{
	struct binaries *binaries = must_malloc(sizeof *binaries);

	*binaries = (struct binaries){symbols, .unwind_tables = TABLE_OF(struct unwind_tables)};
	return (struct function_finder){binaries,     find_function,  lands_at,
					follows_call, is_entry_point, close_binaries};
}
