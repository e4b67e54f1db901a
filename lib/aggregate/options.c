#include "aggregate/options.h"

#include "aggregate/format/formats.h"

#include <unistd.h>

enum { DEFAULT_ROWS = 20, DEFAULT_CONTEXT_PPM = 100 };

static int parse_format(void *value, const char *text, struct error *error)
{
	struct buffer names = {0};

	for (const struct format *const *format = formats; *format; format++) {
		if (strcmp((*format)->name, text) == 0) {
			*(const struct format **)value = *format;
			buffer_free(&names);
			return 0;
		}
		buffer_printf(&names, "%s%s", names.size ? ", " : "", (*format)->name);
	}
	error_set(error, "there is no format '%s'; there are %s", text, buffer_text(&names));
	buffer_free(&names);
	return -1;
}

static void list_formats(void)
{
	for (const struct format *const *format = formats; *format; format++)
		printf("%s%s", format == formats ? "" : "|", (*format)->name);
}

static int parse_binary(void *value, const char *text, struct error *error)
{
	struct binary_pattern *pattern = value;
	char reason[128];
	int code;

	if (pattern->text)
		return error_set(error, "given twice; join the patterns as '%s|%s'", pattern->text,
				 text);
	code = regcomp(&pattern->compiled, text, REG_EXTENDED);
	if (code) {
		regerror(code, &pattern->compiled, reason, sizeof reason);
		return error_set(error, "'%s' is not a regular expression: %s", text, reason);
	}
	pattern->text = text;
	return 0;
}

static int parse_marks(void *value, const char *text, struct error *error)
{
	static const char *const kinds[] = {"kernel", "jit", "inline"};

	for (const char *at = text;; at++) {
		size_t length = strcspn(at, ",");
		char *word = must_strndup(at, length);
		int kind = text_index(word, kinds, COUNT_OF(kinds));

		free(word);
		if (kind < 0)
			return error_set(error, "takes kernel, jit and inline, not '%s'", text);
		*(unsigned *)value |= 1U << kind;
		if (!*(at += length))
			return 0;
	}
}

#define MAIN(...) CLI_OPTION(struct aggregate_options, __VA_ARGS__)
#define VIEW(...) CLI_OPTION(struct view_options, __VA_ARGS__)

static const struct cli_option main_options[] = {
	MAIN(format, CLI_CUSTOM, "format", "FORMAT", "one of those below; the default is autofdo",
	     .parse = parse_format, .list_values = list_formats),
	MAIN(binary, CLI_CUSTOM, "binary", "REGEX",
	     "only binaries with such a path, or this build id", .parse = parse_binary),
	MAIN(output, CLI_TEXT, "output", "FILE", "write to FILE, whole or not at all",
	     .letter = 'o'),
	MAIN(output_dir, CLI_TEXT, "output-dir", "DIR", "write one file for each binary"),
	MAIN(needs, CLI_FLAG, "needs", NULL, "only print the options that earlier stages need"),
	MAIN(allow_empty, CLI_FLAG, "allow-empty", NULL, "do not fail on an empty profile"),
	{0},
};

static const struct cli_option view_options[] = {
	VIEW(event, CLI_TEXT, "event", "NAME", "show the samples of this event"),
	VIEW(weight, CLI_CHOICE, "weight", "period|count", "what a sample weighs"),
	VIEW(thread_names, CLI_FLAG, "thread-names", NULL,
	     "put each sample under its thread's name"),
	VIEW(unnamed, CLI_CHOICE, "unnamed", "address|binary|unknown",
	     "what to call a frame that has no symbol"),
	VIEW(marks, CLI_CUSTOM, "mark", "KIND,...",
	     "add _[k], _[j] or _[i] to kernel, jit or inline frames", .parse = parse_marks),
	VIEW(hide_art, CLI_FLAG, "hide-art", NULL,
	     "leave out Android's interpreter around Java frames"),
	VIEW(mangled, CLI_FLAG, "mangled", NULL, "do not demangle names"),
	VIEW(rows, CLI_NUMBER, "rows", "N", "rows in each table of top (default 20, 0 for all)"),
	VIEW(title, CLI_TEXT, "title", "TEXT", "the title of a flame graph"),
	{0},
};

static void print_formats(void)
{
	printf("\nFormats:\n");
	for (const struct format *const *format = formats; *format; format++)
		printf("  %-17s%s\n", (*format)->name, (*format)->summary);
}

struct cli_list aggregate_parse(struct aggregate_options *options, int argc, char **argv)
{
	const struct cli_group groups[] = {
		{main_options, options},
		stream_cli(&options->stream),
		source_cli(&options->source),
		{view_options, &options->view},
	};
	const struct cli cli = {
		.name = "fdo-aggregate",
		.operands = "[FILE|@LIST]...",
		.summary = "Sum streams of records into one profile.",
		.groups = groups,
		.group_count = COUNT_OF(groups),
		.more_help = print_formats,
	};
	struct cli_list inputs;

	*options = (struct aggregate_options){.format = formats[0],
					      .source.context_ppm = DEFAULT_CONTEXT_PPM,
					      .view.rows = DEFAULT_ROWS};
	inputs = cli_parse(&cli, argc, argv);
	if (options->output && options->output_dir)
		cli_usage_error("give -o or --output-dir, not both");
	if ((options->output && !*options->output) ||
	    (options->output_dir && !*options->output_dir))
		cli_usage_error("the name of the output is empty");
	if (options->output_dir && options->format->streamer)
		cli_usage_error("--format %s is one file: use -o, with --binary if you like",
				options->format->name);
	if (options->format->not_text && !options->needs && !options->output &&
	    !options->output_dir && isatty(STDOUT_FILENO))
		cli_usage_error(
			"--format %s is not text, and standard output is a terminal: give -o FILE",
			options->format->name);
	return inputs;
}

void aggregate_options_free(struct aggregate_options *options)
{
	if (options->binary.text)
		regfree(&options->binary.compiled);
	VEC_FREE(&options->source.source_maps);
}
