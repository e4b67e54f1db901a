#include "aggregate/format/view_options.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>

enum { DEFAULT_ROWS = 20, DEFAULT_LAST = 40 };

int pattern_parse(void *value, const char *text, struct error *error)
{
	struct pattern *pattern = value;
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

void pattern_free(struct pattern *pattern)
{
	if (pattern->text)
		regfree(&pattern->compiled);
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

static int parse_duration(void *value, const char *text, struct error *error)
{
	static const char *const units[] = {"", "ns", "us", "\u00b5s", "\u03bcs", "ms", "s"};
	static const double scales[] = {1, 1, 1e3, 1e3, 1e3, 1e6, 1e9};
	char *end;
	double number = strtod(text, &end);
	int unit = text_index(end + strspn(end, " "), units, COUNT_OF(units));

	if (!isdigit((unsigned char)*text) || unit < 0 || number * scales[unit] >= 0x1p63)
		return error_set(error,
				 "'%s' is not a time such as 2.5us (ns, us, ms or s), or a plain "
				 "number of the timeline's units",
				 text);
	*(struct duration *)value =
		(struct duration){(uint64_t)round(number * scales[unit]), unit > 0};
	return 0;
}

#define VIEW(...) CLI_OPTION(struct view_options, __VA_ARGS__)

static const struct cli_option table[] = {
	VIEW(event, CLI_TEXT, "event", "NAME", "show the samples of this event"),
	VIEW(weight, CLI_CHOICE, "weight", "auto|period|count|" WEIGHT_CHOICES "|latency",
	     "what a view measures"),
	VIEW(diff, CLI_TEXT, "diff", "PROFILE",
	     "top, flamegraph: show the change from this partial profile"),
	VIEW(normalize, CLI_FLAG, "normalize", NULL, "scale that profile to the same total"),
	VIEW(function, CLI_CUSTOM, "function", "REGEX",
	     "annotate, latency, timelines: only functions with such a name",
	     .parse = pattern_parse),
	VIEW(slowest, CLI_NUMBER, "slowest", "N",
	     "timelines: only the N slowest calls of --function"),
	VIEW(min_duration, CLI_CUSTOM, "min-duration", "TIME",
	     "timelines: leave out shorter slices", .parse = parse_duration),
	VIEW(max_depth, CLI_NUMBER, "max-depth", "N", "timelines: at most N levels of slices"),
	VIEW(last, CLI_NUMBER, "last", "N", "history: rows for each thread (default 40)"),
	VIEW(rows, CLI_NUMBER, "rows", "N", "rows in each table (default 20, 0 for all)"),
	VIEW(inlined, CLI_FLAG, "inlined", NULL,
	     "top: charge inlined code to the inlined function"),
	VIEW(per_thread, CLI_FLAG, "per-thread", NULL,
	     "top, ndjson: keep processes and threads apart"),
	VIEW(thread_names, CLI_FLAG, "thread-names", NULL,
	     "put each sample under its thread's name"),
	VIEW(unnamed, CLI_CHOICE, "unnamed", "address|binary|unknown",
	     "what to call a frame that has no symbol"),
	VIEW(marks, CLI_CUSTOM, "mark", "KIND,...",
	     "add _[k], _[j] or _[i] to kernel, jit or inline frames", .parse = parse_marks),
	VIEW(hide_art, CLI_FLAG, "hide-art", NULL,
	     "leave out Android's interpreter around Java frames"),
	VIEW(names, CLI_CHOICE, "names", "fit|short|full",
	     "when to drop parameters and template arguments"),
	VIEW(mangled, CLI_FLAG, "mangled", NULL, "do not demangle names"),
	VIEW(title, CLI_TEXT, "title", "TEXT", "the title of a flame graph"),
	{0},
};

struct view_options view_default_options(void)
{
	return (struct view_options){.rows = DEFAULT_ROWS, .last = DEFAULT_LAST};
}

struct cli_group view_cli(struct view_options *options)
{
	return (struct cli_group){table, options};
}
