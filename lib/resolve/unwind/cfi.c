#include "resolve/unwind/cfi.h"

#include "image/binary.h"

#include <fcntl.h>
#include <unistd.h>

/* A row takes up to 2 KB. Past this many they are all dropped, and found again when needed. */
enum { ROW_LIMIT = 1 << 15 };

struct image_cfi {
	struct image *key;
	Dwarf_CFI *eh_frame;
	bool sought_debug_frame;
	Elf *debug_file;
	Dwarf *debug;
};

struct cfi_row {
	struct {
		struct image *image;
		uint64_t offset;
	} key;
	Dwarf_Frame *rules;
};

struct cfi_cache cfi_cache_new(void)
{
	return (struct cfi_cache){TABLE_OF(struct image_cfi), TABLE_OF(struct cfi_row)};
}

static void drop_rows(struct cfi_cache *cache)
{
	TABLE_EACH (struct cfi_row, row, &cache->rows)
		free(row->rules);
	table_free(&cache->rows);
}

void cfi_cache_free(struct cfi_cache *cache)
{
	drop_rows(cache);
	TABLE_EACH (struct image_cfi, cfi, &cache->images) {
		dwarf_cfi_end(cfi->eh_frame);
		dwarf_end(cfi->debug);
		elf_end(cfi->debug_file);
	}
	table_free(&cache->images);
}

static bool has_debug_frame(Elf *elf)
{
	GElf_Shdr header;

	return elf && (binary_section(elf, ".debug_frame", &header) ||
		       binary_section(elf, ".zdebug_frame", &header));
}

/* libdw decompresses sections in place, so it gets a handle of its own. */
static void open_debug_frame(struct image_cfi *cfi)
{
	const char *path = NULL;
	int fd;

	cfi->sought_debug_frame = true;
	if (has_debug_frame(image_elf(cfi->key)))
		path = image_name(cfi->key)->file;
	else if (has_debug_frame(image_debug_elf(cfi->key)))
		path = image_debug_file(cfi->key);
	if (!path || (fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return;
	cfi->debug_file = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	cfi->debug = dwarf_begin_elf(cfi->debug_file, DWARF_C_READ, NULL);
	elf_cntl(cfi->debug_file, ELF_C_FDDONE);
	close(fd);
}

static Dwarf_Frame *read_rules(struct cfi_cache *cache, struct image *image, uint64_t offset)
{
	Dwarf_Frame *rules = NULL;
	struct image_cfi *cfi;
	uint64_t vaddr;
	bool added;

	if (!image_vaddr(image, offset, &vaddr))
		return NULL;
	cfi = table_add(&cache->images, (const void *)&image, &added);
	if (added)
		cfi->eh_frame = dwarf_getcfi_elf(image_elf(image));
	if (dwarf_cfi_addrframe(cfi->eh_frame, vaddr, &rules) == 0)
		return rules;
	if (!cfi->sought_debug_frame)
		open_debug_frame(cfi);
	return dwarf_cfi_addrframe(dwarf_getcfi(cfi->debug), vaddr, &rules) == 0 ? rules : NULL;
}

Dwarf_Frame *cfi_rules_at(struct cfi_cache *cache, struct image *image, uint64_t offset)
{
	struct cfi_row like = {{image, offset}, NULL}, *row;
	bool added;

	if (cache->rows.count == ROW_LIMIT)
		drop_rows(cache);
	row = table_add(&cache->rows, &like.key, &added);
	if (added)
		row->rules = read_rules(cache, image, offset);
	return row->rules;
}
