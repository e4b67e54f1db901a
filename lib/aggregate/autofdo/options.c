#include "aggregate/autofdo/options.h"

#include "base/memory.h"
#include "base/text.h"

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

static const struct cli_option table[] = {
	CLI_OPTION(struct source_options, line_count, CLI_CHOICE, "line-count", "statement|max",
		   "how a source line is counted; max is llvm-profgen's rule"),
	CLI_OPTION(struct source_options, context_ppm, CLI_CUSTOM, "context-ppm", "N",
		   "shorten contexts with under N in a million of the calls; 0 keeps all",
		   .parse = parse_ppm),
	CLI_OPTION(struct source_options, gcc_discriminators, CLI_FLAG, "gcc-discriminators", NULL,
		   "gcc: keep discriminators, for a GCC later than 12"),
	CLI_OPTION(struct source_options, source_maps, CLI_CUSTOM, "source-map", "OLD=NEW",
		   "lcov: replace the directory OLD in source paths; may be repeated",
		   .parse = parse_source_map),
	{0},
};

struct cli_group source_cli(struct source_options *options)
{
	return (struct cli_group){table, options};
}
