/* Libraries inside APKs and other zip files. */
#ifndef IMAGE_ARCHIVE_H
#define IMAGE_ARCHIVE_H

#include "base/file.h"
#include "base/memory.h"

#define ARCHIVE_SEPARATOR "!/"

struct archive_entry {
	char *name;
	bool in_place; /* not compressed, so it is the `size` bytes at `offset` */
	uint64_t offset, size;
};

typedef VEC(struct archive_entry) archive_entries;

/* Whether the first `length` bytes of the path end in .apk, .zip or the like. */
bool archive_is_named(const char *path, size_t length);

/* The "!/" that follows an archive's name in the path, or NULL. */
const char *archive_separator(const char *path);

/* The same for a path to be opened: NULL if the entry was unpacked under this very path. */
const char *archive_separator_on_disk(const char *path);

/* The "!" of "app.apk!/lib/x.so", or of "app.apk!x.so" as Android's unwinder has it; or NULL. */
const char *archive_name_end(const char *path);

/* The library's base name in either of those, or else the path's. */
const char *archive_base_name(const char *path);

/* Completes the entry that has its name set and, unless it is in place, inflates it. */
int archive_extract(const struct mapped_file *archive, struct archive_entry *entry,
		    struct buffer *inflated, struct error *error);

/* Appends the ELF files that can be mapped in place, up to any damage. */
void archive_list_libraries(const struct mapped_file *archive, archive_entries *entries);
void archive_entries_free(archive_entries *entries);

#endif
