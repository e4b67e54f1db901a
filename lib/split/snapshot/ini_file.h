/* One .ini file of a snapshot, read whole. Names of sections and keys have no case. */
#ifndef SPLIT_SNAPSHOT_INI_FILE_H
#define SPLIT_SNAPSHOT_INI_FILE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

enum {
	INI_FILE_SIZE_LIMIT = 4 << 20, /* bytes in a snapshot's .ini file */
	INI_LINE_LIMIT = 16 << 10,     /* bytes in one of its lines */
};

struct ini_entry {
	const char *section, *key, *value;
	unsigned line;
	unsigned section_line; /* tells sections of one name apart */
};

/* Some of a file's entries, in order. */
struct ini_span {
	const struct ini_file *file;
	const struct ini_entry *begin, *end;
};

struct ini_file {
	const char *path;
	VEC(struct ini_entry) entries;
	struct arena texts;
};

/* The path must outlive the file. Free it even after a failure. */
int ini_file_read(struct ini_file *file, const char *path, struct error *error);
void ini_file_free(struct ini_file *file);

struct ini_span ini_all(const struct ini_file *file);
/* Moves to the next section, from the empty span at the start. False after the last. */
bool ini_next_section(struct ini_span *section);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot have them */
#define INI_EACH(entry, span)                                                                      \
	for (const struct ini_entry *entry = (span).begin; (entry) != (span).end; (entry)++)
/* NOLINTEND(bugprone-macro-parentheses) */

bool ini_in_section(const struct ini_entry *entry, const char *section);

/* Finds a key, and fails if it is there twice with different values. *found is NULL if it is
 * absent, which only ini_require() refuses. */
int ini_find(struct ini_span span, const char *section, const char *key,
	     const struct ini_entry **found, struct error *error);
int ini_require(struct ini_span span, const char *section, const char *key,
		const struct ini_entry **found, struct error *error);

/* Puts the file, line and key before the message that is in `error`. Returns -1. */
int ini_blame(const struct ini_file *file, const struct ini_entry *entry, struct error *error);

/* Decimal, or hex after 0x. */
int ini_parse_number(const char *text, uint64_t *value, struct error *error);

/* The next item of a list with commas, without spaces or quotes; NULL after the last. */
char *ini_next_item(const char **list, struct arena *texts);

#endif
