#include "image/eh_frame.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/number.h"

#include <dwarf.h>
#include <gelf.h>

enum { FORM_MASK = 0x0f, BASE_MASK = 0x70, AUGMENTATION_LIMIT = 16 };

struct section {
	const uint8_t *bytes;
	uint64_t address, size;
	size_t pointer_size;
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

static void read_no_more_than(struct section_reader *reading, uint64_t size)
{
	reading->cursor.left = min_u64(reading->cursor.left, size);
}

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && byte & 0x40 ? value | UINT64_MAX << shift << 6 : value;
	}
	cursor->overrun = true;
	return 0;
}

static uint64_t read_form(struct section_reader *reading, uint8_t encoding)
{
	struct cursor *cursor = &reading->cursor;

	switch (encoding & FORM_MASK) {
	case DW_EH_PE_absptr:
		return cursor_number(cursor, reading->section->pointer_size);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return read_leb128(cursor, encoding & DW_EH_PE_signed);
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

static bool read_encodings(const struct section *frames, uint64_t offset, struct encodings *out)
{
	struct section_reader reading = read_at(frames, offset);
	struct cursor *cursor = &reading.cursor;

	read_no_more_than(&reading, cursor_u32(cursor));
	uint32_t id = cursor_u32(cursor);
	uint8_t version = cursor_u8(cursor);

	if (id || cursor->overrun ||
	    !memchr(cursor->at, 0, min_u64(cursor->left, AUGMENTATION_LIMIT)))
		return false;
	const char *augmentation = cursor_text(cursor);

	*out = (struct encodings){DW_EH_PE_absptr, DW_EH_PE_omit};
	if (*augmentation != 'z')
		return !*augmentation;
	read_leb128(cursor, false); /* code alignment */
	read_leb128(cursor, true);  /* data alignment */
	if (version == 1)	    /* the return register */
		cursor_u8(cursor);
	else
		read_leb128(cursor, false);
	read_leb128(cursor, false); /* the size of what follows */
	for (const char *letter = augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			out->address = cursor_u8(cursor);
		else if (*letter == 'L')
			out->actions = cursor_u8(cursor);
		else if (*letter == 'P')
			read_form(&reading, cursor_u8(cursor));
	}
	return !cursor->overrun;
}

/* `offset` is just after the entry's length. */
static void read_entry(struct eh_frame *eh_frame, uint64_t offset, uint32_t length)
{
	struct section_reader reading = read_at(&eh_frame->frames, offset);
	struct encodings encodings;
	struct fde entry = {0};

	read_no_more_than(&reading, length);
	uint32_t back = cursor_u32(&reading.cursor);

	if (!back || !read_encodings(&eh_frame->frames, offset - back, &encodings))
		return;
	entry.start = read_pointer(&reading, encodings.address);
	entry.size = read_form(&reading, encodings.address);
	if (encodings.actions != DW_EH_PE_omit && read_leb128(&reading.cursor, false))
		entry.actions = read_pointer(&reading, encodings.actions);
	if (!reading.cursor.overrun && entry.start && entry.size)
		VEC_PUSH(&eh_frame->entries, entry);
}

static struct section find_section(Elf *elf, const char *wanted)
{
	size_t names;
	GElf_Ehdr file;

	/* A relocatable file's tables lack their addresses. */
	if (!elf || !gelf_getehdr(elf, &file) || file.e_type == ET_REL ||
	    elf_getshdrstrndx(elf, &names))
		return (struct section){0};
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		Elf_Data *data = name && !strcmp(name, wanted) ? elf_rawdata(section, NULL) : NULL;

		if (data && data->d_buf)
			return (struct section){data->d_buf, header.sh_addr, data->d_size,
						gelf_getclass(elf) == ELFCLASS32 ? 4 : 8};
	}
	return (struct section){0};
}

static int compare_entries(const void *a, const void *b)
{
	const struct fde *left = a, *right = b;

	return left->start != right->start ? COMPARE(left->start, right->start)
					   : COMPARE(left->size, right->size);
}

struct eh_frame *eh_frame_read(Elf *elf)
{
	struct eh_frame *eh_frame = must_calloc(1, sizeof *eh_frame);

	eh_frame->frames = find_section(elf, ".eh_frame");
	eh_frame->actions = find_section(elf, ".gcc_except_table");
	for (uint64_t offset = 0; offset + 4 <= eh_frame->frames.size;) {
		uint32_t length = load_u32(eh_frame->frames.bytes + offset);

		read_entry(eh_frame, offset + 4, length);
		offset += 4 + (uint64_t)length;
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
	const struct fde *entries = eh_frame->entries.items;
	size_t low = 0, high = eh_frame->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entries[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - entries[low - 1].start < entries[low - 1].size ? &entries[low - 1]
									       : NULL;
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
		read_leb128(cursor, false); /* where the types are */
	encoding = cursor_u8(cursor);
	read_no_more_than(&reading, read_leb128(cursor, false));
	while (cursor->left && !cursor->overrun) {
		uint64_t start = entry->start + read_form(&reading, encoding);
		uint64_t size = read_form(&reading, encoding);
		uint64_t pad = read_form(&reading, encoding);

		read_leb128(cursor, false); /* the action */
		if (site - start < size && !cursor->overrun)
			return pad ? base + pad : 0;
	}
	return 0;
}
