/* Reading files whose names come from other machines. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"
#include "base/error.h"

/* A descriptor, or -1 with errno set as well. Refuses all but regular files, without blocking.
 * `size` may be NULL. */
int file_open(const char *path, uint64_t *size, struct error *error);

/* Reads exactly `size` bytes; `name` is for the message. */
int file_read_at(int fd, const char *name, uint64_t offset, void *bytes, size_t size,
		 struct error *error);

/* Appends a whole regular file, or refuses one of more than `limit` bytes. */
int file_read_all(const char *path, uint64_t limit, struct buffer *buffer, struct error *error);

/* -1 with errno set if not everything could be written. */
int file_write_all(int fd, const void *bytes, size_t size);

/* A private, writable mapping that holds no descriptor. If the file shrinks while it is in use,
 * the program ends with a message that names it. */
struct mapped_file {
	uint8_t *bytes; /* NULL for an empty file */
	size_t size;
};

int file_map(struct mapped_file *file, const char *path, struct error *error);
void file_unmap(struct mapped_file *file);

/* The mapping is not written from here on, so file_trim_pages() may drop its pages. */
void file_make_read_only(const struct mapped_file *file);

/* Once many pages of files have been mapped, drops those of the read-only mappings, which come back
 * when they are next read. Cheap enough to call before each piece of work on a file. */
void file_trim_pages(void);

/* An empty file in $TMPDIR that has no name, so nothing can be left behind. */
int file_temporary(struct error *error);

#endif
