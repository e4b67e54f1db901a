/* The search for the file that has an image's code. */
#include "image/search.h"

#include "base/text.h"
#include "image/archive.h"

#include <fnmatch.h>
#include <unistd.h>

/* What the file is called, which for "[kernel.kallsyms]" and its like is not what the map says. */
static char *file_name_of(const struct image_name *name)
{
	const char *base = archive_base_name(name->path);

	if (*base != '[')
		return must_strdup(base);
	if (name->kind == IMAGE_KERNEL)
		return must_strdup("vmlinux");
	return must_asprintf("%.*s%s", (int)strcspn(base + 1, "]"), base + 1,
			     name->kind == IMAGE_MODULE ? ".ko" : ".so");
}

bool name_is_anonymous(const struct image_name *name)
{
	static const char *const starts[] = {"//anon",	  "/memfd:", "/anon_hugepage",
					     "/dev/zero", "/SYSV",   "["};
	const char *path = name->path;
	bool anonymous =
		!*path || (text_starts_with(path, "/tmp/perf-") && text_ends_with(path, ".map"));

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		anonymous |= text_starts_with(path, starts[i]);
	return anonymous && name->kind == IMAGE_FILE && !name->build_id && !name->file &&
	       !text_starts_with(path, "[vdso");
}

static const char *accept_any(const struct search *search, const struct binary *binary)
{
	(void)search, (void)binary;
	return NULL;
}

static void try_as_named(struct search *search)
{
	const struct image_name *name = search->name;

	try_path(search, name->file);
	VEC_EACH (tree, &search->finder->trees)
		try_in(search, *tree, must_strdup(name->path));
	VEC_EACH (tree, &search->finder->trees)
		try_in(search, *tree, must_strdup(text_base_name(name->path)));
	try_path(search, name->path);
}

const struct binary *find_archive(struct finder *finder, const char *path)
{
	const struct image_name name = {.path = path};
	struct search search = {finder, &name, .reject_reason = accept_any};

	try_as_named(&search);
	VEC_EACH (tree, &finder->trees)
		try_tree_by_name(&search, *tree, text_base_name(path));
	try_binary_cache(&search);
	search_free(&search);
	return search.found;
}

/* `entry` is what follows the "!": a path in the archive, or only a library's name. */
static void try_entry(struct search *search, const struct binary *archive, const char *entry)
{
	archive_entries libraries = {0};

	if (*entry == '/')
		try_in(search, NULL, must_asprintf("%s!%s", archive->path, entry));
	else
		archive_list_libraries(&archive->mapping, &libraries);
	VEC_EACH (library, &libraries)
		if (strcmp(text_base_name(library->name), entry) == 0)
			try_in(search, NULL,
			       must_asprintf("%s" ARCHIVE_SEPARATOR "%s", archive->path,
					     library->name));
	archive_entries_free(&libraries);
}

static void try_archive(struct search *search)
{
	const char *path = search->name->path, *end = archive_name_end(path);
	const struct binary *archive;
	char *archive_path;

	if (!end || search->found)
		return;
	archive_path = must_strndup(path, (size_t)(end - path));
	archive = find_archive(search->finder, archive_path);
	if (archive)
		try_entry(search, archive, end + 1);
	free(archive_path);
}

/* --symfs suggests that the recording is another machine's, whose files have the same paths. */
static void try_this_machine(struct search *search)
{
	const char *path = search->name->path;

	if (search->found)
		return;
	try_path(search, path);
	if (search->found && !search->build_id && search->finder->trees.count)
		remark_once("using this machine's %s: it is not under --symfs, and has no recorded "
			    "build id to check",
			    path);
}

/* Any program may have a file of that name. One that an earlier stage chose has had its remark. */
static void try_base_name(struct search *search, struct symfs *tree, const char *base,
			  bool anywhere)
{
	const struct image_name *name = search->name;

	if (search->found)
		return;
	if (anywhere)
		try_tree_by_name(search, tree, base);
	else
		try_in(search, tree, must_strdup(base));
	if (search->found && !search->build_id && text_compare(search->found->path, name->file))
		remark_once(
			"using %s for %s: only its name matches, and no build id was recorded to "
			"check it",
			search->found->path, name->path);
}

/* The likely places come before those that take reading a whole tree. */
static void try_everywhere(struct search *search)
{
	const struct image_name *name = search->name;
	struct finder *finder = search->finder;
	char *base = file_name_of(name);

	VEC_EACH (tree, &finder->trees)
		try_in(search, *tree, must_strdup(name->path));
	try_archive(search);
	VEC_EACH (tree, &finder->trees) {
		try_build_id_links(search, *tree, "");
		try_base_name(search, *tree, base, false);
	}
	try_path(search, name->file);
	VEC_EACH (tree, &finder->trees)
		try_tree_by_build_id(search, *tree);
	VEC_EACH (tree, &finder->trees)
		try_base_name(search, *tree, base, true);
	try_this_machine(search);
	try_perf_cache(search);
	try_binary_cache(search);
	try_build_id_links(search, NULL, SYSTEM_DEBUG);
	try_in(search, NULL, must_asprintf(SYSTEM_DEBUG "%s", name->path));
	try_servers(search, DEBUGINFOD_EXECUTABLE);
	/* Distributions publish a kernel only as the debug file, which has its code. */
	if (name->kind == IMAGE_KERNEL)
		try_servers(search, DEBUGINFOD_DEBUGINFO);
	free(base);
}

/* What this machine now has at the path is another file, unless a build id says otherwise. */
static void try_undeleted(struct search *search)
{
	const struct image_name *deleted = search->name;
	struct image_name name = *deleted;
	char *path;

	if (search->found || !text_ends_with(name.path, DELETED_SUFFIX))
		return;
	name.path = path = must_strndup(name.path, strlen(name.path) - strlen(DELETED_SUFFIX));
	search->name = &name;
	if (search->build_id)
		try_everywhere(search);
	VEC_EACH (tree, &search->finder->trees)
		try_in(search, *tree, must_strdup(path));
	VEC_EACH (tree, &search->finder->trees)
		try_in(search, *tree, must_strdup(text_base_name(path)));
	search->name = deleted;
	free(path);
}

static void try_host_vdso(struct search *search)
{
	const struct binary *vdso = NULL;

	if (!search->found && search->build_id && strcmp(search->name->path, VDSO_PATH) == 0)
		vdso = finder_host_vdso(search->finder);
	if (vdso && symfs_same_build_id(search->build_id, vdso->build_id))
		search->found = vdso;
}

static const char *reject_for_code(const struct search *search, const struct binary *binary)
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

/* The places that are searched by build id alone. */
static void append_stores(struct buffer *text)
{
	const char *set = getenv("PERF_BUILDID_DIR");

	buffer_printf(text, "%s%s, ", debuginfod_is_wanted() ? "debuginfod, " : "",
		      set && *set ? set : "~/.debug");
}

static char *describe_failure(const struct search *search)
{
	const struct image_name *name = search->name;
	const char *vmlinux = search->finder->options->vmlinux;
	struct buffer text = {0};

	if (name_is_anonymous(name))
		return must_strdup("this memory has no file");
	search_append_faults(search, &text);
	buffer_append_text(&text, "looked in ");
	VEC_EACH (tree, &search->finder->trees)
		buffer_printf(&text, "%s%s, ", (*tree)->root,
			      access((*tree)->root, F_OK) ? " (which does not exist)" : "");
	if (name->file)
		buffer_printf(&text, "%s, ", name->file);
	if (*name->path != '[')
		buffer_printf(&text, "%s, ", name->path);
	if (search->build_id)
		append_stores(&text);
	if (!access("binary_cache", F_OK))
		buffer_append_text(&text, "binary_cache, ");
	buffer_append_text(&text, SYSTEM_DEBUG);
	if (text_ends_with(name->path, DELETED_SUFFIX))
		buffer_append_text(&text,
				   "; put the file that was deleted at its path under --symfs");
	else if (name->kind == IMAGE_KERNEL)
		buffer_append_text(&text, vmlinux ? "; or record with --kcore"
						  : "; give --vmlinux, or record with --kcore");
	else if (!search->finder->options->symfs.count)
		buffer_append_text(&text, "; give --symfs DIR");
	return buffer_text(&text);
}

static const struct binary *find_core(struct finder *finder, const struct image_name *name)
{
	const struct binary *file;
	struct error error;

	if (!name->file || (name->kind != IMAGE_KERNEL && name->kind != IMAGE_MODULE) ||
	    path_is_absent(name->file))
		return NULL;
	file = finder_open(finder, name->file, &error);
	if (!file)
		remark_once("%s", error.message);
	else if (!file->elf)
		remark_once("%s is not used: it is not an ELF file", name->file);
	return file && file->type == ET_CORE ? file : NULL;
}

static bool is_kernel(const struct image_name *name)
{
	const char *base = text_base_name(name->path);

	return name->kind == IMAGE_KERNEL || strcmp(base, "vmlinux") == 0 ||
	       fnmatch("vmlinux-[0-9]*", base, 0) == 0;
}

static void try_vmlinux(struct search *search)
{
	const struct image_options *options = search->finder->options;

	if (!options->vmlinux || !is_kernel(search->name) || path_is_absent(options->vmlinux))
		return;
	try_path(search, options->vmlinux);
	if (!search->found && !(search->mismatched && options->allow_mismatched_build_id))
		remark_once("--vmlinux is not used: %s", search->faults.items[0]);
}

struct finding find_code(struct finder *finder, const struct image_name *name)
{
	struct search search = {finder, name, name->build_id, .reject_reason = reject_for_code};
	struct finding finding = {.core = find_core(finder, name)};

	if (name->kind == IMAGE_MEMORY) {
		search = (struct search){finder, name, .reject_reason = accept_any};
		try_as_named(&search);
	} else if (!name_is_anonymous(name)) {
		try_vmlinux(&search);
		try_host_vdso(&search);
		try_everywhere(&search);
		try_undeleted(&search);
	}
	finding.binary = search.found;
	if (!search.found && search.mismatched && finder->options->allow_mismatched_build_id) {
		remark_once("using %s for %s, though its build id is not %s",
			    search.mismatched->path, name->path, name->build_id);
		finding.binary = search.mismatched;
	}
	if (!finding.binary && !finding.core) {
		finding.state = search.mismatched ? IMAGE_WRONG_BUILD_ID : IMAGE_MISSING;
		finding.problem = describe_failure(&search);
	}
	search_free(&search);
	return finding;
}
