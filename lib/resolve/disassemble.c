#include "resolve/disassemble.h"

#include "image/binary.h"
#include "image/symbol/elf.h"

#include <capstone/capstone.h>

/* In bytes. It keeps a record well within the limit of a line. */
enum { FUNCTION_LIMIT = 1 << 20 };

struct thumb_function {
	struct {
		const struct image *image;
		uint64_t vaddr; /* 1, which none has, marks an image whose symbols were read */
	} key;
};

struct disassembler {
	struct symbol_cache *cache;
	struct table thumb_functions;
	struct arena texts;
	struct buffer text;
};

struct instruction_set {
	cs_arch arch;
	cs_mode mode;
	uint32_t least_size;
};

struct disassembler *disassembler_new(struct symbol_cache *cache)
{
	struct disassembler disassembler = {.cache = cache,
					    .thumb_functions = TABLE_OF(struct thumb_function)};

	return must_memdup(&disassembler, sizeof disassembler);
}

void disassembler_free(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	table_free(&disassembler->thumb_functions);
	arena_free(&disassembler->texts);
	buffer_free(&disassembler->text);
	free(disassembler);
}

static void find_thumb_functions(struct disassembler *disassembler, struct image *image, Elf *elf,
				 uint32_t type)
{
	struct elf_symbols symbols;
	GElf_Sym raw;

	for (elf_symbols_open(&symbols, elf, image_elf(image), type); elf_symbols_next(&symbols);)
		if (gelf_getsym(symbols.data, symbols.next - 1, &raw) && (raw.st_value & 1))
			table_add(&disassembler->thumb_functions,
				  &(struct thumb_function){{image, raw.st_value - 1}}, NULL);
}

static bool is_thumb(struct disassembler *disassembler, struct image *image, uint64_t vaddr)
{
	bool first;

	table_add(&disassembler->thumb_functions, &(struct thumb_function){{image, 1}}, &first);
	if (first) {
		find_thumb_functions(disassembler, image, image_elf(image), SHT_SYMTAB);
		find_thumb_functions(disassembler, image, image_elf(image), SHT_DYNSYM);
		find_thumb_functions(disassembler, image, image_symbol_elf(image), SHT_SYMTAB);
	}
	return table_find(&disassembler->thumb_functions, &(struct thumb_function){{image, vaddr}});
}

/* The size is 0 for a machine that we do not know. */
static struct instruction_set instruction_set_at(struct disassembler *disassembler,
						 struct image *image, uint64_t vaddr)
{
	switch (image_binary(image)->machine) {
	case EM_AARCH64:
		return (struct instruction_set){CS_ARCH_ARM64, CS_MODE_ARM, 4};
	case EM_ARM:
		return is_thumb(disassembler, image, vaddr)
			       ? (struct instruction_set){CS_ARCH_ARM, CS_MODE_THUMB, 2}
			       : (struct instruction_set){CS_ARCH_ARM, CS_MODE_ARM, 4};
	case EM_X86_64:
		return (struct instruction_set){CS_ARCH_X86, CS_MODE_64, 1};
	case EM_386:
		return (struct instruction_set){CS_ARCH_X86, CS_MODE_32, 1};
	default:
		return (struct instruction_set){0};
	}
}

/* A direct branch ends with its target's address. */
static const char *target_of(struct disassembler *disassembler, struct image *image, csh handle,
			     const cs_insn *decoded, const struct function_code *function)
{
	const char *last = strrchr(decoded->op_str, ' ');
	const struct symbol *symbol;
	uint64_t vaddr, offset;

	last = last ? last + 1 : decoded->op_str;
	if (!(cs_insn_group(handle, decoded, CS_GRP_JUMP) ||
	      cs_insn_group(handle, decoded, CS_GRP_CALL)) ||
	    !text_to_number(last + (*last == '#'), &vaddr) ||
	    vaddr - function->vaddr < function->size || !image_offset(image, vaddr, &offset))
		return NULL;
	symbol = symbol_table_find(symbol_cache_symbols(disassembler->cache, image), offset);
	return symbol ? symbol->name : NULL;
}

static void add_instruction(struct disassembler *disassembler, struct image *image,
			    struct function_code *function, uint64_t offset,
			    struct code_instruction instruction)
{
	struct lines_frame source = {0};

	debug_info_frames(symbol_cache_dwarf(disassembler->cache, image), offset, &source, 1);
	instruction.file = source.file;
	instruction.line = source.line;
	instruction.text = arena_text(&disassembler->texts, buffer_text(&disassembler->text),
				      disassembler->text.size);
	disassembler->text.size = 0;
	VEC_PUSH(&function->instructions, instruction);
}

/* Data, or an instruction that is newer than Capstone. */
static void describe_unknown(struct buffer *text, const uint8_t *bytes, uint32_t size)
{
	buffer_append_text(text, size == 1 ? ".byte 0x" : ".inst 0x");
	while (size--)
		buffer_printf(text, "%02x", bytes[size]);
}

static void decode_all(struct disassembler *disassembler, struct image *image, csh handle,
		       uint32_t least_size, struct function_code *function)
{
	const uint8_t *start = image_binary(image)->bytes + function->key;
	cs_insn *decoded = cs_malloc(handle);

	for (uint64_t at = 0; decoded && function->size - at >= least_size;) {
		struct code_instruction instruction = {.size = least_size};
		const uint8_t *bytes = start + at;
		size_t left = function->size - at;
		uint64_t vaddr = function->vaddr + at;

		if (cs_disasm_iter(handle, &bytes, &left, &vaddr, decoded)) {
			instruction.size = decoded->size;
			instruction.target =
				target_of(disassembler, image, handle, decoded, function);
			buffer_printf(&disassembler->text, "%s%s%s", decoded->mnemonic,
				      *decoded->op_str ? " " : "", decoded->op_str);
		} else {
			describe_unknown(&disassembler->text, start + at, least_size);
		}
		add_instruction(disassembler, image, function, function->key + at, instruction);
		at += instruction.size;
	}
	if (decoded)
		cs_free(decoded, 1);
}

void disassemble(struct disassembler *disassembler, struct image *image,
		 struct function_code *function)
{
	const struct binary *binary = image_binary(image);
	struct instruction_set set;
	csh handle;

	arena_reset(&disassembler->texts);
	if (!binary || binary->debug_only || function->size > FUNCTION_LIMIT ||
	    function->key > binary->size || function->size > binary->size - function->key)
		return;
	set = instruction_set_at(disassembler, image, function->vaddr);
	if (!set.least_size || cs_open(set.arch, set.mode, &handle) != CS_ERR_OK)
		return;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	decode_all(disassembler, image, handle, set.least_size, function);
	cs_close(&handle);
}
