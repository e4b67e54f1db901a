#include "image/search.h"

#include "base/number.h"
#include "base/text.h"
#include "image/archive.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FAULTS_TOLD = 3, PADDED_DIGITS = 40 };

/* Takes over the text. */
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

void search_free(struct search *search)
{
	VEC_EACH (fault, &search->faults)
		free(*fault);
	VEC_FREE(&search->faults);
	free(search->unreadable);
}

void search_append_faults(const struct search *search, struct buffer *text)
{
	VEC_EACH (fault, &search->faults)
		buffer_printf(text, "%s; ", *fault);
}

static void judge(struct search *search, const struct binary *binary)
{
	const char *reject_reason = search->reject_reason(search, binary);

	if (reject_reason) {
		if (*reject_reason)
			note_fault(search, must_asprintf("%s %s", binary->path, reject_reason));
	} else if (search->build_id && !symfs_same_build_id(search->build_id, binary->build_id)) {
		note_fault(search, must_asprintf("%s has %s%s", binary->path,
						 *binary->build_id ? "build id " : "no build id",
						 binary->build_id));
		search->mismatched = search->mismatched ? search->mismatched : binary;
	} else {
		search->found = binary;
		if (search->unreadable)
			remark_once("%s; using %s instead", search->unreadable, binary->path);
	}
}

bool path_is_absent(const char *path)
{
	const char *entry = archive_separator_on_disk(path);
	char *file = must_strndup(path, entry ? (size_t)(entry - path) : strlen(path));
	struct stat status;
	bool absent = stat(file, &status) ? errno != EACCES : S_ISDIR(status.st_mode);

	free(file);
	return absent;
}

void try_path(struct search *search, const char *path)
{
	const struct binary *binary;
	struct error error;

	if (search->found || !path || path_is_absent(path))
		return;
	binary = finder_open(search->finder, path, &error);
	if (binary) {
		judge(search, binary);
		return;
	}
	note_fault(search, must_strdup(error.message));
	if (!search->unreadable)
		search->unreadable = must_strdup(error.message);
}

void try_in(struct search *search, const struct symfs *tree, char *path)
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

static bool has_build_id_links(const struct symfs *tree, const char *folder)
{
	char *links = must_asprintf("%s/.build-id", folder);
	char *inside = tree ? symfs_path(tree, links) : NULL;
	const bool there = access(inside ? inside : links, F_OK) == 0;

	free(inside);
	free(links);
	return there;
}

/* FOLDER/.build-id/ab/cdef is the file or, in perf's cache, a folder that holds it. */
void try_build_id_links(struct search *search, const struct symfs *tree, const char *folder)
{
	static const char *const endings[] = {"", "/elf", "/vdso", ".debug", "/debug"};
	char id[2 * BUILD_ID_BYTES_LIMIT + 1];

	if (search->found || !search->build_id || !has_build_id_links(tree, folder))
		return;
	for (size_t way = 0; spell_build_id(search->build_id, &way, id);)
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

void try_perf_cache(struct search *search)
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

/* simpleperf's scripts make it in the current directory. */
void try_binary_cache(struct search *search)
{
	const char *path = search->name->path;
	char id[2 * BUILD_ID_BYTES_LIMIT + 1];

	for (size_t way = 0; search->build_id && spell_build_id(search->build_id, &way, id);)
		try_in(search, NULL,
		       must_asprintf("binary_cache/%s/%s", id, archive_base_name(path)));
	try_in(search, NULL, must_asprintf("binary_cache/%s", path + strspn(path, "/")));
}

void try_servers(struct search *search, enum debuginfod_file file)
{
	char id[2 * BUILD_ID_BYTES_LIMIT + 1];

	for (size_t way = 0;
	     !search->found && search->build_id && spell_build_id(search->build_id, &way, id);) {
		char *path = debuginfod_fetch(&search->finder->servers, file, id);

		try_path(search, path);
		free(path);
	}
}

void try_tree_by_build_id(struct search *search, struct symfs *tree)
{
	path_list paths = {0};

	if (search->build_id && !search->found)
		symfs_with_build_id(tree, search->build_id, &paths);
	VEC_EACH (path, &paths)
		try_path(search, *path);
	VEC_FREE(&paths);
}

/* With no build id to tell them apart, a name that several files have finds none. */
void try_tree_by_name(struct search *search, struct symfs *tree, const char *name)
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

char *find_kallsyms(const char *build_id)
{
	char *cache = perf_cache(), *path = NULL, id[2 * BUILD_ID_BYTES_LIMIT + 1];

	for (size_t way = 0; !path && spell_build_id(build_id, &way, id);) {
		path = must_asprintf("%s/[kernel.kallsyms]/%s/kallsyms", cache, id);
		if (path_is_absent(path)) {
			free(path);
			path = NULL;
		}
	}
	free(cache);
	return path;
}
