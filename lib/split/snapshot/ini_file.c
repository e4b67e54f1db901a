#include "split/snapshot/ini_file.h"

#include "base/file.h"
#include "base/magic.h"
#include "base/text.h"

#include <ini.h>
#include <strings.h>

/* inih would end a key at the colon in "TRCIDR0(id:0x78)=1", so it is shown this instead. */
enum { HIDDEN_COLON = '\x01' };

struct ini_parser {
	struct ini_file *file;
	const char *rest;
	unsigned line, section_line;
	unsigned long_line; /* the one that stopped the parse, or 0 */
};

static void replace_before_equals(char *text, char from, char to)
{
	for (; *text && *text != '='; text++)
		if (*text == from)
			*text = to;
}

/* Drops indentation, which to inih would continue the line before. */
static char *next_line(char *line, int room, void *context)
{
	struct ini_parser *parser = context;
	const char *start = parser->rest + strspn(parser->rest, " \t");
	size_t length = strcspn(start, "\r\n");

	if (!*start)
		return NULL;
	parser->line++;
	if (length > INI_LINE_LIMIT || length >= (size_t)room) {
		parser->long_line = parser->line;
		return NULL;
	}
	memcpy(line, start, length);
	line[length] = '\0';
	if (*line == '[')
		parser->section_line = parser->line;
	else if (strchr(line, '='))
		replace_before_equals(line, ':', HIDDEN_COLON);
	parser->rest = start + length;
	parser->rest += *parser->rest == '\r';
	parser->rest += *parser->rest == '\n';
	return line;
}

static char *trimmed(struct arena *texts, const char *text, size_t length)
{
	for (; length && strchr(" \t", *text); length--)
		text++;
	while (length && strchr(" \t", text[length - 1]))
		length--;
	if (length >= 2 && strchr("\"'", *text) &&
	    memchr(text + 1, *text, length - 1) == text + length - 1)
		return arena_text(texts, text + 1, length - 2);
	return arena_text(texts, text, length);
}

static int add_entry(void *context, const char *section, const char *key, const char *value)
{
	struct ini_parser *parser = context;
	struct arena *texts = &parser->file->texts;
	char *own_key = trimmed(texts, key, strlen(key));

	replace_before_equals(own_key, HIDDEN_COLON, ':');
	VEC_PUSH(&parser->file->entries,
		 (struct ini_entry){trimmed(texts, section, strlen(section)), own_key,
				    trimmed(texts, value, strlen(value)), parser->line,
				    parser->section_line});
	return 1;
}

static int parse(struct ini_file *file, struct buffer *text, struct error *error)
{
	static char comment_starts[] = ";#";
	struct ini_parser parser = {.file = file, .rest = buffer_text(text)};
	int bad_line;

	if (strlen(parser.rest) != text->size)
		return error_set(error,
				 "%s: byte %zu: a NUL, so this is UTF-16 or not text: save it as "
				 "UTF-8",
				 file->path, strlen(parser.rest));
	parser.rest += magic_byte_order_mark(parser.rest, text->size);
	ini_max_line = INI_LINE_LIMIT + 3;
	ini_inline_comment_prefixes = comment_starts;
	bad_line = ini_parse_stream(next_line, &parser, add_entry, &parser);
	if (bad_line < 0)
		fatal("out of memory");
	if (bad_line)
		return error_set(error, "%s: line %d: expected [section] or key=value", file->path,
				 bad_line);
	if (parser.long_line)
		return error_set(error, "%s: line %u: longer than the limit of %d bytes",
				 file->path, parser.long_line, INI_LINE_LIMIT);
	return 0;
}

int ini_file_read(struct ini_file *file, const char *path, struct error *error)
{
	struct buffer text = {0};
	int result;

	*file = (struct ini_file){.path = path};
	VEC_RESERVE(&file->entries, 1);
	result = file_read_all(path, INI_FILE_SIZE_LIMIT, &text, error);
	if (!result)
		result = parse(file, &text, error);
	buffer_free(&text);
	return result;
}

void ini_file_free(struct ini_file *file)
{
	VEC_FREE(&file->entries);
	arena_free(&file->texts);
}

struct ini_span ini_all(const struct ini_file *file)
{
	return (struct ini_span){file, file->entries.items,
				 file->entries.items + file->entries.count};
}

bool ini_next_section(struct ini_span *section)
{
	struct ini_span all = ini_all(section->file);

	section->begin = section->end = section->end ? section->end : all.begin;
	while (section->end != all.end &&
	       section->end->section_line == section->begin->section_line)
		section->end++;
	return section->begin != section->end;
}

bool ini_in_section(const struct ini_entry *entry, const char *section)
{
	return strcasecmp(entry->section, section) == 0;
}

int ini_blame(const struct ini_file *file, const struct ini_entry *entry, struct error *error)
{
	return error_prefix(error, "%s: line %u: %s", file->path, entry->line, entry->key);
}

int ini_find(struct ini_span span, const char *section, const char *key,
	     const struct ini_entry **found, struct error *error)
{
	*found = NULL;
	INI_EACH (entry, span) {
		if (!ini_in_section(entry, section) || strcasecmp(entry->key, key) != 0)
			continue;
		if (*found && strcmp((*found)->value, entry->value) != 0) {
			error_set(error, "line %u gave it another value: keep one", (*found)->line);
			return ini_blame(span.file, entry, error);
		}
		*found = entry;
	}
	return 0;
}

int ini_require(struct ini_span span, const char *section, const char *key,
		const struct ini_entry **found, struct error *error)
{
	if (ini_find(span, section, key, found, error))
		return -1;
	if (!*found) {
		error_set(error, "%s: section [%s] has no '%s'", span.file->path, section, key);
		return -1;
	}
	if (*(*found)->value)
		return 0;
	error_set(error, "the value is empty");
	return ini_blame(span.file, *found, error);
}

int ini_parse_number(const char *text, uint64_t *value, struct error *error)
{
	if (!text_to_number(text, value))
		return error_set(error, "'%s' is not a number of 64 bits: write hex after 0x",
				 text);
	/* Other readers take this for octal, and its writer most likely meant hex. */
	if (text[0] == '0' && text[1] >= '0' && text[1] <= '9' && *value > 7)
		return error_set(error, "'%s' could be octal, decimal or hex: write hex after 0x",
				 text);
	return 0;
}

char *ini_next_item(const char **list, struct arena *texts)
{
	const char *start = *list + strspn(*list, ", \t");
	size_t length = strcspn(start, ",");

	*list = start + length;
	return length ? trimmed(texts, start, length) : NULL;
}
