/* libdw reads no packages before release 0.191, and it joins a split unit to its skeleton only if
 * it opens the .dwo file itself. So each unit is cut out of the package into a .dwo file in memory,
 * and libdw is given a stand-in for the skeleton that names that file.
 *
 * The index is as in DWARF 5, section 7.3.5; GNU's version 2 has the same layout. */
#include "resolve/dwarf/package.h"

#include "base/bytes.h"
#include "base/file.h"
#include "image/binary.h"
#include "resolve/dwarf/sections.h"

#include <dwarf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };
enum { SECTION_LIMIT = 8, NAME_LIMIT = 32 };

struct unit_index {
	uint32_t version, columns, units, slots;
	const uint8_t *ids, *rows, *column_kinds, *offsets, *sizes;
};

/* An ELF file in memory. Its first sections stay, and the rest change from unit to unit. */
struct scratch_elf {
	int fd;
	uint16_t lasting;
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr sections[SECTION_LIMIT];
		char names[SECTION_LIMIT][NAME_LIMIT];
	} head;
};

struct dwarf_package {
	struct mapped_file file;
	Elf *elf;
	struct sections expanded;
	struct unit_index index;
	struct scratch_elf dwo, skeleton;
	Dwarf *stand_in;
};

static struct cursor section_bytes(Elf *elf, const char *name)
{
	return binary_cursor(sections_data(elf, name));
}

static bool scratch_add(struct scratch_elf *scratch, const char *name, struct cursor bytes)
{
	uint16_t number = scratch->head.file.e_shnum;
	const Elf64_Shdr *last = &scratch->head.sections[number - 1];
	uint64_t offset = last->sh_offset + last->sh_size;

	if (!bytes.left)
		return true;
	scratch->head.file.e_shnum++;
	snprintf(scratch->head.names[number], NAME_LIMIT, "%s", name);
	scratch->head.sections[number] = (Elf64_Shdr){.sh_name = number * NAME_LIMIT,
						      .sh_type = SHT_PROGBITS,
						      .sh_offset = offset,
						      .sh_size = bytes.left};
	return lseek(scratch->fd, (off_t)offset, SEEK_SET) >= 0 &&
	       !file_write_all(scratch->fd, bytes.at, bytes.left);
}

static bool scratch_open(struct scratch_elf *scratch)
{
	scratch->head.file = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 2,
		.e_shstrndx = 1,
	};
	scratch->head.sections[1] =
		(Elf64_Shdr){.sh_type = SHT_STRTAB,
			     .sh_offset = sizeof scratch->head - sizeof scratch->head.names,
			     .sh_size = sizeof scratch->head.names};
	scratch->fd = memfd_create("dwarf", MFD_CLOEXEC);
	return scratch->fd >= 0;
}

static bool scratch_finish(struct scratch_elf *scratch)
{
	bool is_written = pwrite(scratch->fd, &scratch->head, sizeof scratch->head, 0) ==
			  (ssize_t)sizeof scratch->head;

	scratch->head.file.e_shnum = scratch->lasting;
	return is_written;
}

static bool scratch_keep(struct scratch_elf *scratch, Elf *elf, const char *name)
{
	bool is_added = scratch_add(scratch, name, section_bytes(elf, name));

	scratch->lasting = scratch->head.file.e_shnum;
	return is_added;
}

static bool read_index(struct unit_index *index, struct cursor bytes)
{
	index->version = cursor_u32(&bytes);
	index->columns = cursor_u32(&bytes);
	index->units = cursor_u32(&bytes);
	index->slots = cursor_u32(&bytes);
	if ((index->version != 2 && index->version != 5) || index->columns > UINT8_MAX)
		return false;
	uint64_t table_size = UINT64_C(4) * index->columns * index->units;

	return (index->ids = cursor_take(&bytes, UINT64_C(8) * index->slots)) &&
	       (index->rows = cursor_take(&bytes, UINT64_C(4) * index->slots)) &&
	       (index->column_kinds = cursor_take(&bytes, UINT64_C(4) * index->columns)) &&
	       (index->offsets = cursor_take(&bytes, table_size)) &&
	       (index->sizes = cursor_take(&bytes, table_size));
}

static int read_package(struct dwarf_package *package, const char *path, struct error *error)
{
	if (file_map(&package->file, path, error))
		return -1;
	if (package->file.bytes)
		package->elf = elf_memory((char *)package->file.bytes, package->file.size);
	sections_expand(&package->expanded, package->elf);
	/* This fails on the sections that are not compressed, and leaves them as they are. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(package->elf, section));)
		elf_compress(section, 0, 0);
	if (!read_index(&package->index, section_bytes(package->elf, ".debug_cu_index")))
		return error_set(error, "%s has no valid index of units", path);
	return 0;
}

struct dwarf_package *dwarf_package_open(const char *path, Elf *skeletons, struct error *error)
{
	struct dwarf_package *package = must_calloc(1, sizeof *package);

	package->dwo.fd = package->skeleton.fd = -1;
	if (!read_package(package, path, error)) {
		if (scratch_open(&package->dwo) && scratch_open(&package->skeleton) &&
		    scratch_keep(&package->dwo, package->elf, ".debug_str.dwo") &&
		    scratch_keep(&package->skeleton, skeletons, ".debug_addr") &&
		    scratch_keep(&package->skeleton, skeletons, ".debug_ranges") &&
		    scratch_keep(&package->skeleton, skeletons, ".debug_rnglists"))
			return package;
		error_errno(error, "cannot unpack %s", path);
	}
	dwarf_package_close(package);
	return NULL;
}

void dwarf_package_close(struct dwarf_package *package)
{
	if (!package)
		return;
	dwarf_end(package->stand_in);
	if (package->dwo.fd >= 0)
		close(package->dwo.fd);
	if (package->skeleton.fd >= 0)
		close(package->skeleton.fd);
	sections_free(&package->expanded);
	elf_end(package->elf);
	file_unmap(&package->file);
	free(package);
}

/* From 1; 0 if the unit is not there. */
static uint32_t find_row(const struct unit_index *index, uint64_t id)
{
	uint64_t mask = index->slots - 1, slot = id & mask;

	for (uint32_t tries = 0; tries < index->slots; tries++) {
		uint32_t row = load_u32(index->rows + 4 * slot);

		if (!row || load_u64(index->ids + 8 * slot) == id)
			return row <= index->units ? row : 0;
		slot = (slot + ((id >> 32 & mask) | 1)) & mask;
	}
	return 0;
}

static bool add_contribution(struct dwarf_package *package, uint32_t row, uint32_t kind,
			     const char *name)
{
	const struct unit_index *index = &package->index;
	struct cursor whole = section_bytes(package->elf, name);

	for (size_t column = 0; column < index->columns; column++) {
		size_t cell = 4 * ((size_t)(row - 1) * index->columns + column);
		uint32_t offset = load_u32(index->offsets + cell);
		uint32_t size = load_u32(index->sizes + cell);

		if (load_u32(index->column_kinds + 4 * column) != kind || !size)
			continue;
		return (uint64_t)offset + size <= whole.left &&
		       scratch_add(&package->dwo, name,
				   (struct cursor){.at = whole.at + offset, .left = size});
	}
	return true;
}

static bool cut_out(struct dwarf_package *package, uint32_t row)
{
	bool is_whole =
		add_contribution(package, row, COLUMN_INFO, ".debug_info.dwo") &&
		add_contribution(package, row, COLUMN_ABBREV, ".debug_abbrev.dwo") &&
		add_contribution(package, row, COLUMN_STR_OFFSETS, ".debug_str_offsets.dwo") &&
		(package->index.version < 5 ||
		 add_contribution(package, row, COLUMN_RNGLISTS, ".debug_rnglists.dwo"));

	return scratch_finish(&package->dwo) && is_whole;
}

static uint32_t section_offset(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	return dwarf_formudata(dwarf_attr(unit, name, &attribute), &offset) ? 0 : offset;
}

#define ULEB128_PAIR(number) ((number) & 0x7f) | 0x80, (number) >> 7

/* In DWARF 4 with GNU's attributes, which libdw joins to a split unit of either version. */
static bool write_stand_in(struct dwarf_package *package, Dwarf_Die *skeleton, uint64_t id)
{
	/* clang-format off */
	static const uint8_t abbreviations[] = {
		1, DW_TAG_compile_unit, DW_CHILDREN_no,
		ULEB128_PAIR(DW_AT_GNU_dwo_id), DW_FORM_data8,
		DW_AT_low_pc, DW_FORM_addr,
		ULEB128_PAIR(DW_AT_GNU_addr_base), DW_FORM_sec_offset,
		ULEB128_PAIR(DW_AT_GNU_ranges_base), DW_FORM_sec_offset,
		ULEB128_PAIR(DW_AT_GNU_dwo_name), DW_FORM_string,
		0, 0, 0,
	};
	/* clang-format on */
	Dwarf_Addr low_pc;
	struct __attribute__((packed)) {
		uint32_t length;
		uint16_t version;
		uint32_t abbreviations;
		uint8_t address_size, abbreviation;
		uint64_t id, low_pc;
		uint32_t addr_base, ranges_base;
		char name[NAME_LIMIT];
	} unit = {
		.length = sizeof unit - sizeof unit.length,
		.version = 4,
		.address_size = sizeof unit.low_pc,
		.abbreviation = 1,
		.id = id,
		.low_pc = dwarf_lowpc(skeleton, &low_pc) ? 0 : low_pc,
		.addr_base = section_offset(skeleton, DW_AT_addr_base) |
			     section_offset(skeleton, DW_AT_GNU_addr_base),
		.ranges_base = section_offset(skeleton, DW_AT_GNU_ranges_base),
	};

	snprintf(unit.name, sizeof unit.name, "/proc/self/fd/%d", package->dwo.fd);
	bool is_whole =
		scratch_add(&package->skeleton, ".debug_abbrev",
			    (struct cursor){.at = abbreviations, .left = sizeof abbreviations}) &&
		scratch_add(&package->skeleton, ".debug_info",
			    (struct cursor){.at = (const uint8_t *)&unit, .left = sizeof unit});

	return scratch_finish(&package->skeleton) && is_whole;
}

bool dwarf_package_find(struct dwarf_package *package, Dwarf_Die *skeleton, Dwarf_Die *split)
{
	uint64_t id = 0;
	Dwarf_CU *unit;

	dwarf_end(package->stand_in);
	package->stand_in = NULL;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	uint32_t row = find_row(&package->index, id);

	if (!row || !cut_out(package, row) || !write_stand_in(package, skeleton, id))
		return false;
	package->stand_in = dwarf_begin(package->skeleton.fd, DWARF_C_READ);
	return !dwarf_get_units(package->stand_in, NULL, &unit, NULL, NULL, NULL, split) &&
	       split->cu;
}
