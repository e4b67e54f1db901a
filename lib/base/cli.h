/* Command lines from tables, with the options that all commands have, and the exit statuses. */
#ifndef BASE_CLI_H
#define BASE_CLI_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { EXIT_USAGE = 2 };

/* Points into argv. */
struct cli_list {
	const char **items;
	size_t count, capacity;
};

enum cli_kind {
	CLI_FLAG,   /* bool */
	CLI_TEXT,   /* const char * */
	CLI_LIST,   /* struct cli_list: may be given again */
	CLI_NUMBER, /* uint64_t, decimal or 0x hex */
	CLI_CHOICE, /* an enum or int: the index of the word in `argument`, "fast|opencsd" */
	CLI_CUSTOM, /* whatever `parse` makes */
};

struct cli_option {
	const char *name;     /* without the dashes; NULL ends a table */
	const char *argument; /* as --help shows it; NULL for a flag */
	enum cli_kind kind;
	size_t offset; /* of the value in the group's struct */
	const char *help;
	char letter; /* the short form, if any */
	int (*parse)(void *value, const char *text, struct error *error);
	void (*list_values)(void); /* optional: prints those that `parse` takes, as "a|b" */
};

/* A row of a table; the later members may follow as designators. */
#define CLI_OPTION(type, member, option_kind, option_name, option_argument, ...)                   \
	{.name = (option_name),                                                                    \
	 .argument = (option_argument),                                                            \
	 .kind = (option_kind),                                                                    \
	 .offset = offsetof(type, member),                                                         \
	 .help = __VA_ARGS__}

/* Options that fill one struct, so that commands can share them. */
struct cli_group {
	const struct cli_option *options;
	void *values;
};

struct cli {
	const char *name;
	const char *operands; /* as in the usage line, "[FILE...]"; NULL if there are none */
	const char *summary;
	const struct cli_group *groups;
	size_t group_count;
	void (*more_help)(void); /* prints after the options; may be NULL */
};

/* Returns the operands. Exits after --help, --version and --list-options, and with EXIT_USAGE on a
 * wrong line. Lists last as long as the program and are not freed. */
struct cli_list cli_parse(const struct cli *cli, int argc, char **argv);

_Noreturn void cli_usage_error(const char *format, ...) PRINTF_LIKE(1);

/* The exit status for a result of 0 or -1. Prints the error, and checks that stdout was written. */
int cli_finish(int result, const struct error *error);

#endif
