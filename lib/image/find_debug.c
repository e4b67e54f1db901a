/* The search for a separate file with an image's symbols or DWARF. */
#include "image/search.h"

#include "base/bytes.h"
#include "base/text.h"
#include "image/archive.h"

#include <zlib.h>

enum { SMALL_TREE = 100 }; /* files */

static const char *reject(const struct search *search, const struct binary *binary,
			  bool has_sections)
{
	if (!binary->elf)
		return "is not an ELF file";
	if (!has_sections)
		return binary->cut_short ? "is cut short" : "";
	if (search->link_crc &&
	    crc32_z(0, binary->bytes, binary->size) != load_u32(search->link_crc))
		return "has another checksum";
	return NULL;
}

static const char *reject_for_dwarf(const struct search *search, const struct binary *binary)
{
	return reject(search, binary, binary->has_dwarf);
}

static const char *reject_for_symtab(const struct search *search, const struct binary *binary)
{
	return reject(search, binary, binary->has_symtab);
}

/* The places that gdb tries. The section holds a name, padding to four bytes, and a checksum. */
static void try_debug_link(struct search *search, const struct binary *binary)
{
	struct cursor cursor = binary_cursor(binary_section_data(binary->elf, ".gnu_debuglink"));
	const char *recorded = search->name->path, *link = cursor_text(&cursor);
	int folder = (int)(text_base_name(binary->path) - binary->path);
	int recorded_folder = (int)(text_base_name(recorded) - recorded);
	char *system;

	if (cursor.left < sizeof(uint32_t))
		return;
	if (!search->build_id)
		search->link_crc = cursor.at + cursor.left - sizeof(uint32_t);
	try_in(search, NULL, must_asprintf("%.*s%s", folder, binary->path, link));
	try_in(search, NULL, must_asprintf("%.*s.debug/%s", folder, binary->path, link));
	system = must_asprintf(SYSTEM_DEBUG "%.*s%s", recorded_folder, recorded, link);
	VEC_EACH (tree, &search->finder->trees) {
		try_in(search, *tree, must_strdup(system));
		try_in(search, *tree, must_strdup(link));
	}
	try_in(search, NULL, system);
}

/* Nearly every run meets a stripped library, which is not worth opening a large tree for. */
static void try_whole_tree(struct search *search, struct symfs *tree, enum debug_need need)
{
	const char *base = archive_base_name(search->name->path);
	char *suffixed = must_asprintf("%s.debug", base);

	try_tree_by_name(search, tree, base);
	try_tree_by_name(search, tree, suffixed);
	if (need == NEED_DWARF || (!search->found && symfs_file_count(tree) <= SMALL_TREE))
		try_tree_by_build_id(search, tree);
	free(suffixed);
}

static void try_by_build_id(struct search *search, enum debug_need need)
{
	VEC_EACH (tree, &search->finder->trees) {
		try_build_id_links(search, *tree, "");
		try_build_id_links(search, *tree, SYSTEM_DEBUG);
		try_in(search, *tree, must_asprintf(SYSTEM_DEBUG "%s", search->name->path));
	}
	try_path(search, search->name->file);
	try_build_id_links(search, NULL, SYSTEM_DEBUG);
	try_in(search, NULL, must_asprintf(SYSTEM_DEBUG "%s", search->name->path));
	try_perf_cache(search);
	try_binary_cache(search);
	VEC_EACH (tree, &search->finder->trees)
		try_whole_tree(search, *tree, need);
	try_servers(search, DEBUGINFOD_DEBUGINFO);
}

struct finding find_debug(struct finder *finder, const struct image_name *name,
			  const struct binary *binary, enum debug_need need)
{
	struct search search = {finder, name, binary ? binary->build_id : name->build_id,
				.reject_reason =
					need == NEED_DWARF ? reject_for_dwarf : reject_for_symtab};
	struct buffer faults = {0};

	if (search.build_id && !*search.build_id)
		search.build_id = NULL;
	if (binary)
		try_debug_link(&search, binary);
	if (search.build_id)
		try_by_build_id(&search, need);
	if (!search.found && binary && binary->cut_short)
		buffer_printf(&faults, "%s is cut short; ", binary->path);
	else if (!search.found)
		search_append_faults(&search, &faults);
	search_free(&search);
	if (faults.size)
		buffer_append_text(&faults, "put a good copy under --symfs");
	return (struct finding){.binary = search.found,
				.problem = faults.size ? buffer_text(&faults) : NULL};
}
