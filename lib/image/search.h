/* One search for a file: the candidates that were tried, and what was wrong with them. */
#ifndef IMAGE_SEARCH_H
#define IMAGE_SEARCH_H

#include "image/finder.h"

#define SYSTEM_DEBUG "/usr/lib/debug"

struct search {
	struct finder *finder;
	const struct image_name *name;
	const char *build_id;
	/* Why a file will not do, whatever its build id; NULL if it will, and "" if that is usual.
	 */
	const char *(*reject_reason)(const struct search *search, const struct binary *binary);
	const uint8_t *link_crc; /* what .gnu_debuglink expects, when there is no build id */

	const struct binary *found, *mismatched;
	VEC(char *) faults;
	char *unreadable; /* the first fault that is a file which could not be read */
};

void search_free(struct search *search);

/* Appends each fault, and "; " after it. */
void search_append_faults(const struct search *search, struct buffer *text);

/* False also for what is there but cannot be read, which is worth telling. */
bool path_is_absent(const char *path);

/* Each of these does nothing once a file is found. */

void try_path(struct search *search, const char *path); /* accepts NULL */

/* Frees the path. A NULL tree is this machine's own. */
void try_in(struct search *search, const struct symfs *tree, char *path);

void try_build_id_links(struct search *search, const struct symfs *tree, const char *folder);
void try_tree_by_build_id(struct search *search, struct symfs *tree);
void try_tree_by_name(struct search *search, struct symfs *tree, const char *name);
void try_perf_cache(struct search *search);
void try_binary_cache(struct search *search);
void try_servers(struct search *search, enum debuginfod_file file);

#endif
