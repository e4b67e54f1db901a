#include "base/cli.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/text.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define VERSION "1.0.0"

enum { HELP_COLUMN = 26 };

struct common {
	bool quiet, help, version, list_options;
};

static const struct cli_option common_options[] = {
	CLI_OPTION(struct common, quiet, CLI_FLAG, "quiet", NULL, "print errors but no remarks",
		   .letter = 'q'),
	CLI_OPTION(struct common, help, CLI_FLAG, "help", NULL, "print this help", .letter = 'h'),
	CLI_OPTION(struct common, version, CLI_FLAG, "version", NULL, "print the version"),
	CLI_OPTION(struct common, list_options, CLI_FLAG, "list-options", NULL,
		   "print the options as a table, for scripts"),
	{0},
};

static struct common common;
static struct arena lists;

void cli_usage_error(const char *format, ...)
{
	struct error error;
	va_list args;

	va_start(args, format);
	vsnprintf(error.message, sizeof error.message, format, args);
	va_end(args);
	complain("%s\nTry '%s --help'.", error.message, remark_program());
	exit(EXIT_USAGE);
}

int cli_finish(int result, const struct error *error)
{
	if (result) {
		complain("%s", error->message);
		return EXIT_FAILURE;
	}
	if (fflush(stdout) || ferror(stdout)) {
		complain("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	close(STDOUT_FILENO); /* exit() would keep the next stage waiting until all is unmapped */
	return EXIT_SUCCESS;
}

static struct cli_group group_at(const struct cli *cli, size_t index)
{
	return index < cli->group_count ? cli->groups[index]
					: (struct cli_group){common_options, &common};
}

static void print_option(const struct cli_option *option)
{
	int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	width += printf("--%s", option->name);
	if (option->argument)
		width += printf(" %s", option->argument);
	if (width >= HELP_COLUMN - 1) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_options(const struct cli *cli, void (*print)(const struct cli_option *option))
{
	for (size_t i = 0; i <= cli->group_count; i++)
		for (const struct cli_option *option = group_at(cli, i).options; option->name;
		     option++)
			print(option);
}

static void print_help(const struct cli *cli)
{
	printf("Usage: %s [OPTION...]%s%s\n%s\n\n", cli->name, cli->operands ? " " : "",
	       cli->operands ? cli->operands : "", cli->summary);
	print_options(cli, print_option);
	if (cli->more_help)
		cli->more_help();
	printf("\nExit status: 0 done, 1 failed, 2 wrong usage. See %s(1).\n", cli->name);
}

/* Fields between tabs: the long form, the short form, the argument or its values, and the help. */
static void list_option(const struct cli_option *option)
{
	printf("--%s\t-", option->name);
	if (option->letter)
		putchar(option->letter);
	putchar('\t');
	if (option->list_values)
		option->list_values();
	else
		fputs(option->argument ? option->argument : "-", stdout);
	printf("\t%s\n", option->help);
}

static void append(struct cli_list *list, const char *item)
{
	if (!list->items || list->count == list->capacity) {
		const char **old = list->items;

		list->capacity = 2 * list->capacity + 8;
		list->items = (const char **)arena_alloc(&lists, list->capacity * sizeof *old);
		for (size_t i = 0; old && i < list->count; i++)
			list->items[i] = old[i];
	}
	list->items[list->count++] = item;
}

static int choose(const struct cli_option *option, const char *word)
{
	const char *choice = option->argument;

	assert(choice);
	for (int index = 0; *choice; index++) {
		size_t length = strcspn(choice, "|");

		if (strlen(word) == length && strncmp(word, choice, length) == 0)
			return index;
		choice += length + (choice[length] == '|');
	}
	cli_usage_error("--%s takes %s, not '%s'", option->name, option->argument, word);
}

static void store(const struct cli_option *option, void *value, const char *text)
{
	struct error error;

	switch (option->kind) {
	case CLI_FLAG:
		*(bool *)value = true;
		break;
	case CLI_TEXT:
		*(const char **)value = text;
		break;
	case CLI_LIST:
		append(value, text);
		break;
	case CLI_NUMBER:
		if (!text_to_number(text, value))
			cli_usage_error("--%s takes a whole number, not '%s'", option->name, text);
		break;
	case CLI_CHOICE:
		*(int *)value = choose(option, text);
		break;
	case CLI_CUSTOM:
		if (option->parse(value, text, &error))
			cli_usage_error("--%s: %s", option->name, error.message);
		break;
	}
}

/* Unlike getopt_long this takes no abbreviations, which a later option could break. */
static bool matches(const struct cli_option *option, const char *word, const char **attached)
{
	size_t length = strlen(option->name);

	if (word[1] != '-') {
		*attached = word[2] ? word + 2 : NULL;
		return word[1] == option->letter;
	}
	if (strncmp(word + 2, option->name, length) != 0)
		return false;
	*attached = word[2 + length] == '=' ? word + 3 + length : NULL;
	return *attached || !word[2 + length];
}

/* Returns how many words the option took after its own. */
static int take_option(const struct cli *cli, const char *word, const char *next)
{
	for (size_t i = 0; i <= cli->group_count; i++) {
		struct cli_group group = group_at(cli, i);

		for (const struct cli_option *option = group.options; option->name; option++) {
			const char *attached;

			if (!matches(option, word, &attached))
				continue;
			if (attached && !option->argument)
				cli_usage_error("--%s takes no value", option->name);
			if (option->argument && !attached && !next)
				cli_usage_error("--%s needs %s", option->name, option->argument);
			store(option, (char *)group.values + option->offset,
			      attached ? attached : next);
			return option->argument && !attached;
		}
	}
	cli_usage_error("unknown option '%s'", word);
}

struct cli_list cli_parse(const struct cli *cli, int argc, char **argv)
{
	struct cli_list operands = {0};
	bool options_ended = false;

	remark_set_program(cli->name);
	signal(SIGXFSZ, SIG_IGN); /* a file size limit is then a failed write, with a message */
	for (int i = 1; i < argc; i++) {
		if (options_ended || argv[i][0] != '-' || !argv[i][1])
			append(&operands, argv[i]);
		else if (strcmp(argv[i], "--") == 0)
			options_ended = true;
		else
			i += take_option(cli, argv[i], argv[i + 1]);
	}
	if (common.help)
		print_help(cli);
	else if (common.version)
		printf("%s (etm-tools) " VERSION "\n", cli->name);
	else if (common.list_options)
		print_options(cli, list_option);
	if (common.help || common.version || common.list_options)
		exit(cli_finish(0, NULL));
	if (operands.count && !cli->operands)
		cli_usage_error("unexpected '%s': records are read from standard input",
				operands.items[0]);
	remark_set_quiet(common.quiet);
	return operands;
}
