#include "aggregate/profile/inputs.h"

#include "base/file.h"
#include "base/magic.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* The user chose these names, so a pipe is welcome: <(zcat part.gz). */
static int load_file(struct loader *loader, const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	int status;

	if (fd < 0)
		return error_errno(error, "%s", path);
	status = load_records(loader, fd, path, error);
	close(fd);
	return status;
}

/* 1 with a line, without its LF, CR or CRLF, and 0 after the last. */
static int read_line(FILE *list, struct buffer *line, struct error *error)
{
	int c;

	line->size = 0;
	while ((c = getc(list)) != EOF && c != '\n' && c != '\r') {
		if (c == '\0')
			return error_set(error, "a NUL byte; a list is text in UTF-8, not UTF-16, "
						"with one file name on each line");
		if (line->size >= PATH_MAX)
			return error_set(error, "too long for a file name");
		buffer_append(line, &(char){(char)c}, 1);
	}
	if (c == '\r' && (c = getc(list)) != '\n' && c != EOF)
		ungetc(c, list);
	if (ferror(list))
		return error_errno(error, "cannot be read");
	return c != EOF || line->size;
}

/* The file that a line names, or "" for a blank line or a comment. */
static const char *listed_name(char *line)
{
	size_t length;

	line += magic_byte_order_mark(line, strlen(line));
	if (access(line, F_OK) == 0)
		return line;
	line += strspn(line, " \t");
	for (length = strlen(line); length && strchr(" \t", line[length - 1]);)
		line[--length] = '\0';
	if (length > 1 && strchr("\"'", line[0]) && line[length - 1] == line[0]) {
		line[length - 1] = '\0';
		return line + 1;
	}
	return line[0] == '#' ? "" : line;
}

typedef int load_input(struct loader *loader, const char *name, struct error *error);

/* Loads "WEIGHT,NAME" as if NAME had been given that many times, unless a file is called so. */
static int load_weighted(struct loader *loader, const char *input, load_input *load,
			 struct error *error)
{
	size_t length = strspn(input, "0123456789.");
	uint64_t outer = loader->weight, weight;
	int status;

	if (!length || input[length] != ',' || access(input, F_OK) == 0)
		return load(loader, input, error);
	if (!text_to_decimal(input, length, &weight) || !weight ||
	    __builtin_mul_overflow(weight, outer ? outer : 1, &weight))
		return error_set(error,
				 "%s: a weight is a whole number from 1; to make an input "
				 "count for less, give the others more",
				 input);
	if (loader->streamer)
		return error_set(
			error, "%s: a timeline shows each event once, and takes no weights", input);
	loader->weight = weight;
	status = load(loader, input + length + 1 + strspn(input + length + 1, " "), error);
	loader->weight = outer;
	return status;
}

static int load_listed(struct loader *loader, FILE *list, const char *path, struct error *error)
{
	struct buffer line = {0};
	size_t files = 0;
	size_t number = 1;
	int status;

	for (; (status = read_line(list, &line, error)) > 0; number++) {
		const char *name = listed_name(buffer_text(&line));

		files += name[0] != '\0';
		if (name[0] == '{' && access(name, F_OK))
			status = error_set(error, "a record, not a file name; leave out the @");
		else if (name[0])
			status = load_weighted(loader, name, load_file, error);
		if (status < 0)
			break;
	}
	buffer_free(&line);
	if (status)
		return error_prefix(error, "%s: line %zu", path, number);
	if (!files)
		remark("%s lists no files", path);
	return 0;
}

static int load_list(struct loader *loader, const char *path, struct error *error)
{
	FILE *list = strcmp(path, "-") ? fopen(path, "re") : stdin;
	int status;

	if (!list)
		return error_errno(error, "%s", path);
	status = load_listed(loader, list, path, error);
	if (list != stdin)
		fclose(list);
	return status;
}

static bool begins_with_file_name(const char *path)
{
	struct error ignored;
	struct buffer line = {0};
	int fd = file_open(path, NULL, &ignored);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	bool found = file && read_line(file, &line, &ignored) > 0 &&
		     access(listed_name(buffer_text(&line)), F_OK) == 0;

	if (file)
		fclose(file);
	buffer_free(&line);
	return found;
}

static int load_operand(struct loader *loader, const char *operand, struct error *error)
{
	if (operand[0] == '@' && operand[1])
		return load_list(loader, operand + 1, error);
	if (strcmp(operand, "-") == 0)
		return load_records(loader, STDIN_FILENO, "standard input", error);
	if (load_file(loader, operand, error) == 0)
		return 0;
	if (begins_with_file_name(operand))
		error_set(error, "%s holds file names, not records: put @ before its name",
			  operand);
	return -1;
}

int inputs_load(struct loader *loader, const struct cli_list *operands, struct error *error)
{
	for (size_t i = 0; i < operands->count; i++)
		if (load_weighted(loader, operands->items[i], load_operand, error))
			return -1;
	return operands->count ? 0 : load_operand(loader, "-", error);
}
