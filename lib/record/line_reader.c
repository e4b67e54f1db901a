#include "record/line_reader.h"

#include "base/magic.h"
#include "record/json.h"

#include <errno.h>
#include <unistd.h>

enum { READ_SIZE = 256 << 10 };

#define START_WITH_SPLIT "start the pipeline with 'perf-split FILE |', or use etm-profile"

static int refuse_other_files(const struct buffer *start, struct error *error)
{
	static const char *const advice[MAGIC_KINDS] = {
		[MAGIC_PERF] = ("this is a perf.data file, not records: " START_WITH_SPLIT),
		[MAGIC_BRANCH_LIST] = ("this is a branch list, not records: " START_WITH_SPLIT),
		[MAGIC_ELF] = "this is an ELF file, not records: binaries are given with --symfs",
		[MAGIC_GZIP] = "this is compressed, not records: pipe it through zcat",
		[MAGIC_XZ] = "this is compressed, not records: pipe it through xzcat",
		[MAGIC_ZSTD] = "this is compressed, not records: pipe it through zstdcat",
		[MAGIC_BZIP2] = "this is compressed, not records: pipe it through bzcat",
		[MAGIC_ZIP] = "this is a zip archive, not records: unpack it",
		[MAGIC_UTF16] = "this is UTF-16: convert it with 'iconv -f UTF-16 -t UTF-8'",
	};
	const char *mistake = advice[magic_of(start->bytes, start->size)];

	return mistake ? error_set(error, "%s", mistake) : 0;
}

static int read_more(struct line_reader *lines, struct error *error)
{
	struct buffer *buffer = &lines->buffer;
	uint8_t *room, *newline;
	ssize_t got;

	buffer_drop_front(buffer, lines->next);
	lines->next = 0;
	lines->whole = 0;
	if (buffer->size > LINE_LIMIT)
		return error_set(error, "longer than the limit of %d MiB for a line",
				 LINE_LIMIT >> 20);
	room = buffer_reserve(buffer, READ_SIZE + 1 + JSON_PADDING);
	do
		got = read(lines->fd, room, READ_SIZE);
	while (got < 0 && errno == EINTR);
	if (got < 0)
		return error_errno(error, "cannot read");
	buffer->size += (size_t)got;
	memset(room + got, '\n', 1 + JSON_PADDING);
	newline = memrchr(room, '\n', (size_t)got);
	if (newline)
		lines->whole = (size_t)(newline + 1 - buffer->bytes);
	lines->ended = got == 0;
	return lines->started ? 0 : refuse_other_files(buffer, error);
}

int line_reader_fill(struct line_reader *lines, struct error *error)
{
	while (lines->next >= lines->whole && !lines->ended)
		if (read_more(lines, error))
			return -1;
	lines->started = true;
	return lines->next < lines->buffer.size;
}

struct line line_reader_take(struct line_reader *lines, const char *passed)
{
	const char *bytes = (const char *)lines->buffer.bytes, *text = bytes + lines->next;
	const char *end = memchr(passed, '\n', lines->buffer.size + 1 - (size_t)(passed - bytes));

	lines->next = (size_t)(end + 1 - bytes);
	return (struct line){text, (size_t)(end - text), lines->next > lines->buffer.size};
}
