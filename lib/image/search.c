#include "image/search.h"

#include "base/bytes.h"
#include "base/number.h"
#include "base/text.h"
#include "image/archive.h"
#include "image/unpack.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG "/usr/lib/debug"

enum { FAULTS_TOLD = 3, PADDED_DIGITS = 40 };

struct search {
	struct finder *finder;
	const struct image_name *name;
	const char *build_id;
	/* Why a file will not do, whatever its build id; NULL if it will. */
	const char *(*objection)(const struct search *search, const struct binary *binary);
	const uint8_t *link_crc; /* what .gnu_debuglink expects, when there is no build id */

	const struct binary *found, *mismatched;
	VEC(char *) faults;
};

static void note_fault(struct search *search, char *fault)
{
	bool wanted = search->faults.count < FAULTS_TOLD;

	VEC_EACH (known, &search->faults)
		wanted &= strcmp(*known, fault) != 0;
	if (wanted)
		VEC_PUSH(&search->faults, fault);
	else
		free(fault);
}

static void forget_faults(struct search *search)
{
	VEC_EACH (fault, &search->faults)
		free(*fault);
	VEC_FREE(&search->faults);
}

static void judge(struct search *search, const struct binary *binary)
{
	const char *objection = search->objection(search, binary);

	if (objection) {
		note_fault(search, must_asprintf("%s %s", binary->path, objection));
	} else if (search->build_id && !symfs_same_build_id(search->build_id, binary->build_id)) {
		note_fault(search, must_asprintf("%s has %s%s", binary->path,
						 *binary->build_id ? "build id " : "no build id",
						 binary->build_id));
		search->mismatched = search->mismatched ? search->mismatched : binary;
	} else {
		search->found = binary;
	}
}

static bool is_absent(const char *path)
{
	const char *entry = archive_separator(path);
	char *file = must_strndup(path, entry ? (size_t)(entry - path) : strlen(path));
	struct stat status;
	bool absent = stat(file, &status) ? errno != EACCES : S_ISDIR(status.st_mode);

	free(file);
	return absent;
}

static void try_path(struct search *search, const char *path)
{
	const struct binary *binary;
	struct error error;

	if (search->found || !path || is_absent(path))
		return;
	binary = finder_open(search->finder, path, &error);
	if (binary)
		judge(search, binary);
	else
		note_fault(search, must_strdup(error.message));
}

/* Frees the path. A NULL tree is this machine's own. */
static void try_in(struct search *search, const struct symfs *tree, char *path)
{
	char *inside = tree && !search->found ? symfs_path(tree, path) : NULL;

	try_path(search, inside ? inside : path);
	free(inside);
	free(path);
}

/* Recorders pad a build id to 20 bytes, and stores name it by its real length, so each of the
 * usual lengths is a way to spell it. Returns false after the last. */
static bool spell_build_id(const char *build_id, size_t *way, char *spelled)
{
	const size_t given = min_u64(strlen(build_id), 2 * BUILD_ID_BYTES_LIMIT);
	const size_t lengths[] = {given, PADDED_DIGITS, 32, 16};

	for (; *way < COUNT_OF(lengths); ++*way) {
		size_t length = lengths[*way];

		if (length < max_u64(symfs_build_id_digits(build_id), 2) ||
		    (*way && length == given))
			continue;
		memset(spelled, '0', length);
		memcpy(spelled, build_id, min_u64(given, length));
		spelled[length] = '\0';
		++*way;
		return true;
	}
	return false;
}

/* FOLDER/.build-id/ab/cdef is the file or, in perf's cache, a folder that holds it. */
static void try_build_id_links(struct search *search, const struct symfs *tree, const char *folder)
{
	static const char *const endings[] = {"", "/elf", "/vdso", ".debug", "/debug"};
	char id[2 * BUILD_ID_BYTES_LIMIT + 1];

	for (size_t way = 0; search->build_id && spell_build_id(search->build_id, &way, id);)
		for (size_t i = 0; i < COUNT_OF(endings) && !search->found; i++)
			try_in(search, tree,
			       must_asprintf("%s/.build-id/%.2s/%s%s", folder, id, id + 2,
					     endings[i]));
}

static char *perf_cache(void)
{
	const char *set = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	return set && *set ? must_strdup(set) : must_asprintf("%s/.debug", home ? home : "");
}

static void try_perf_cache(struct search *search)
{
	static const char *const files[] = {"/elf", "/vdso", "/debug", ""};
	char *cache = perf_cache(), id[2 * BUILD_ID_BYTES_LIMIT + 1];

	try_build_id_links(search, NULL, cache);
	for (size_t way = 0; search->build_id && spell_build_id(search->build_id, &way, id);)
		for (size_t i = 0; i < COUNT_OF(files) && !search->found; i++)
			try_in(search, NULL,
			       must_asprintf("%s/%s/%s%s", cache, search->name->path, id,
					     files[i]));
	free(cache);
}

static void try_servers(struct search *search, enum debuginfod_file file)
{
	char id[2 * BUILD_ID_BYTES_LIMIT + 1];

	for (size_t way = 0;
	     !search->found && search->build_id && spell_build_id(search->build_id, &way, id);) {
		char *path = debuginfod_fetch(&search->finder->servers, file, id);

		try_path(search, path);
		free(path);
	}
}

static void try_tree_by_build_id(struct search *search, struct symfs *tree)
{
	path_list paths = {0};

	if (search->build_id && !search->found)
		symfs_with_build_id(tree, search->build_id, &paths);
	VEC_EACH (path, &paths)
		try_path(search, *path);
	VEC_FREE(&paths);
}

/* With no build id to tell them apart, a name that several files have finds none. */
static void try_tree_by_name(struct search *search, struct symfs *tree, const char *name)
{
	path_list paths = {0};

	if (!search->found)
		symfs_with_name(tree, name, &paths);
	if (paths.count > 1 && !search->build_id)
		note_fault(search, must_asprintf("%s has %zu files named %s", tree->root,
						 paths.count, name));
	else
		VEC_EACH (path, &paths)
			try_path(search, *path);
	VEC_FREE(&paths);
}

/* What the file is called, which for "[kernel.kallsyms]" and its like is not what the map says. */
static char *file_name_of(const struct image_name *name)
{
	const char *base = text_base_name(name->path);

	if (*base != '[')
		return must_strdup(base);
	if (name->kind == IMAGE_KERNEL)
		return must_strdup("vmlinux");
	return must_asprintf("%.*s%s", (int)strcspn(base + 1, "]"), base + 1,
			     name->kind == IMAGE_MODULE ? ".ko" : ".so");
}

bool name_is_anonymous(const struct image_name *name)
{
	const char *path = name->path;

	return name->kind == IMAGE_FILE && !name->build_id && !name->file &&
	       (!*path || text_starts_with(path, "//anon") || text_starts_with(path, "/memfd:") ||
		(*path == '[' && !text_starts_with(path, "[vdso")));
}

/* The likely places come before those that take reading a whole tree. */
static void try_everywhere(struct search *search)
{
	const struct image_name *name = search->name;
	struct finder *finder = search->finder;
	char *base = file_name_of(name);

	VEC_EACH (tree, &finder->trees)
		try_in(search, tree, must_strdup(name->path));
	VEC_EACH (tree, &finder->trees) {
		try_build_id_links(search, tree, "");
		try_in(search, tree, must_strdup(base));
	}
	try_path(search, name->file);
	VEC_EACH (tree, &finder->trees)
		try_tree_by_build_id(search, tree);
	VEC_EACH (tree, &finder->trees)
		try_tree_by_name(search, tree, base);
	try_path(search, name->path);
	try_perf_cache(search);
	try_in(search, NULL, must_asprintf("binary_cache/%s", name->path));
	try_build_id_links(search, NULL, SYSTEM_DEBUG);
	try_in(search, NULL, must_asprintf(SYSTEM_DEBUG "%s", name->path));
	try_servers(search, DEBUGINFOD_EXECUTABLE);
	/* Distributions publish a kernel only as the debug file, which has its code. */
	if (name->kind == IMAGE_KERNEL)
		try_servers(search, DEBUGINFOD_DEBUGINFO);
	free(base);
}

static const char *objection_to_code(const struct search *search, const struct binary *binary)
{
	const uint16_t *machines = search->finder->machines;

	if (!binary->elf)
		return "is not an ELF file";
	if (machines[0] && binary->machine != machines[0] && binary->machine != machines[1])
		return "is for another architecture";
	if (binary->debug_only)
		return "has debug information but no code";
	if (binary->type == ET_CORE)
		return "is a core dump";
	if (binary->type == ET_REL && search->name->kind == IMAGE_KERNEL)
		return "is not a kernel";
	return binary->segments.count ? NULL : "has nothing to load";
}

static const char *no_objection(const struct search *search, const struct binary *binary)
{
	(void)search, (void)binary;
	return NULL;
}

static void try_as_named(struct search *search)
{
	const struct image_name *name = search->name;

	try_path(search, name->file);
	VEC_EACH (tree, &search->finder->trees)
		try_in(search, tree, must_strdup(name->path));
	VEC_EACH (tree, &search->finder->trees)
		try_in(search, tree, must_strdup(text_base_name(name->path)));
	try_path(search, name->path);
}

static char *describe_failure(const struct search *search)
{
	const struct image_name *name = search->name;
	struct buffer text = {0};

	if (name_is_anonymous(name))
		return must_strdup("this memory has no file");
	VEC_EACH (fault, &search->faults)
		buffer_printf(&text, "%s; ", *fault);
	buffer_append_text(&text, "looked in ");
	VEC_EACH (tree, &search->finder->trees)
		buffer_printf(&text, "%s%s, ", tree->root,
			      access(tree->root, F_OK) ? " (which does not exist)" : "");
	if (name->file)
		buffer_printf(&text, "%s, ", name->file);
	if (*name->path != '[')
		buffer_printf(&text, "%s, ", name->path);
	if (search->build_id)
		buffer_printf(&text, "%s~/.debug, ", debuginfod_is_wanted() ? "debuginfod, " : "");
	buffer_append_text(&text, SYSTEM_DEBUG);
	if (name->kind == IMAGE_KERNEL && !search->finder->options->vmlinux)
		buffer_append_text(&text, "; give --vmlinux, or record with --kcore");
	return buffer_text(&text);
}

static const struct binary *find_core(struct finder *finder, const struct image_name *name)
{
	struct error ignored;
	const struct binary *file = NULL;

	if (name->file && (name->kind == IMAGE_KERNEL || name->kind == IMAGE_MODULE))
		file = finder_open(finder, name->file, &ignored);
	return file && file->type == ET_CORE ? file : NULL;
}

static void try_vmlinux(struct search *search)
{
	const struct image_options *options = search->finder->options;

	if (!options->vmlinux || search->name->kind != IMAGE_KERNEL)
		return;
	if (is_absent(options->vmlinux))
		note_fault(search, must_asprintf("%s is not there", options->vmlinux));
	try_path(search, options->vmlinux);
	if (!search->found && !(search->mismatched && options->allow_mismatched_build_id))
		remark("--vmlinux is not used: %s", search->faults.items[0]);
}

struct finding find_code(struct finder *finder, const struct image_name *name)
{
	struct search search = {finder, name, name->build_id, .objection = objection_to_code};
	struct finding finding = {.core = find_core(finder, name)};

	if (name->kind == IMAGE_MEMORY) {
		search = (struct search){finder, name, .objection = no_objection};
		try_as_named(&search);
	} else if (!name_is_anonymous(name)) {
		try_vmlinux(&search);
		try_everywhere(&search);
	}
	finding.binary = search.found;
	if (!search.found && search.mismatched && finder->options->allow_mismatched_build_id) {
		remark("using %s for %s, though its build id is not %s", search.mismatched->path,
		       name->path, name->build_id);
		finding.binary = search.mismatched;
	}
	if (!finding.binary && !finding.core) {
		finding.state = search.mismatched ? IMAGE_WRONG_BUILD_ID : IMAGE_MISSING;
		finding.problem = describe_failure(&search);
	}
	forget_faults(&search);
	return finding;
}

const struct binary *find_archive(struct finder *finder, const char *path)
{
	const struct image_name name = {.path = path};
	struct search search = {finder, &name, .objection = no_objection};

	try_as_named(&search);
	try_in(&search, NULL, must_asprintf("binary_cache/%s", path));
	forget_faults(&search);
	return search.found;
}

static const char *objection_to_link(const struct search *search, const struct binary *binary)
{
	if (search->link_crc &&
	    crc32_z(0, binary->bytes, binary->size) != load_u32(search->link_crc))
		return "has another checksum";
	return NULL;
}

static const char *objection_to_dwarf(const struct search *search, const struct binary *binary)
{
	return binary->has_dwarf ? objection_to_link(search, binary) : "has no DWARF";
}

static const char *objection_to_symtab(const struct search *search, const struct binary *binary)
{
	return binary->has_symtab ? objection_to_link(search, binary) : "has no symbols";
}

/* The places that gdb tries. The section holds a name, padding to four bytes, and a checksum. */
static void try_debug_link(struct search *search, const struct binary *binary)
{
	const Elf_Data *data = binary_section_data(binary->elf, ".gnu_debuglink");
	const char *recorded = search->name->path, *link;
	int folder = (int)(text_base_name(binary->path) - binary->path);
	int recorded_folder = (int)(text_base_name(recorded) - recorded);
	struct cursor cursor;
	char *system;

	if (!data)
		return;
	cursor = (struct cursor){data->d_buf, data->d_size, false};
	link = cursor_text(&cursor);
	if (cursor.left < sizeof(uint32_t))
		return;
	if (!search->build_id)
		search->link_crc = cursor.at + cursor.left - sizeof(uint32_t);
	try_in(search, NULL, must_asprintf("%.*s%s", folder, binary->path, link));
	try_in(search, NULL, must_asprintf("%.*s.debug/%s", folder, binary->path, link));
	system = must_asprintf(SYSTEM_DEBUG "%.*s%s", recorded_folder, recorded, link);
	VEC_EACH (tree, &search->finder->trees) {
		try_in(search, tree, must_strdup(system));
		try_in(search, tree, must_strdup(link));
	}
	try_in(search, NULL, system);
}

const struct binary *find_debug(struct finder *finder, const struct image_name *name,
				const struct binary *binary, enum debug_need need)
{
	struct search search = {finder, name, binary ? binary->build_id : name->build_id,
				.objection = need == NEED_DWARF ? objection_to_dwarf
								: objection_to_symtab};

	if (search.build_id && !*search.build_id)
		search.build_id = NULL;
	if (binary)
		try_debug_link(&search, binary);
	if (search.build_id) {
		VEC_EACH (tree, &finder->trees) {
			try_build_id_links(&search, tree, "");
			try_build_id_links(&search, tree, SYSTEM_DEBUG);
		}
		try_path(&search, name->file);
		try_build_id_links(&search, NULL, SYSTEM_DEBUG);
		try_in(&search, NULL, must_asprintf(SYSTEM_DEBUG "%s", name->path));
		try_perf_cache(&search);
		VEC_EACH (tree, &finder->trees)
			try_tree_by_build_id(&search, tree);
		try_servers(&search, DEBUGINFOD_DEBUGINFO);
	}
	forget_faults(&search);
	return search.found;
}

char *find_kallsyms(const char *build_id)
{
	char *cache = perf_cache(), *path = NULL, id[2 * BUILD_ID_BYTES_LIMIT + 1];

	for (size_t way = 0; !path && spell_build_id(build_id, &way, id);) {
		path = must_asprintf("%s/[kernel.kallsyms]/%s/kallsyms", cache, id);
		if (is_absent(path)) {
			free(path);
			path = NULL;
		}
	}
	free(cache);
	return path;
}
