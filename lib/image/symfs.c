#include "image/symfs.h"

#include "base/number.h"
#include "base/text.h"
#include "image/archive.h"
#include "image/module.h"
#include "image/unpack.h"
#include "record/record.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LINK_LIMIT = 40, DEPTH_LIMIT = 64, RECORDED_DIGITS = 40 };

/* Files with one build id, or one name, are chained by index + 1. */
struct symfs_file {
	const char *path;
	uint32_t next;
};

struct file_chain {
	uint32_t key;
	uint32_t first, last;
};

struct symfs *symfs_open(const char *root)
{
	static VEC(struct symfs *) opened;
	struct symfs *symfs;

	VEC_EACH (known, &opened)
		if (strcmp((*known)->root, root) == 0)
			return *known;
	symfs = must_calloc(1, sizeof *symfs);
	symfs->root = must_strdup(root);
	VEC_PUSH(&opened, symfs);
	return symfs;
}

static void drop_last_part(struct buffer *path, size_t root_length)
{
	const uint8_t *slash = memrchr(path->bytes + root_length, '/', path->size - root_length);

	path->size = slash ? (size_t)(slash - path->bytes) : root_length;
}

/* Follows links as the kernel would after chroot(). */
static char *resolve_inside(const char *root, const char *path)
{
	struct buffer done = {0};
	char *rest = must_strdup(path), *at = rest, target[PATH_MAX];
	int links = 0;

	buffer_append_text(&done, root);
	while (*(at += strspn(at, "/")) && links < LINK_LIMIT && done.size < PATH_MAX) {
		int length = (int)strcspn(at, "/");
		ssize_t size;

		if (length == 2 && text_starts_with(at, ".."))
			drop_last_part(&done, strlen(root));
		else if (length != 1 || *at != '.')
			buffer_printf(&done, "/%.*s", length, at);
		at += length;
		size = done.size > strlen(root) ? readlink(buffer_text(&done), target, PATH_MAX)
						: 0;
		if (size <= 0)
			continue;
		drop_last_part(&done, strlen(root));
		done.size = *target == '/' ? strlen(root) : done.size;
		at = must_asprintf("%.*s%s", (int)size, target, at);
		free(rest);
		rest = at;
		links++;
	}
	free(rest);
	return buffer_text(&done);
}

static bool only_inside(const char *inside, const char *plain)
{
	struct stat wanted, reached;

	return !stat(inside, &wanted) &&
	       (stat(plain, &reached) || wanted.st_dev != reached.st_dev ||
		wanted.st_ino != reached.st_ino);
}

char *symfs_path(const struct symfs *symfs, const char *path)
{
	const char *entry = archive_separator(path);
	char *file = must_strndup(path, entry ? (size_t)(entry - path) : strlen(path));
	bool has_slash = text_ends_with(symfs->root, "/");
	char *plain = must_asprintf("%s%s%s", symfs->root, has_slash ? "" : "/",
				    file + strspn(file, "/"));
	char *inside = resolve_inside(symfs->root, file);
	char *chosen = must_asprintf("%s%s", only_inside(inside, plain) ? inside : plain,
				     entry ? entry : "");

	free(file);
	free(plain);
	free(inside);
	return chosen;
}

size_t symfs_build_id_digits(const char *build_id)
{
	char recorded[RECORDED_DIGITS + 1] = "";

	memcpy(recorded, build_id, strnlen(build_id, RECORDED_DIGITS));
	return build_id_length(recorded);
}

bool symfs_same_build_id(const char *a, const char *b)
{
	size_t digits = symfs_build_id_digits(a);

	return digits == symfs_build_id_digits(b) && memcmp(a, b, digits) == 0;
}

static uint32_t build_id_key(struct symfs *symfs, const char *build_id)
{
	return names_intern_span(&symfs->texts, build_id, symfs_build_id_digits(build_id));
}

static uint32_t name_key(struct symfs *symfs, const char *name)
{
	const char *suffix = unpack_suffix(name);
	char *plain = must_strndup(name, suffix ? (size_t)(suffix - name) : strlen(name));
	uint32_t key;

	if (module_is_named(name))
		for (char *dash = plain; (dash = strchr(dash, '-'));)
			*dash = '_';
	key = names_intern(&symfs->texts, plain);
	free(plain);
	return key;
}

static void add_to_chain(struct symfs *symfs, struct table *table, uint32_t key, const char *path)
{
	struct file_chain *chain = table_add(table, &key, NULL);

	VEC_PUSH(&symfs->files, (struct symfs_file){names_share(&symfs->texts, path), 0});
	if (chain->last)
		symfs->files.items[chain->last - 1].next = (uint32_t)symfs->files.count;
	else
		chain->first = (uint32_t)symfs->files.count;
	chain->last = (uint32_t)symfs->files.count;
}

static bool starts_as_elf(const char *path)
{
	struct error ignored;
	char magic[SELFMAG];
	int fd = file_open(path, NULL, &ignored);
	bool is_elf = fd >= 0 && !file_read_at(fd, path, 0, magic, SELFMAG, &ignored) &&
		      memcmp(magic, ELFMAG, SELFMAG) == 0;

	if (fd >= 0)
		close(fd);
	return is_elf;
}

/* Unpacking every module of a distribution would take minutes, so these go by name alone. */
static bool is_packed_module(const char *path)
{
	return unpack_suffix(path) && module_is_named(path);
}

static bool is_kernel_interface(const char *folder)
{
	struct statfs system;

	return !statfs(folder, &system) &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC);
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static bool is_folder(const struct dirent *entry, const char *path)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return !lstat(path, &status) && S_ISDIR(status.st_mode);
}

/* In order of name, so that the choice among copies is the same everywhere. Links to folders are
 * not followed. */
static void list_folder(struct symfs *symfs, const char *folder, int depth, size_t *budget)
{
	struct dirent **entries = NULL;
	struct buffer path = {0};
	size_t stem;
	int count = 0;

	if (depth < DEPTH_LIMIT && !is_kernel_interface(folder))
		count = scandir(folder, &entries, NULL, compare_entries);
	if (count < 0 && errno == EACCES)
		remark("%s is not searched: %s", folder, strerror(errno));
	buffer_printf(&path, "%s%s", folder, text_ends_with(folder, "/") ? "" : "/");
	stem = path.size;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		path.size = stem;
		buffer_append_text(&path, name);
		if (*budget && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
			--*budget;
			if (is_folder(entries[i], buffer_text(&path)))
				list_folder(symfs, buffer_text(&path), depth + 1, budget);
			else
				add_to_chain(symfs, &symfs->by_name, name_key(symfs, name),
					     buffer_text(&path));
		}
		free(entries[i]);
	}
	free((void *)entries);
	buffer_free(&path);
}

static void list_files(struct symfs *symfs)
{
	size_t budget = SYMFS_FILE_LIMIT;

	if (symfs->listed)
		return;
	symfs->listed = true;
	symfs->by_build_id = symfs->by_name = TABLE_OF(struct file_chain);
	if (strcmp(symfs->root, "/") != 0)
		list_folder(symfs, symfs->root, 0, &budget);
	symfs->file_count = symfs->files.count;
	if (!budget)
		remark("only the first %d files of %s were searched", SYMFS_FILE_LIMIT,
		       symfs->root);
}

static void identify_files(struct symfs *symfs)
{
	list_files(symfs);
	if (symfs->identified)
		return;
	symfs->identified = true;
	for (size_t i = 0; i < symfs->file_count; i++) {
		const char *path = symfs->files.items[i].path;
		struct error ignored;
		struct binary *binary = starts_as_elf(path) ? binary_open(path, &ignored) : NULL;

		if (binary && binary->build_id[0])
			add_to_chain(symfs, &symfs->by_build_id,
				     build_id_key(symfs, binary->build_id), path);
		binary_free(binary);
	}
}

static void collect(const struct symfs *symfs, const struct table *table, uint32_t key,
		    path_list *paths)
{
	const struct file_chain *chain = table_find(table, &key);

	for (uint32_t at = chain ? chain->first : 0; at; at = symfs->files.items[at - 1].next) {
		const char *path = symfs->files.items[at - 1].path;

		/* One that cannot be read is a candidate, so that the search can say why. */
		if (is_packed_module(path) || archive_is_named(path, strlen(path)) ||
		    starts_as_elf(path) || access(path, R_OK))
			VEC_PUSH(paths, path);
	}
}

void symfs_with_build_id(struct symfs *symfs, const char *build_id, path_list *paths)
{
	identify_files(symfs);
	collect(symfs, &symfs->by_build_id, build_id_key(symfs, build_id), paths);
}

size_t symfs_file_count(struct symfs *symfs)
{
	list_files(symfs);
	return symfs->file_count;
}

void symfs_with_name(struct symfs *symfs, const char *name, path_list *paths)
{
	list_files(symfs);
	collect(symfs, &symfs->by_name, name_key(symfs, name), paths);
}
