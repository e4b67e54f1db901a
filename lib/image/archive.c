#include "image/archive.h"

#include "base/text.h"
#include "image/unpack.h"

#include <elf.h>
#include <limits.h>
#include <minizip/unzip.h>
#include <stdio.h>
#include <unistd.h>

enum { STEP = 1 << 16, METHOD_STORED = 0 };

/* minizip reads from memory, so it opens nothing and cannot leave the bytes. */
static voidpf stream_open(voidpf archive, const void *name, int mode)
{
	const struct mapped_file *file = archive;
	FILE *stream = fmemopen(file->bytes, file->size, "r");

	(void)name, (void)mode;
	if (!stream)
		fatal("out of memory");
	return stream;
}

/* The end of the bytes is an error too; else minizip would read on through endless zeros. */
static int stream_failed(voidpf unused, voidpf stream)
{
	(void)unused;
	return feof(stream);
}

static unzFile open_zip(const struct mapped_file *archive)
{
	zlib_filefunc64_def functions;

	fill_fopen64_filefunc(&functions);
	functions.zopen64_file = stream_open;
	functions.zerror_file = stream_failed;
	functions.opaque = (void *)archive;
	return archive->size ? unzOpen2_64("", &functions) : NULL;
}

bool archive_is_named(const char *path, size_t length)
{
	static const char *const suffixes[] = {".apk", ".zip", ".jar", ".aar"};
	enum { SUFFIX = 4 };

	for (size_t i = 0; i < COUNT_OF(suffixes) && length > SUFFIX; i++)
		if (memcmp(path + length - SUFFIX, suffixes[i], SUFFIX) == 0)
			return true;
	return false;
}

const char *archive_name_end(const char *path)
{
	for (const char *at = path; (at = strchr(at, '!')); at++)
		if (archive_is_named(path, (size_t)(at - path)))
			return at;
	return NULL;
}

const char *archive_separator(const char *path)
{
	const char *end = archive_name_end(path);

	return end && text_starts_with(end, ARCHIVE_SEPARATOR) ? end : NULL;
}

const char *archive_separator_on_disk(const char *path)
{
	const char *separator = archive_separator(path);

	return separator && access(path, F_OK) ? separator : NULL;
}

const char *archive_base_name(const char *path)
{
	const char *end = archive_name_end(path);

	return text_base_name(end ? end + 1 : path);
}

static bool open_current(unzFile zip, size_t archive_size, struct archive_entry *entry)
{
	unz_file_info64 info;

	if (unzGetCurrentFileInfo64(zip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
	    unzOpenCurrentFile(zip) != UNZ_OK)
		return false;
	entry->in_place = info.compression_method == METHOD_STORED;
	entry->offset = unzGetCurrentFileZStreamPos64(zip);
	entry->size = info.compressed_size;
	return entry->offset <= archive_size && entry->size <= archive_size - entry->offset;
}

static int inflate_current(unzFile zip, struct buffer *inflated, struct error *error)
{
	int got;

	while ((got = unzReadCurrentFile(zip, buffer_reserve(inflated, STEP), STEP)) > 0) {
		inflated->size += (size_t)got;
		if (inflated->size >= UNPACK_LIMIT)
			return error_set(error, "unpacks to more than the limit of %d MiB",
					 UNPACK_LIMIT >> 20);
	}
	if (got < 0 || unzCloseCurrentFile(zip) != UNZ_OK)
		return error_set(error, "the compressed entry is damaged");
	return 0;
}

int archive_extract(const struct mapped_file *archive, struct archive_entry *entry,
		    struct buffer *inflated, struct error *error)
{
	unzFile zip = open_zip(archive);
	int result = 0;

	if (!zip)
		return error_set(error, "not a zip archive");
	if (unzLocateFile(zip, entry->name, 1) != UNZ_OK)
		result = error_set(error, "the archive has no such entry");
	else if (!open_current(zip, archive->size, entry))
		result = error_set(error, "the entry is damaged");
	else if (!entry->in_place)
		result = inflate_current(zip, inflated, error);
	unzClose(zip);
	return result;
}

void archive_list_libraries(const struct mapped_file *archive, archive_entries *entries)
{
	unzFile zip = open_zip(archive);

	if (!zip)
		return;
	for (int status = unzGoToFirstFile(zip); status == UNZ_OK; status = unzGoToNextFile(zip)) {
		char name[PATH_MAX] = "";
		struct archive_entry entry;

		if (!open_current(zip, archive->size, &entry) || !entry.in_place ||
		    entry.size < SELFMAG ||
		    memcmp(archive->bytes + entry.offset, ELFMAG, SELFMAG) != 0)
			continue;
		unzGetCurrentFileInfo64(zip, NULL, name, sizeof name - 1, NULL, 0, NULL, 0);
		entry.name = must_strdup(name);
		VEC_PUSH(entries, entry);
	}
	unzClose(zip);
}

void archive_entries_free(archive_entries *entries)
{
	VEC_EACH (entry, entries)
		free(entry->name);
	VEC_FREE(entries);
}
