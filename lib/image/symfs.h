/* A directory of binaries that stands for another machine's root. */
#ifndef IMAGE_SYMFS_H
#define IMAGE_SYMFS_H

#include "base/memory.h"
#include "base/names.h"

enum { SYMFS_FILE_LIMIT = 500000 };

struct symfs {
	const char *root;
	bool listed, identified; /* by_name and by_build_id are made */
	struct names texts;
	VEC(struct symfs_file) files;
	size_t file_count; /* after these, `files` has some again, by build id */
	struct table by_build_id, by_name;
};

typedef VEC(const char *) path_list;

/* The one symfs with this root. It lasts as long as the program, so that a tree is listed once
 * however many recordings are read. */
struct symfs *symfs_open(const char *root);

/* Root + path, to be freed. An absolute link leads inside the root if its target is there. */
char *symfs_path(const struct symfs *symfs, const char *path);

/* Both append ELF files or archives from anywhere in the tree. The first search by name lists the
 * tree, and the first by build id opens every file in it. The paths last as long as the symfs. A
 * module's name matches however it is compressed, and '-' matches '_'. */
void symfs_with_build_id(struct symfs *symfs, const char *build_id, path_list *paths);
void symfs_with_name(struct symfs *symfs, const char *name, path_list *paths);

size_t symfs_file_count(struct symfs *symfs); /* lists the tree */

/* How many digits of a build id identify it: recorders keep 20 bytes at most, and pad to that. */
size_t symfs_build_id_digits(const char *build_id);
bool symfs_same_build_id(const char *a, const char *b);

#endif
