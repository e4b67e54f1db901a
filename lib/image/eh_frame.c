#include "image/eh_frame.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/search.h"
#include "image/binary.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

enum { FORM_MASK = 0x0f, BASE_MASK = 0x70, AUGMENTATION_LIMIT = 16 };

struct section {
	const uint8_t *bytes;
	uint64_t address, size;
	size_t pointer_size;
	Elf_Data *data;
};

struct section_reader {
	const struct section *section;
	struct cursor cursor;
};

/* What a common entry (CIE) says about the entries of functions (FDEs). */
struct encodings {
	uint8_t address, actions;
};

struct fde {
	uint64_t start, size;
	uint64_t actions; /* the address of its language-specific data, or 0 */
};

struct eh_frame {
	struct section frames, actions;
	VEC(struct fde) entries;
};

static struct section_reader read_at(const struct section *section, uint64_t offset)
{
	if (offset >= section->size)
		return (struct section_reader){section, {.overrun = true}};
	return (struct section_reader){section,
				       {section->bytes + offset, section->size - offset, false}};
}

static uint64_t read_form(struct section_reader *reading, uint8_t encoding)
{
	struct cursor *cursor = &reading->cursor;

	switch (encoding & FORM_MASK) {
	case DW_EH_PE_absptr:
		return cursor_number(cursor, reading->section->pointer_size);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return cursor_leb128(cursor, encoding & DW_EH_PE_signed);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->overrun = true;
		return 0;
	}
}

static uint64_t read_pointer(struct section_reader *reading, uint8_t encoding)
{
	if (encoding == DW_EH_PE_omit || reading->cursor.overrun)
		return 0;
	const struct section *section = reading->section;
	uint64_t here = section->address + (uint64_t)(reading->cursor.at - section->bytes);
	uint64_t value = read_form(reading, encoding);

	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		return value ? here + value : 0;
	reading->cursor.overrun |= (encoding & BASE_MASK) != DW_EH_PE_absptr;
	return value;
}

static struct section_reader read_between(const struct section *section, const uint8_t *start,
					  const uint8_t *end)
{
	return (struct section_reader){section, {start, (size_t)(end - start), false}};
}

/* libdw finds the entries and their parts, but leaves the pointers in them encoded. */
static int next_entry(Elf *elf, const struct section *frames, Dwarf_Off *offset,
		      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi((const unsigned char *)elf_getident(elf, NULL), frames->data, true,
			      *offset, offset, entry);
}

static bool read_encodings(Elf *elf, const struct section *frames, Dwarf_Off offset,
			   struct encodings *out)
{
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;

	if (next_entry(elf, frames, &offset, &entry) || !dwarf_cfi_cie_p(&entry) ||
	    strnlen(cie->augmentation, AUGMENTATION_LIMIT) == AUGMENTATION_LIMIT)
		return false;
	*out = (struct encodings){DW_EH_PE_absptr, DW_EH_PE_omit};
	if (*cie->augmentation != 'z')
		return !*cie->augmentation;
	struct section_reader reading =
		read_between(frames, cie->augmentation_data,
			     cie->augmentation_data + cie->augmentation_data_size);

	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			out->address = cursor_u8(&reading.cursor);
		else if (*letter == 'L')
			out->actions = cursor_u8(&reading.cursor);
		else if (*letter == 'P')
			read_form(&reading, cursor_u8(&reading.cursor));
	}
	return !reading.cursor.overrun;
}

static void add_fde(struct eh_frame *eh_frame, Elf *elf, const Dwarf_FDE *fde)
{
	struct section_reader reading = read_between(&eh_frame->frames, fde->start, fde->end);
	struct encodings encodings;
	struct fde entry = {0};

	if (!read_encodings(elf, &eh_frame->frames, fde->CIE_pointer, &encodings))
		return;
	entry.start = read_pointer(&reading, encodings.address);
	entry.size = read_form(&reading, encodings.address);
	if (encodings.actions != DW_EH_PE_omit && cursor_uleb128(&reading.cursor))
		entry.actions = read_pointer(&reading, encodings.actions);
	if (!reading.cursor.overrun && entry.start && entry.size)
		VEC_PUSH(&eh_frame->entries, entry);
}

static struct section find_section(Elf *elf, const char *name)
{
	GElf_Ehdr file;
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(binary_section(elf, name, &header), NULL);

	/* A relocatable file's tables lack their addresses. */
	if (!data || !data->d_buf || !gelf_getehdr(elf, &file) || file.e_type == ET_REL)
		return (struct section){0};
	return (struct section){data->d_buf, header.sh_addr, data->d_size,
				gelf_getclass(elf) == ELFCLASS32 ? 4 : 8, data};
}

DEFINE_ORDER(compare_entries, struct fde, start, size)

struct eh_frame *eh_frame_read(Elf *elf)
{
	struct eh_frame *eh_frame = must_calloc(1, sizeof *eh_frame);

	eh_frame->frames = find_section(elf, ".eh_frame");
	eh_frame->actions = find_section(elf, ".gcc_except_table");
	for (Dwarf_Off offset = 0; offset < eh_frame->frames.size;) {
		Dwarf_Off start = offset;
		Dwarf_CFI_Entry entry;

		if (!next_entry(elf, &eh_frame->frames, &offset, &entry) &&
		    !dwarf_cfi_cie_p(&entry))
			add_fde(eh_frame, elf, &entry.fde);
		if (offset <= start)
			break;
	}
	VEC_SORT(&eh_frame->entries, compare_entries);
	return eh_frame;
}

void eh_frame_free(struct eh_frame *eh_frame)
{
	VEC_FREE(&eh_frame->entries);
	free(eh_frame);
}

static const struct fde *find_entry(const struct eh_frame *eh_frame, uint64_t address)
{
	const struct fde *entry;
	size_t after;

	VEC_PARTITION(after, each, &eh_frame->entries, each->start <= address);
	entry = after ? &eh_frame->entries.items[after - 1] : NULL;
	return entry && address - entry->start < entry->size ? entry : NULL;
}

bool eh_frame_function(const struct eh_frame *eh_frame, uint64_t address, uint64_t *start,
		       uint64_t *size)
{
	const struct fde *entry = find_entry(eh_frame, address);

	if (!entry)
		return false;
	*start = entry->start;
	*size = entry->size;
	return true;
}

uint64_t eh_frame_landing_pad(const struct eh_frame *eh_frame, uint64_t site)
{
	const struct fde *entry = find_entry(eh_frame, site);

	if (!entry || !entry->actions)
		return 0;
	struct section_reader reading =
		read_at(&eh_frame->actions, entry->actions - eh_frame->actions.address);
	struct cursor *cursor = &reading.cursor;
	uint8_t encoding = cursor_u8(cursor);
	uint64_t base = encoding == DW_EH_PE_omit ? entry->start : read_pointer(&reading, encoding);

	if (cursor_u8(cursor) != DW_EH_PE_omit)
		cursor_uleb128(cursor); /* where the types are */
	encoding = cursor_u8(cursor);
	uint64_t table_size = cursor_uleb128(cursor);

	cursor->left = min_u64(cursor->left, table_size);
	while (cursor->left && !cursor->overrun) {
		uint64_t start = entry->start + read_form(&reading, encoding);
		uint64_t size = read_form(&reading, encoding);
		uint64_t pad = read_form(&reading, encoding);

		cursor_uleb128(cursor); /* the action */
		if (site - start < size && !cursor->overrun)
			return pad ? base + pad : 0;
	}
	return 0;
}
