#include "image/binary.h"

#include "base/number.h"
#include "base/text.h"
#include "image/archive.h"
#include "image/layout.h"
#include "image/module.h"
#include "image/unpack.h"

const char *binary_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *binary_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) &&
		    strcmp(binary_section_name(elf, header), name) == 0)
			return section;
	return NULL;
}

const Elf_Data *binary_section_data(Elf *elf, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_rawdata(binary_section(elf, name, &header), NULL);

	return data && data->d_buf ? data : NULL;
}

struct cursor binary_cursor(const Elf_Data *data)
{
	return data && data->d_buf ? (struct cursor){data->d_buf, data->d_size, false}
				   : (struct cursor){0};
}

bool binary_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (!gelf_getrel(data, index, &plain))
		return gelf_getrela(data, index, relocation);
	*relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
	return true;
}

static void read_notes(struct binary *binary, Elf_Data *notes)
{
	size_t at = 0, name, description;
	GElf_Nhdr note;

	while (notes && !binary->build_id[0] &&
	       (at = gelf_getnote(notes, at, &note, &name, &description))) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
		    memcmp(bytes + name, "GNU", sizeof "GNU") == 0 &&
		    note.n_descsz <= BUILD_ID_BYTES_LIMIT)
			text_from_bytes(binary->build_id, bytes + description, note.n_descsz);
	}
}

static void read_sections(struct binary *binary)
{
	bool has_code = false, lost_code = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *name;

		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_flags & SHF_EXECINSTR)
			*(header.sh_type == SHT_NOBITS ? &lost_code : &has_code) = true;
		if (header.sh_type == SHT_NOTE)
			read_notes(binary, elf_getdata(section, NULL));
		binary->has_symtab |= header.sh_type == SHT_SYMTAB;
		name = binary_section_name(binary->elf, &header);
		binary->has_compressed_sections |=
			header.sh_flags & SHF_COMPRESSED || text_starts_with(name, ".zdebug");
		binary->has_dwarf |=
			header.sh_type != SHT_NOBITS &&
			(strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0);
	}
	binary->debug_only = lost_code && !has_code;
}

static void read_program_headers(struct binary *binary)
{
	size_t count = 0;
	GElf_Phdr header;

	if (elf_getphdrnum(binary->elf, &count))
		return;
	for (size_t i = 0; i < min_u64(count, BINARY_SEGMENT_LIMIT); i++) {
		uint64_t size;

		if (!gelf_getphdr(binary->elf, (int)i, &header) || header.p_offset >= binary->size)
			continue;
		size = min_u64(header.p_filesz, binary->size - header.p_offset);
		size = min_u64(size, UINT64_MAX - header.p_vaddr);
		if (header.p_type == PT_LOAD && size)
			VEC_PUSH(&binary->segments,
				 (struct segment){header.p_offset, header.p_vaddr, size,
						  header.p_flags & PF_X});
		if (header.p_type == PT_NOTE && !binary->build_id[0] && binary->type != ET_CORE)
			read_notes(binary, elf_getdata_rawchunk(
						   binary->elf, (int64_t)header.p_offset, size,
						   header.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
	}
}

DEFINE_ORDER(compare_segments, struct segment, offset, vaddr)

static void read_headers(struct binary *binary)
{
	GElf_Ehdr header;

	if (binary->size < SELFMAG || memcmp(binary->bytes, ELFMAG, SELFMAG) != 0)
		return;
	elf_version(EV_CURRENT);
	binary->elf = elf_memory((char *)binary->bytes, binary->size);
	if (!gelf_getehdr(binary->elf, &header)) {
		elf_end(binary->elf);
		binary->elf = NULL;
		return;
	}
	binary->type = header.e_type;
	binary->machine = header.e_machine;
	binary->cut_short =
		header.e_shoff > binary->size ||
		(uint64_t)header.e_shnum * header.e_shentsize > binary->size - header.e_shoff;
	read_sections(binary);
	if (binary->type == ET_REL)
		module_lay_out(binary);
	else
		read_program_headers(binary);
	if (binary->type != ET_REL && binary->debug_only)
		layout_restore_stripped(binary);
	else if (binary->type != ET_REL)
		layout_add_code_sections(binary);
	VEC_SORT(&binary->segments, compare_segments);
}

static void use_unpacked(struct binary *binary)
{
	file_unmap(&binary->mapping);
	binary->bytes = binary->unpacked.bytes;
	binary->size = binary->unpacked.size;
}

static int load_entry(struct binary *binary, const char *separator, struct error *error)
{
	char *archive = must_strndup(binary->path, (size_t)(separator - binary->path));
	struct archive_entry entry = {.name = (char *)separator + strlen(ARCHIVE_SEPARATOR)};
	int result = file_map(&binary->mapping, archive, error);

	free(archive);
	if (result)
		return -1;
	if (archive_extract(&binary->mapping, &entry, &binary->unpacked, error))
		return error_prefix(error, "%s", binary->path);
	if (entry.in_place) {
		binary->bytes = binary->mapping.bytes + entry.offset;
		binary->size = entry.size;
	} else {
		use_unpacked(binary);
	}
	return 0;
}

static int load(struct binary *binary, struct error *error)
{
	const char *separator = archive_separator_on_disk(binary->path);

	if (separator)
		return load_entry(binary, separator, error);
	if (file_map(&binary->mapping, binary->path, error))
		return -1;
	binary->bytes = binary->mapping.bytes;
	binary->size = binary->mapping.size;
	if (!unpack_suffix(binary->path) || !decompress_recognises(binary->bytes, binary->size))
		return 0;
	if (unpack(binary->bytes, binary->size, &binary->unpacked, error))
		return error_prefix(error, "%s", binary->path);
	use_unpacked(binary);
	return 0;
}

struct binary *binary_open(const char *path, struct error *error)
{
	struct binary *binary = must_calloc(1, sizeof *binary);

	binary->path = must_strdup(path);
	if (load(binary, error)) {
		binary_free(binary);
		return NULL;
	}
	read_headers(binary);
	return binary;
}

struct binary *binary_from_buffer(struct buffer *bytes)
{
	struct binary *binary = must_calloc(1, sizeof *binary);

	binary->unpacked = *bytes;
	*bytes = (struct buffer){0};
	use_unpacked(binary);
	read_headers(binary);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	VEC_FREE(&binary->segments);
	file_unmap(&binary->mapping);
	buffer_free(&binary->unpacked);
	free(binary->path);
	free(binary);
}
