#include "aggregate/autofdo/options.h"

#include "base/memory.h"
#include "base/text.h"

enum { OLDEST_GCC = 12 }; /* earlier ones read another layout */

static int parse_source_map(void *value, const char *text, struct error *error)
{
	if (!strchr(text, '='))
		return error_set(error, "\"%s\" is not OLD=NEW", text);
	VEC_PUSH((struct cli_list *)value, text);
	return 0;
}

static int parse_ppm(void *value, const char *text, struct error *error)
{
	if (!text_to_number(text, value) || *(uint64_t *)value > 1000000)
		return error_set(error, "takes a whole number from 0 to 1000000, not '%s'", text);
	return 0;
}

/* Takes what `gcc -dumpversion` prints, which may be 12 or 12.2.0. */
static int parse_gcc_version(void *value, const char *text, struct error *error)
{
	uint64_t *major = value;

	if (text[strspn(text, "0123456789.")] ||
	    !text_to_decimal(text, strcspn(text, "."), major) || *major < OLDEST_GCC)
		return error_set(error, "takes a release of GCC from %d on, such as 15, not '%s'",
				 OLDEST_GCC, text);
	return 0;
}

static int parse_percent(void *value, const char *text, struct error *error)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || end[*end == '%'] || !(percent >= 0 && percent <= 100))
		return error_set(error, "takes a percentage from 0 to 100, such as 99.5, not '%s'",
				 text);
	*(double *)value = percent;
	return 0;
}

static const struct cli_option table[] = {
	CLI_OPTION(struct source_options, line_count, CLI_CHOICE, "line-count", "statement|max",
		   "how a source line is counted; max is llvm-profgen's rule"),
	CLI_OPTION(struct source_options, context_ppm, CLI_CUSTOM, "context-ppm", "N",
		   "shorten contexts with under N in a million of the calls; 0 keeps all",
		   .parse = parse_ppm),
	CLI_OPTION(struct source_options, min_attributed, CLI_CUSTOM, "min-attributed", "PERCENT",
		   "fail if less of a binary's instructions are attributed to source",
		   .parse = parse_percent),
	CLI_OPTION(struct source_options, merge_builds, CLI_FLAG, "merge-builds", NULL,
		   "add up several builds of a program by their source"),
	CLI_OPTION(struct source_options, gcc_version, CLI_CUSTOM, "gcc-version", "N",
		   "gcc: write for this release, not the one that built the binary",
		   .parse = parse_gcc_version),
	CLI_OPTION(struct source_options, gcc_discriminators, CLI_FLAG, "gcc-discriminators", NULL,
		   "gcc: keep discriminators, whatever the release"),
	CLI_OPTION(struct source_options, source_maps, CLI_CUSTOM, "source-map", "OLD=NEW",
		   "lcov, annotate: replace the directory OLD in source paths; may be repeated",
		   .parse = parse_source_map),
	{0},
};

struct cli_group source_cli(struct source_options *options)
{
	return (struct cli_group){table, options};
}
