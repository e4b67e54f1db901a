#include "image/layout.h"

#include "base/number.h"

/* objcopy moves the offsets. Linkers put each segment at the first offset after the last one that
 * is congruent to its address, and only data, which comes after the code, is shorter on disk. */
void layout_restore_stripped(struct binary *binary)
{
	uint64_t end = 0;
	GElf_Phdr header;

	binary->segments.count = 0;
	for (int i = 0; i < BINARY_SEGMENT_LIMIT && gelf_getphdr(binary->elf, i, &header); i++) {
		uint64_t size = min_u64(header.p_memsz, UINT64_MAX - header.p_vaddr), offset;
		bool unchanged = header.p_flags & PF_X && header.p_filesz == header.p_memsz;

		if (header.p_type != PT_LOAD || !size)
			continue;
		offset = unchanged ? header.p_offset
				   : end + (header.p_vaddr - end) % max_u64(header.p_align, 1);
		if (offset < end || __builtin_add_overflow(offset, size, &end))
			return;
		VEC_PUSH(&binary->segments,
			 (struct segment){offset, header.p_vaddr, size, header.p_flags & PF_X});
	}
}

static bool is_loaded(const struct binary *binary, const GElf_Shdr *section)
{
	VEC_EACH (segment, &binary->segments) {
		uint64_t inside = section->sh_addr - segment->vaddr;

		if (inside < segment->size && segment->size - inside >= section->sh_size)
			return true;
	}
	return false;
}

void layout_add_code_sections(struct binary *binary)
{
	enum { SECTION_LIMIT = 16 };
	GElf_Shdr header;
	size_t count;

	if (elf_getshdrnum(binary->elf, &count) || count > SECTION_LIMIT)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_type == SHT_PROGBITS && header.sh_size &&
		    header.sh_offset <= binary->size &&
		    header.sh_size <=
			    min_u64(binary->size - header.sh_offset, UINT64_MAX - header.sh_addr) &&
		    !is_loaded(binary, &header))
			VEC_PUSH(&binary->segments,
				 (struct segment){header.sh_offset, header.sh_addr, header.sh_size,
						  true});
}
