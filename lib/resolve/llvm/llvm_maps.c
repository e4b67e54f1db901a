#include "resolve/llvm/llvm_maps.h"

#include "base/number.h"
#include "base/search.h"
#include "image/binary.h"
#include "record/counted.h"
#include "resolve/llvm/block_section.h"
#include "resolve/llvm/call_probes.h"
#include "resolve/llvm/probe_section.h"

enum { ALIAS_LIMIT = 64 };

/* The code of a symbol, and where a section describes it. */
struct mapped_code {
	uint64_t start, end; /* file offsets */
	struct cursor bytes;
	uint32_t function; /* an index of the map's `functions` */
	uint32_t next;	   /* the index of another part of that function, or NO_ID */
};

struct mapped_function {
	uint64_t key; /* a GUID, or the offset of the entry */
	uint32_t first;
	bool written;
};

struct code_index {
	VEC(struct mapped_code) code; /* by start */
	struct table functions;
};

struct llvm_maps {
	struct call_probe_sources sources;
	bool a64;
	struct names names;
	struct table descriptors;
	struct code_index probes, blocks;
	VEC(const struct symbol *) by_start; /* every symbol, aliases too */
};

struct hashed_symbol {
	uint64_t key; /* the GUID of its name */
	const struct symbol *symbol;
	bool ambiguous;
};

static void warn(const struct llvm_maps *maps, const char *section, const char *problem)
{
	remark("%s: cannot use all of %s: %s", image_name(maps->sources.image)->path, section,
	       problem);
}

static void index_add(struct code_index *index, uint64_t function, struct mapped_code code)
{
	struct mapped_function *known = table_add(&index->functions, &function, NULL);

	known->first = NO_ID;
	code.function = (uint32_t)table_index(&index->functions, known);
	VEC_PUSH(&index->code, code);
}

DEFINE_ORDER(compare_code, struct mapped_code, start, function)

static void index_finish(struct code_index *index)
{
	VEC_SORT(&index->code, compare_code);
	for (size_t i = index->code.count; i--;) {
		struct mapped_function *function =
			table_at(&index->functions, index->code.items[i].function);

		index->code.items[i].next = function->first;
		function->first = (uint32_t)i;
	}
}

static struct table hash_symbols(const struct symbol_table *symbols)
{
	struct table hashed = TABLE_OF(struct hashed_symbol);

	for (size_t i = 0; i < symbol_table_count(symbols); i++) {
		const struct symbol *symbol = symbol_table_at(symbols, i);
		struct hashed_symbol *known =
			table_add(&hashed, &(uint64_t){probe_guid(symbol->name)}, NULL);

		known->ambiguous |= known->symbol && known->symbol->start != symbol->start;
		known->symbol = symbol;
	}
	return hashed;
}

/* A body without a symbol is that of a function that the linker discarded. */
static void index_probes(struct llvm_maps *maps, struct cursor section)
{
	struct table symbols = hash_symbols(maps->sources.symbols);
	bool ambiguous = false;

	while (section.left) {
		struct cursor body = section;
		uint64_t guid, symbol_guid;

		if (!probe_body_skip(&section, &guid, &symbol_guid)) {
			warn(maps, ".pseudo_probe", "it is damaged");
			break;
		}
		const struct hashed_symbol *found = table_find(&symbols, &symbol_guid);

		ambiguous |= found && found->ambiguous;
		if (found && !found->ambiguous && found->symbol->size <= UINT32_MAX)
			index_add(&maps->probes, guid,
				  (struct mapped_code){found->symbol->start,
						       found->symbol->start + found->symbol->size,
						       .bytes = body});
	}
	if (ambiguous)
		warn(maps, ".pseudo_probe",
		     "static functions share a name; build with -funique-internal-linkage-names, "
		     "and give C functions prototypes");
	table_free(&symbols);
}

/* False if the file has none. */
static bool open_probes(struct llvm_maps *maps, Elf *elf)
{
	struct cursor section = binary_cursor(binary_section_data(elf, ".pseudo_probe"));

	if (!section.left)
		return false;
	if (!probe_descriptors_read(binary_cursor(binary_section_data(elf, ".pseudo_probe_desc")),
				    &maps->descriptors, &maps->names))
		warn(maps, ".pseudo_probe_desc", "it is damaged");
	index_probes(maps, section);
	return true;
}

/* Turns addresses into file offsets. False for a function that the linker discarded. */
static bool place_range(const struct llvm_maps *maps, struct block_range *range)
{
	return range->entry && range->blocks.count &&
	       image_offset(maps->sources.image, range->entry, &range->entry) &&
	       image_offset(maps->sources.image, range->start, &range->start);
}

static int index_blocks(struct llvm_maps *maps, struct cursor section, struct error *error)
{
	int status = 0;

	while (section.left && !status) {
		struct cursor bytes = section;
		block_ranges ranges = {0};

		status = block_function_read(&section, &ranges, error);
		VEC_EACH (range, &ranges) {
			if (status || !place_range(maps, range))
				continue;
			const struct basic_block *last =
				&range->blocks.items[range->blocks.count - 1];

			index_add(&maps->blocks, range->entry,
				  (struct mapped_code){range->start,
						       range->start + last->at + last->size,
						       .bytes = bytes});
		}
		block_ranges_free(&ranges);
	}
	return status;
}

/* GNU ld keeps a section for each section of code. */
static bool open_blocks(struct llvm_maps *maps, Elf *elf)
{
	struct error error;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_LLVM_BB_ADDR_MAP &&
		    index_blocks(maps, binary_cursor(elf_getdata(section, NULL)), &error)) {
			warn(maps, ".llvm_bb_addr_map", error.message);
			break;
		}
	return maps->blocks.code.count;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *one = *(const struct symbol *const *)a;
	const struct symbol *other = *(const struct symbol *const *)b;

	return one->start != other->start ? COMPARE(one->start, other->start)
					  : strcmp(one->name, other->name);
}

static void list_symbols(struct llvm_maps *maps)
{
	for (size_t i = 0; i < symbol_table_count(maps->sources.symbols); i++)
		VEC_PUSH(&maps->by_start, symbol_table_at(maps->sources.symbols, i));
	VEC_SORT(&maps->by_start, compare_symbols);
}

/* Stripping may move the sections to the debug file. */
static void open_section(struct llvm_maps *maps, bool (*open)(struct llvm_maps *maps, Elf *elf))
{
	Elf *own = image_elf(maps->sources.image);

	if (open(maps, own))
		return;
	Elf *debug = image_debug_elf(maps->sources.image);

	if (debug && debug != own)
		open(maps, debug);
}

struct llvm_maps *llvm_maps_open(struct image *image, const struct symbol_table *symbols,
				 struct debug_info *dwarf)
{
	struct llvm_maps *maps = must_malloc(sizeof *maps);
	Elf *elf = image_elf(image);
	GElf_Ehdr header;

	*maps = (struct llvm_maps){
		.sources = {image, symbols, dwarf, &maps->descriptors},
		.descriptors = TABLE_OF(struct probe_descriptor),
		.probes.functions = TABLE_OF(struct mapped_function),
		.blocks.functions = TABLE_OF(struct mapped_function),
	};
	if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return maps;
	maps->a64 = header.e_machine == EM_AARCH64;
	open_section(maps, open_probes);
	if (header.e_type != ET_REL)
		open_section(maps, open_blocks);
	index_finish(&maps->probes);
	index_finish(&maps->blocks);
	if (maps->blocks.code.count)
		list_symbols(maps);
	return maps;
}

void llvm_maps_free(struct llvm_maps *maps)
{
	if (!maps)
		return;
	VEC_FREE(&maps->probes.code);
	VEC_FREE(&maps->blocks.code);
	VEC_FREE(&maps->by_start);
	table_free(&maps->probes.functions);
	table_free(&maps->blocks.functions);
	table_free(&maps->descriptors);
	names_free(&maps->names);
	free(maps);
}

static bool fits_record(const struct probed_function *function)
{
	size_t name_bytes = 0;

	VEC_EACH (scope, &function->scopes)
		name_bytes += strlen(scope->name);
	return function->probes.count + function->scopes.count <= PROBE_LIMIT &&
	       name_bytes <= PROBE_NAME_BYTES_LIMIT;
}

static void write_probes(struct llvm_maps *maps, const struct mapped_code *code, uint64_t image_id,
			 struct writer *writer)
{
	struct probed_function function = {.start = code->start,
					   .size = (uint32_t)(code->end - code->start)};
	uint64_t vaddr = 0;

	image_vaddr(maps->sources.image, code->start, &vaddr);
	probe_body_read(code->bytes, &maps->descriptors, vaddr, &function);
	if (!function.scopes.count)
		return;
	if (maps->a64)
		call_probes_recover(&maps->sources, &function);
	if (fits_record(&function))
		probed_function_write(&function, image_id, writer);
	else
		warn(maps, ".pseudo_probe", "a function is over the limits in etm-limits(7)");
	probed_function_free(&function);
}

/* The symbol that other records give comes first. */
static void name_range(const struct llvm_maps *maps, struct block_range *range)
{
	const struct symbol *first = symbol_table_find(maps->sources.symbols, range->entry);
	size_t i;

	if (!first || first->start != range->entry)
		return;
	VEC_PUSH(&range->symbols, first->name);
	VEC_PARTITION(i, symbol, &maps->by_start, (*symbol)->start < range->entry);
	for (; i < maps->by_start.count && maps->by_start.items[i]->start == range->entry &&
	       range->symbols.count < ALIAS_LIMIT;
	     i++)
		if (strcmp(maps->by_start.items[i]->name, first->name) != 0)
			VEC_PUSH(&range->symbols, maps->by_start.items[i]->name);
}

static void write_blocks(struct llvm_maps *maps, const struct mapped_code *code, uint64_t image_id,
			 struct writer *writer)
{
	struct cursor bytes = code->bytes;
	block_ranges ranges = {0};
	struct error accepted_before;

	block_function_read(&bytes, &ranges, &accepted_before);
	VEC_EACH (range, &ranges) {
		if (!place_range(maps, range) || range->start != code->start)
			continue;
		name_range(maps, range);
		if (range->blocks.count <= BLOCK_LIMIT)
			block_range_write(range, image_id, writer);
		else
			warn(maps, ".llvm_bb_addr_map",
			     "a function is over the limits in etm-limits(7)");
	}
	block_ranges_free(&ranges);
}

static void describe(struct llvm_maps *maps, struct code_index *index, uint64_t start,
		     uint64_t last, uint64_t image_id, struct writer *writer)
{
	size_t i;

	VEC_PARTITION(i, code, &index->code, code->end <= start);
	for (; i < index->code.count && index->code.items[i].start <= last; i++) {
		struct mapped_function *function =
			table_at(&index->functions, index->code.items[i].function);

		for (uint32_t part = function->first; part != NO_ID && !function->written;
		     part = index->code.items[part].next)
			(index == &maps->probes ? write_probes : write_blocks)(
				maps, &index->code.items[part], image_id, writer);
		function->written = true;
	}
}

void llvm_maps_describe(struct llvm_maps *maps, uint64_t start, uint64_t last, uint64_t image_id,
			struct writer *writer)
{
	describe(maps, &maps->probes, start, last, image_id, writer);
	describe(maps, &maps->blocks, start, last, image_id, writer);
}

void llvm_maps_restart(struct llvm_maps *maps)
{
	TABLE_EACH (struct mapped_function, function, &maps->probes.functions)
		function->written = false;
	TABLE_EACH (struct mapped_function, function, &maps->blocks.functions)
		function->written = false;
}
