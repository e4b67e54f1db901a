#include "image/module.h"

#include "base/number.h"
#include "base/search.h"
#include "base/text.h"
#include "image/unpack.h"

enum { ALIGNMENT_LIMIT = 1 << 21, SECTION_GAP = 4096, PLT_ALIGNMENT = 64 };

static bool is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == (SHF_ALLOC | SHF_EXECINSTR);
}

static uint64_t aligned(uint64_t position, const GElf_Shdr *header)
{
	uint64_t alignment = min_u64(max_u64(header->sh_addralign, 1), ALIGNMENT_LIMIT);

	return (position + alignment - 1) / alignment * alignment;
}

static bool is_in_file(const struct binary *module, const GElf_Shdr *header)
{
	return header->sh_type != SHT_NOBITS && header->sh_size &&
	       header->sh_offset <= module->size &&
	       header->sh_size <= module->size - header->sh_offset;
}

/* The kernel decides the size of these as it loads the module. */
static bool is_resized(const char *name)
{
	return strcmp(name, ".plt") == 0 || strcmp(name, ".text.ftrace_trampoline") == 0;
}

static bool stays_loaded(const char *name)
{
	return !text_starts_with(name, ".init");
}

/* The kernel places the sections of code in order, those for initialisation elsewhere. */
void module_lay_out(struct binary *module)
{
	enum { BEFORE_TEXT, KNOWN, AFTER_RESIZED } stage = BEFORE_TEXT;
	VEC(struct segment) elsewhere = {0};
	uint64_t position = 0, text_position = 0, placed_size = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		const char *name;
		bool stays;

		if (!gelf_getshdr(section, &header) || !is_code(&header))
			continue;
		name = binary_section_name(module->elf, &header);
		stays = stays_loaded(name);
		position = stays ? aligned(position, &header) : position;
		if (stage == BEFORE_TEXT && strcmp(name, ".text") == 0) {
			text_position = position;
			stage = KNOWN;
		} else if (stage == KNOWN && is_resized(name)) {
			stage = AFTER_RESIZED;
		}
		if (is_in_file(module, &header)) {
			struct segment segment = {header.sh_offset, position - text_position,
						  header.sh_size, true};

			if (stage == KNOWN && stays) {
				VEC_PUSH(&module->segments, segment);
				placed_size = segment.vaddr + segment.size;
			} else {
				VEC_PUSH(&elsewhere, segment);
			}
		}
		position += stays ? min_u64(header.sh_size, module->size) : 0;
	}
	position = placed_size;
	VEC_EACH (segment, &elsewhere) {
		segment->vaddr = (position / SECTION_GAP + 1) * SECTION_GAP;
		position = segment->vaddr + segment->size;
		VEC_PUSH(&module->segments, *segment);
	}
	VEC_FREE(&elsewhere);
}

const struct segment *module_segment(const struct binary *module, size_t section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(module->elf, section), &header) || !is_code(&header) ||
	    !is_in_file(module, &header))
		return NULL;
	/* A segment's first member is its offset. */
	return bsearch(&header.sh_offset, module->segments.items, module->segments.count,
		       sizeof(struct segment), compare_leading_u64);
}

struct module_placement module_unplaced(const struct binary *module, uint64_t base)
{
	uint64_t *segments = must_calloc(module->segments.count, sizeof *segments);

	for (size_t i = 0; i < module->segments.count; i++)
		segments[i] = MODULE_UNPLACED;
	return (struct module_placement){base, MODULE_UNPLACED, MODULE_UNPLACED, segments};
}

/* Places a section at `position`, unless its address is known. Returns where it ends. */
static uint64_t place_section(const struct binary *module, struct module_placement *placement,
			      Elf_Scn *section, const GElf_Shdr *header, uint64_t position)
{
	const struct segment *segment = module_segment(module, elf_ndxscn(section));
	const bool is_text = strcmp(binary_section_name(module->elf, header), ".text") == 0;
	uint64_t unused = MODULE_UNPLACED;
	uint64_t *address =
		segment ? &placement->segments[segment - module->segments.items] : &unused;

	if (is_text && placement->text != MODULE_UNPLACED)
		*address = placement->text;
	if (*address == MODULE_UNPLACED && position != MODULE_UNPLACED)
		*address = aligned(position, header);
	if (is_text)
		placement->text = *address;
	return add_saturating(*address, min_u64(header->sh_size, module->size));
}

void module_place(const struct binary *module, struct module_placement *placement)
{
	uint64_t position = placement->base;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? binary_section_name(module->elf, &header)
					   : ".init";

		if (strcmp(name, ".plt") == 0 && position != MODULE_UNPLACED)
			placement->plt =
				aligned(position, &(GElf_Shdr){.sh_addralign = PLT_ALIGNMENT});
		/* Whatever flags the linker gave these, the loader makes them code. */
		if (is_resized(name))
			position = MODULE_UNPLACED;
		else if (stays_loaded(name) && is_code(&header))
			position = place_section(module, placement, section, &header, position);
	}
}

bool module_is_named(const char *path)
{
	const char *suffix = unpack_suffix(path);
	const size_t length = suffix ? (size_t)(suffix - path) : strlen(path);

	return length >= strlen(".ko") && text_starts_with(path + length - strlen(".ko"), ".ko");
}
