#include "image/symbol/lists.h"

#include "base/file.h"
#include "base/magic.h"
#include "base/table.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

struct words {
	const char *at;
	size_t length;
};

static void skip_blanks(struct words *line)
{
	for (; line->length && isspace((unsigned char)*line->at); line->length--)
		line->at++;
}

static struct words take_word(struct words *line)
{
	struct words word;

	skip_blanks(line);
	word = (struct words){line->at, 0};
	for (; line->length && !isspace((unsigned char)*line->at); line->length--, line->at++)
		word.length++;
	return word;
}

static bool take_hex(struct words *line, uint64_t *value)
{
	struct words word = take_word(line);
	size_t prefix = word.length > 2 && strncasecmp(word.at, "0x", 2) == 0 ? 2 : 0;

	return text_to_hex(word.at + prefix, word.length - prefix, value);
}

/* Addresses are all 0 for a reader who may not see them. */
static void add_kallsyms_line(struct symbol_table *table, struct words line)
{
	struct symbol symbol = {.size = UINT64_MAX, .open = true};
	struct words type, name;

	if (!take_hex(&line, &symbol.start) || !symbol.start)
		return;
	type = take_word(&line);
	name = take_word(&line);
	if (type.length != 1 || !*type.at || !strchr("tTwW", *type.at) || !name.length ||
	    *name.at == '$')
		return;
	symbol.rank = isupper((unsigned char)*type.at) != 0;
	symbol.name = symbol_table_keep(table, name.at, name.length);
	symbol_table_add(table, symbol);
}

static void add_perf_map_line(struct symbol_table *table, struct words line, struct table *starts)
{
	struct symbol symbol = {0};
	bool is_new;

	if (!take_hex(&line, &symbol.start) || !take_hex(&line, &symbol.size))
		return;
	skip_blanks(&line);
	while (line.length && isspace((unsigned char)line.at[line.length - 1]))
		line.length--;
	if (!line.length)
		return;
	table_add(starts, &symbol.start, &is_new);
	if (!is_new)
		return;
	symbol.name = symbol_table_keep(table, line.at, line.length);
	symbol_table_add(table, symbol);
}

/* From the last line up, since a JIT compiler's latest word on an address is the one to keep. */
struct symbol_table *symbol_list_parse(enum symbol_list list, const char *text, size_t length)
{
	const size_t mark = magic_byte_order_mark(text, length);
	struct table starts = {.key_size = sizeof(uint64_t), .entry_size = sizeof(uint64_t)};
	struct symbol_table *table = symbol_table_new();

	text += mark;
	length -= mark;
	while (length) {
		size_t start = length;
		struct words line;

		while (start && text[start - 1] != '\n' && text[start - 1] != '\r')
			start--;
		line = (struct words){text + start, length - start};
		if (list == LIST_KALLSYMS)
			add_kallsyms_line(table, line);
		else
			add_perf_map_line(table, line, &starts);
		length = start ? start - 1 : 0;
	}
	table_free(&starts);
	symbol_table_sort(table);
	return table;
}

struct symbol_table *symbol_list_read(enum symbol_list list, const char *path, struct error *error)
{
	struct symbol_table *table = NULL;
	struct buffer text = {0};

	if (!file_read_all(path, SYMBOL_LIST_LIMIT, &text, error))
		table = symbol_list_parse(list, (const char *)text.bytes, text.size);
	buffer_free(&text);
	return table;
}

struct symbol_table *symbol_list_read_kallsyms(const char *path, struct error *error)
{
	struct symbol_table *table = symbol_list_read(LIST_KALLSYMS, path, error);

	if (symbol_table_count(table))
		return table;
	if (table)
		error_set(
			error,
			"%s has no line \"ADDRESS T NAME\" in ASCII with an address other than 0; "
			"copy /proc/kallsyms as root",
			path);
	symbol_table_free(table);
	error_prefix(error, "--kallsyms");
	return NULL;
}
