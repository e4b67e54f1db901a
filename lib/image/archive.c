#include "image/archive.h"

#include "base/number.h"
#include "base/text.h"
#include "image/unpack.h"

#include <elf.h>
#include <limits.h>
#include <minizip/unzip.h>
#include <unistd.h>

enum { STEP = 1 << 16, METHOD_STORED = 0 };

/* minizip reads through these, so it opens nothing and cannot leave the bytes. */
struct zip_stream {
	const struct mapped_file *file;
	uint64_t at;
};

static voidpf stream_open(voidpf view, const void *name, int mode)
{
	(void)name, (void)mode;
	return view;
}

static uLong stream_read(voidpf unused, voidpf stream, void *bytes, uLong size)
{
	struct zip_stream *view = stream;

	(void)unused;
	size = min_u64(size, view->file->size - view->at);
	if (size)
		memcpy(bytes, view->file->bytes + view->at, size);
	view->at += size;
	return size;
}

static ZPOS64_T stream_tell(voidpf unused, voidpf stream)
{
	(void)unused;
	return ((struct zip_stream *)stream)->at;
}

static long stream_seek(voidpf unused, voidpf stream, ZPOS64_T offset, int origin)
{
	struct zip_stream *view = stream;

	(void)unused;
	if (origin != ZLIB_FILEFUNC_SEEK_SET)
		offset += origin == ZLIB_FILEFUNC_SEEK_CUR ? view->at : view->file->size;
	if (offset > view->file->size)
		return -1;
	view->at = offset;
	return 0;
}

static int stream_succeed(voidpf unused, voidpf stream)
{
	(void)unused, (void)stream;
	return 0;
}

/* The end of the bytes is an error too; else minizip would read on through endless zeros. */
static int stream_failed(voidpf unused, voidpf stream)
{
	const struct zip_stream *view = stream;

	(void)unused;
	return view->at == view->file->size;
}

static unzFile open_zip(struct zip_stream *view)
{
	zlib_filefunc64_def functions = {
		.zopen64_file = stream_open,
		.zread_file = stream_read,
		.ztell64_file = stream_tell,
		.zseek64_file = stream_seek,
		.zclose_file = stream_succeed,
		.zerror_file = stream_failed,
		.opaque = view,
	};

	return unzOpen2_64("", &functions);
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
	struct zip_stream view = {archive, 0};
	unzFile zip = open_zip(&view);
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
	struct zip_stream view = {archive, 0};
	unzFile zip = open_zip(&view);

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
