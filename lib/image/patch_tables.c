/* Both tables hold addresses as distances from the field that has them (Linux 4.20 and later for
 * static keys). In a module, relocations give those distances. */
#include "image/patch_tables.h"

#include "base/bytes.h"
#include "base/number.h"
#include "image/module.h"

/* struct alt_instr and struct jump_entry. */
enum { ALT_REPLACEMENT = 4, ALT_CAPABILITY = 8, ALT_LENGTH = 10, ALT_NEW_LENGTH, ALT_SIZE };
enum { JUMP_TARGET = 4, JUMP_KEY = 8, JUMP_SIZE = 16, JUMP_KEY_BRANCH = 1, JUMP_KEY_FLAGS = 3 };

struct relocated_field {
	uint64_t key; /* its offset in the table */
	GElf_Sym symbol;
	uint64_t addend;
	const char *name;
};

struct patch_table {
	struct image *image;
	const uint8_t *bytes;
	uint64_t size, vaddr;
	struct table fields; /* of a module */
};

void kernel_globals_read(struct kernel_globals *globals, struct image *vmlinux)
{
	const struct binary *file = image_binary(vmlinux);
	Elf *elf = !file ? NULL : file->has_symtab ? file->elf : image_symbol_elf(vmlinux);
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(binary_section(elf, ".symtab", &header), NULL);
	GElf_Sym symbol;

	/* sh_info is the index of the first that is not local. */
	for (int i = symbols ? (int)header.sh_info : 0; gelf_getsym(symbols, i, &symbol); i++)
		if (names_intern(&globals->names, elf_strptr(elf, header.sh_link, symbol.st_name)) >
		    globals->addresses.count)
			VEC_PUSH(&globals->addresses, symbol.st_value);
}

bool kernel_globals_find(const struct kernel_globals *globals, const char *name, uint64_t *vaddr)
{
	const uint32_t number = names_find(&globals->names, name);

	if (number)
		*vaddr = globals->addresses.items[number - 1];
	return number;
}

void kernel_globals_free(struct kernel_globals *globals)
{
	names_free(&globals->names);
	VEC_FREE(&globals->addresses);
}

static void read_relocations(struct patch_table *table, Elf *elf, Elf_Scn *section,
			     const GElf_Shdr *header)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	GElf_Shdr symbols_header;
	GElf_Rela relocation;

	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	for (int i = 0; binary_relocation(elf_getdata(section, NULL), i, &relocation); i++) {
		struct relocated_field field = {relocation.r_offset,
						.addend = (uint64_t)relocation.r_addend};

		if (!gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				 &field.symbol))
			continue;
		field.name = elf_strptr(elf, symbols_header.sh_link, field.symbol.st_name);
		*(struct relocated_field *)table_add(&table->fields, &field.key, NULL) = field;
	}
}

static struct patch_table table_in_section(struct image *image, const char *name)
{
	Elf *elf = image_elf(image);
	GElf_Shdr header;
	Elf_Scn *own = binary_section(elf, name, &header);
	const Elf_Data *data = binary_section_data(elf, name);
	struct patch_table table = {image, .fields = TABLE_OF(struct relocated_field)};

	if (!data)
		return table;
	table.bytes = data->d_buf;
	table.size = data->d_size;
	table.vaddr = header.sh_addr;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_info == elf_ndxscn(own))
			read_relocations(&table, elf, section, &header);
	return table;
}

/* vmlinux has the jump table inside .rodata. */
static struct patch_table jump_table(struct image *image, const struct kernel_globals *globals)
{
	const struct binary *file = image_binary(image);
	struct patch_table table = table_in_section(image, "__jump_table");
	uint64_t start, stop, offset;

	if (!table.size && file->type != ET_REL &&
	    kernel_globals_find(globals, "__start___jump_table", &start) &&
	    kernel_globals_find(globals, "__stop___jump_table", &stop) &&
	    image_offset(image, start, &offset) && stop - start <= file->size - offset) {
		table.bytes = file->bytes + offset;
		table.size = stop - start;
		table.vaddr = start;
	}
	return table;
}

/* What the field at `at`, of 4 or 8 bytes, points to. */
static struct patch_cause cause_at(const struct patch_table *table, uint64_t at, size_t width)
{
	const struct relocated_field *field = table_find(&table->fields, &at);
	const uint8_t *bytes = table->bytes + at;

	if (!field)
		return (struct patch_cause){
			.value = table->vaddr + at +
				 (width == 8 ? load_u64(bytes)
					     : (uint64_t)(int32_t)load_u32(bytes))};
	if (field->symbol.st_shndx == SHN_UNDEF)
		return (struct patch_cause){field->addend, field->name};
	return (struct patch_cause){.value = ((uint64_t)field->symbol.st_shndx << 32) +
					     field->symbol.st_value + field->addend};
}

/* The file offset of the `size` bytes of code that a field points to. */
static bool code_at(const struct patch_table *table, uint64_t at, uint32_t size, uint64_t *offset)
{
	const struct binary *file = image_binary(table->image);
	const struct patch_cause place = cause_at(table, at, 4);
	const struct segment *segment;

	if (file->type != ET_REL)
		return image_offset(table->image, place.value, offset) &&
		       size <= file->size - *offset;
	segment = place.import ? NULL : module_segment(file, place.value >> 32);
	if (!segment || (uint32_t)place.value + (uint64_t)size > segment->size)
		return false;
	*offset = segment->offset + (uint32_t)place.value;
	return true;
}

static void add_alternative(const struct patch_table *table, uint64_t at, patch_sites *sites)
{
	const uint8_t *entry = table->bytes + at;
	struct patch_site site = {.kind = entry[ALT_NEW_LENGTH] ? PATCH_ALTERNATIVE
								: PATCH_CALLBACK,
				  .size = entry[ALT_LENGTH] & ~3U,
				  .order = (uint32_t)(at / ALT_SIZE),
				  .capability = load_u16(entry + ALT_CAPABILITY)};

	if (site.kind == PATCH_CALLBACK)
		site.cause = cause_at(table, at + ALT_REPLACEMENT, 4);
	else if (!code_at(table, at + ALT_REPLACEMENT, site.size, &site.other))
		return;
	if (code_at(table, at, site.size, &site.offset))
		VEC_PUSH(sites, site);
}

static void add_static_key(const struct patch_table *table, uint64_t at, patch_sites *sites)
{
	struct patch_site site = {PATCH_STATIC_KEY, .size = 4,
				  .cause = cause_at(table, at + JUMP_KEY, 8)};

	site.branches_when_off = site.cause.value & JUMP_KEY_BRANCH;
	site.cause.value &= ~(uint64_t)JUMP_KEY_FLAGS;
	if (code_at(table, at, 4, &site.offset) && code_at(table, at + JUMP_TARGET, 4, &site.other))
		VEC_PUSH(sites, site);
}

DEFINE_ORDER(compare_sites, struct patch_site, offset, order)

patch_sites patch_tables_read(struct image *image, const struct kernel_globals *globals)
{
	const struct binary *file = image_binary(image);
	patch_sites sites = {0};
	struct patch_table table;

	if (!file || file->machine != EM_AARCH64)
		return sites;
	table = table_in_section(image, ".altinstructions");
	for (uint64_t at = 0; at + ALT_SIZE <= table.size; at += ALT_SIZE)
		add_alternative(&table, at, &sites);
	table_free(&table.fields);
	table = jump_table(image, globals);
	for (uint64_t at = 0; at + JUMP_SIZE <= table.size; at += JUMP_SIZE)
		add_static_key(&table, at, &sites);
	table_free(&table.fields);
	VEC_SORT(&sites, compare_sites);
	return sites;
}
