#include "aggregate/options.h"

#include "aggregate/format/formats.h"

#include <unistd.h>

enum { DEFAULT_CONTEXT_PPM = 100 };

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

#define MAIN(...) CLI_OPTION(struct aggregate_options, __VA_ARGS__)

static const struct cli_option main_options[] = {
	MAIN(format, CLI_CUSTOM, "format", "FORMAT", "one of those below; the default is autofdo",
	     .parse = parse_format, .list_values = list_formats),
	MAIN(binary, CLI_CUSTOM, "binary", "REGEX",
	     "only binaries with such a path, or this build id", .parse = pattern_parse),
	MAIN(output, CLI_TEXT, "output", "FILE", "write to FILE, whole or not at all",
	     .letter = 'o'),
	MAIN(output_dir, CLI_TEXT, "output-dir", "DIR", "write one file for each binary"),
	MAIN(needs, CLI_FLAG, "needs", NULL, "only print the options that earlier stages need"),
	MAIN(allow_empty, CLI_FLAG, "allow-empty", NULL, "do not fail on an empty profile"),
	{0},
};

static void print_formats(void)
{
	printf("\nFormats:\n");
	for (const struct format *const *format = formats; *format; format++)
		printf("  %-17s%s\n", (*format)->name, (*format)->summary);
}

/* AutoFDO text is often called .txt. */
static void warn_of_extension(const char *path)
{
	for (const struct format *const *format = formats; *format; format++) {
		const char *extension = (*format)->extension;

		if (!extension || !text_ends_with(path, extension) ||
		    strlen(path) == strlen(extension) ||
		    path[strlen(path) - strlen(extension) - 1] != '.' ||
		    strcmp(extension, "txt") == 0)
			continue;
		if (format != formats)
			remark("warning: %s gets AutoFDO text, the default; for what its name "
			       "suggests "
			       "give --format %s",
			       path, (*format)->name);
		return;
	}
}

static void check_view_options(const struct format *format, const struct view_options *view)
{
	const struct {
		const char *name;
		bool given, taken;
	} options[] = {
		{"--diff", view->diff, format->takes & TAKES_DIFF},
		{"--function", view->function.text, format->takes & TAKES_FUNCTION},
		{"--slowest", view->slowest, format->takes & TAKES_SLICES},
		{"--min-duration", view->min_duration.amount, format->takes & TAKES_SLICES},
		{"--max-depth", view->max_depth, format->takes & TAKES_SLICES},
		{"that --weight", view->weight > BY_INSTRUCTIONS,
		 format->keeps & (KEEP_SAMPLES | KEEP_CALLS)},
	};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].given && !options[i].taken)
			cli_usage_error("%s does not go with --format %s", options[i].name,
					format->name);
	if (view->slowest && !view->function.text)
		cli_usage_error("--slowest needs --function, to say whose calls");
	if (view->normalize && !view->diff)
		cli_usage_error("--normalize needs --diff");
	if (!view->last)
		cli_usage_error("--last must be at least 1");
}

/* The formats for people, and partial profiles, also keep samples and code that has no source. */
static bool is_source_level(const struct format *format)
{
	return (format->keeps & (KEEP_LINES | KEEP_SAMPLES)) == KEEP_LINES;
}

struct cli_list aggregate_parse(struct aggregate_options *options, int argc, char **argv)
{
	const struct cli_group groups[] = {
		{main_options, options},
		stream_cli(&options->stream),
		source_cli(&options->source),
		view_cli(&options->view),
	};
	const struct cli cli = {
		.name = "fdo-aggregate",
		.operands = "[[WEIGHT,]FILE|@LIST]...",
		.summary = "Sum streams of records into one profile.",
		.groups = groups,
		.group_count = COUNT_OF(groups),
		.more_help = print_formats,
	};
	struct cli_list inputs;

	*options = (struct aggregate_options){.source.context_ppm = DEFAULT_CONTEXT_PPM,
					      .view = view_default_options()};
	inputs = cli_parse(&cli, argc, argv);
	if (!options->format && options->output && !options->needs)
		warn_of_extension(options->output);
	options->format = options->format ? options->format : formats[0];
	check_view_options(options->format, &options->view);
	if (options->output && options->output_dir)
		cli_usage_error("give -o or --output-dir, not both");
	if ((options->output && !*options->output) ||
	    (options->output_dir && !*options->output_dir))
		cli_usage_error("the name of the output is empty");
	if (options->source.min_attributed > 0 && !is_source_level(options->format) &&
	    !options->needs)
		remark("warning: --format %s is not made of source locations, so --min-attributed "
		       "checks nothing",
		       options->format->name);
	if (options->source.merge_builds && options->output_dir)
		cli_usage_error("--merge-builds makes one file: use -o, with --binary if you like");
	if (options->output_dir && options->view.diff)
		cli_usage_error("--diff makes one file: use -o, with --binary if you like");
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
	pattern_free(&options->binary);
	pattern_free(&options->view.function);
	VEC_FREE(&options->source.source_maps);
}
