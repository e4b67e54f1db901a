/* Where files are looked for, and which are good enough. */
#ifndef IMAGE_FINDER_H
#define IMAGE_FINDER_H

#include "image/binary.h"
#include "image/debuginfod.h"
#include "image/symfs.h"

struct finder {
	const struct image_options *options;
	uint16_t machines[2]; /* the ELF machines that will do; zeros if any will */
	VEC(struct symfs *) trees;
	struct debuginfod servers;
	struct names paths;
	struct table opened;
	struct binary *host_vdso;
};

void finder_init(struct finder *finder, const struct image_options *options);
void finder_free(struct finder *finder);
void finder_expect_machine(struct finder *finder, const char *arch);

/* Each file is opened once, and lasts as long as the finder. NULL on failure. */
const struct binary *finder_open(struct finder *finder, const char *path, struct error *error);

/* The table's keys are the files that stay open. */
void finder_close_all_but(struct finder *finder, const struct table *files);

const struct binary *finder_host_vdso(struct finder *finder); /* or NULL */

bool name_is_anonymous(const struct image_name *name);

struct finding {
	enum image_state state;
	const struct binary *binary, *core;
	char *problem; /* to be freed; NULL if found */
};

struct finding find_code(struct finder *finder, const struct image_name *name);

/* A zip archive, by its path alone; or NULL. */
const struct binary *find_archive(struct finder *finder, const char *path);

enum debug_need { NEED_DWARF, NEED_SYMTAB };

/* A separate file for `binary`, which is NULL if the image has none. If none is found, `problem`
 * says what was wrong with the files that might have been it, or is NULL if there were none. */
struct finding find_debug(struct finder *finder, const struct image_name *name,
			  const struct binary *binary, enum debug_need need);

/* In perf's cache; to be freed, or NULL. */
char *find_kallsyms(const char *build_id);

#endif
