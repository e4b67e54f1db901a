#include "aggregate/format/source_text.h"

#include "base/file.h"
#include "base/magic.h"
#include "base/memory.h"

enum { SOURCE_FILE_LIMIT = 64 << 20, SHOWN_LINE_LIMIT = 200 };

struct source_file {
	const char *key;
	struct buffer bytes; /* with a NUL for each end of a line */
	VEC(const char *) lines;
};

struct source_texts source_texts_new(const struct source_options *options)
{
	return (struct source_texts){options, TABLE_OF(struct source_file), false};
}

void source_texts_free(struct source_texts *texts)
{
	TABLE_EACH (struct source_file, file, &texts->files) {
		buffer_free(&file->bytes);
		VEC_FREE(&file->lines);
	}
	table_free(&texts->files);
}

/* Compilers end a line at LF, CRLF or CR alone. */
static void split_lines(struct source_file *file)
{
	char *at = buffer_text(&file->bytes);
	const char *end = at + file->bytes.size;

	at += magic_byte_order_mark(at, file->bytes.size);
	VEC_PUSH(&file->lines, at);
	for (; at < end; at++) {
		if (*at == '\t' || *at == '\f' || (*at == '\r' && at[1] == '\n')) {
			*at = *at == '\r' ? '\0' : ' ';
		} else if (*at == '\n' || *at == '\r') {
			*at = '\0';
			VEC_PUSH(&file->lines, at + 1);
		}
	}
}

static void read_source(struct source_texts *texts, struct source_file *file)
{
	char *path = source_map_path(texts->options, file->key);
	struct error error;

	if (!file_read_all(path, SOURCE_FILE_LIMIT, &file->bytes, &error)) {
		split_lines(file);
	} else if (!texts->told_of_missing) {
		remark("%s; --source-map OLD=NEW says where the source is now", error.message);
		texts->told_of_missing = true;
	}
	free(path);
}

void source_texts_append(struct source_texts *texts, const char *path, uint32_t line,
			 struct buffer *text)
{
	bool added;
	struct source_file *file = table_add(&texts->files, (const void *)&path, &added);
	const char *start;
	char *shown;

	if (added)
		read_source(texts, file);
	if (!line || line > file->lines.count)
		return;
	start = file->lines.items[line - 1];
	shown = must_strndup(start + strspn(start, " "), SHOWN_LINE_LIMIT);
	buffer_append_printable(text, shown);
	free(shown);
}
