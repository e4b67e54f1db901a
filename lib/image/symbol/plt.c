#include "image/symbol/plt.h"

#include "base/bytes.h"
#include "base/number.h"
#include "base/table.h"
#include "image/binary.h"

#define A64_BTI_C 0xd503245fU

struct slot {
	uint64_t key;	  /* its address in the global offset table */
	const char *name; /* or NULL */
};

struct plt {
	struct symbol_table *table;
	struct image *image;
	const struct symbol_table *resolvers;
	Elf *elf;
	struct table slots; /* in the order of their relocations */
};

static const char *target_of(const struct plt *plt, const GElf_Shdr *header,
			     const GElf_Rela *relocation)
{
	Elf_Scn *symbols = elf_getscn(plt->elf, header->sh_link);
	const struct symbol *resolver;
	GElf_Shdr symbols_header;
	GElf_Sym symbol;

	if (!GELF_R_SYM(relocation->r_info)) {
		resolver = symbol_table_find(plt->resolvers, (uint64_t)relocation->r_addend);
		return resolver ? resolver->name : NULL;
	}
	if (!gelf_getshdr(symbols, &symbols_header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(plt->elf, symbols_header.sh_link, symbol.st_name);
}

static void read_slots(struct plt *plt, const char *section_name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(binary_section(plt->elf, section_name, &header), NULL);
	GElf_Rela relocation;

	for (int i = 0; binary_relocation(data, i, &relocation); i++) {
		struct slot *slot = table_add(&plt->slots, &relocation.r_offset, NULL);

		slot->name = target_of(plt, &header, &relocation);
	}
}

static void add_entry(struct plt *plt, uint64_t vaddr, uint64_t room, const struct slot *slot)
{
	struct symbol symbol = {.size = room, .name = ".plt", .stub = true, .open = true};

	if (!image_offset(plt->image, vaddr, &symbol.start))
		return;
	if (slot && slot->name) {
		char *name = must_asprintf("%s@plt", slot->name);

		symbol.name = symbol_table_keep(plt->table, name, strlen(name));
		symbol.rank = 1;
		free(name);
	}
	symbol_table_add(plt->table, symbol);
}

/* An entry loads its slot with `adrp x16` and `ldr x17, [x16, #n]`, perhaps after `bti c`. */
static void read_a64(struct plt *plt, const uint8_t *code, uint64_t size, uint64_t vaddr)
{
	for (uint64_t at = 0; at + 8 <= size; at += 4) {
		const uint32_t adrp = load_u32(code + at), load = load_u32(code + at + 4);
		const uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3),
			       sign = 1 << 20;
		const uint64_t start = at && load_u32(code + at - 4) == A64_BTI_C ? at - 4 : at;
		uint64_t address = ((vaddr + at) >> 12) + ((pages ^ sign) - sign);
		const struct slot *slot;

		if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
			continue;
		address = (address << 12) + (load >> 10 & 0xfff) * sizeof(uint64_t);
		slot = table_find(&plt->slots, &address);
		if (slot)
			add_entry(plt, vaddr + start, size - start, slot);
	}
}

/* An entry is `jmp *slot(%rip)`, perhaps after `endbr64` and with a `bnd` prefix. */
static void read_x86_64(struct plt *plt, const uint8_t *code, uint64_t size, uint64_t vaddr)
{
	for (uint64_t start = 0; start + 8 <= size; start += 8) {
		uint64_t at = start + (memcmp(code + start, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
		const struct slot *slot;
		uint64_t address;

		at += code[at] == 0xf2;
		if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
			continue;
		address = vaddr + at + 6 + (uint64_t)(int32_t)load_u32(code + at + 2);
		slot = table_find(&plt->slots, &address);
		if (slot)
			add_entry(plt, vaddr + start, size - start, slot);
	}
}

/* Elsewhere the entries follow a header, in the order of the relocations. */
static void read_in_order(struct plt *plt, uint64_t size, uint64_t vaddr)
{
	static const struct {
		uint64_t header, entry;
	} shapes[] = {{20, 12}, {32, 16}, {16, 16}, {20, 16}, {0, 16}};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		if (size != shapes[i].header + shapes[i].entry * plt->slots.count)
			continue;
		for (size_t entry = 0; entry < plt->slots.count; entry++)
			add_entry(plt, vaddr + shapes[i].header + shapes[i].entry * entry,
				  shapes[i].entry, table_at(&plt->slots, entry));
		return;
	}
}

static void read_section(struct plt *plt, const char *name, uint16_t machine)
{
	const Elf_Data *code = binary_section_data(plt->elf, name);
	GElf_Shdr header;

	if (!code || !binary_section(plt->elf, name, &header))
		return;
	add_entry(plt, header.sh_addr, code->d_size, NULL);
	if (machine == EM_AARCH64)
		read_a64(plt, code->d_buf, code->d_size, header.sh_addr);
	else if (machine == EM_X86_64)
		read_x86_64(plt, code->d_buf, code->d_size, header.sh_addr);
	else
		read_in_order(plt, code->d_size, header.sh_addr);
}

void plt_add_symbols(struct symbol_table *table, struct image *image,
		     const struct symbol_table *resolvers)
{
	static const char *const sections[] = {".plt", ".iplt", ".plt.sec", ".plt.got"};
	const struct binary *binary = image_binary(image);
	struct plt plt = {table, image, resolvers, image_elf(image), TABLE_OF(struct slot)};

	if (!plt.elf || binary->type == ET_REL)
		return;
	read_slots(&plt, ".rela.plt");
	read_slots(&plt, ".rel.plt");
	/* The slots of these two are among the ordinary relocations, of which there may be many. */
	if (binary_section_data(plt.elf, ".plt.got") || binary_section_data(plt.elf, ".iplt"))
		read_slots(&plt, ".rela.dyn");
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		read_section(&plt, sections[i], binary->machine);
	table_free(&plt.slots);
}
