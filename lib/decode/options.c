#include "decode/options.h"

#include "base/number.h"

#include <sched.h>

/* Each thread keeps its own blocks, and past this many the pipes are the limit. */
enum { DEFAULT_THREAD_LIMIT = 8 };

#define OPTION(...) CLI_OPTION(struct decode_options, __VA_ARGS__)

static const struct cli_option table[] = {
	OPTION(kallsyms, CLI_TEXT, "kallsyms", "FILE", "kernel symbols, as in /proc/kallsyms"),
	OPTION(engine, CLI_CHOICE, "engine", "auto|fast|opencsd",
	       "the decoder; auto is fast wherever that can read the trace"),
	OPTION(emit, CLI_CHOICE, "emit", "counts|packets|elements|calls|atoms|history",
	       "what to write; all but counts and atoms are in order"),
	OPTION(stacks, CLI_FLAG, "stacks", NULL, "count instructions by call stack"),
	OPTION(stack_ranges, CLI_FLAG, "stack-ranges", NULL,
	       "count ranges and branches by call stack"),
	OPTION(tail_callers, CLI_FLAG, "tail-callers", NULL,
	       "keep a function in the stack after its tail call"),
	OPTION(weight, CLI_CHOICE, "weight", WEIGHT_CHOICES,
	       "also give ranges and stacks their share of the cycles or the time"),
	OPTION(per_thread, CLI_FLAG, "per-thread", NULL, "keep the counts of traced threads apart"),
	OPTION(no_estimates, CLI_FLAG, "no-estimates", NULL,
	       "make no counts of PC samples and SPE"),
	OPTION(compat, CLI_CHOICE, "compat", "none|simpleperf",
	       "follow another tool's conventions for branch targets"),
	OPTION(threads, CLI_NUMBER, "threads", "N",
	       "decode on N threads (default: the CPUs that we may use, up to 8)"),
	{0},
};

struct decode_options decode_default_options(void)
{
	cpu_set_t cpus;
	int count =
		sched_getaffinity(0, sizeof cpus, &cpus) ? DEFAULT_THREAD_LIMIT : CPU_COUNT(&cpus);

	return (struct decode_options){.threads = min_u64((uint64_t)count, DEFAULT_THREAD_LIMIT)};
}

struct cli_group decode_cli(struct decode_options *options)
{
	return (struct cli_group){table, options};
}

void decode_check_options(const struct decode_options *options)
{
	bool by_stack = options->stacks || options->stack_ranges;
	bool plain_counts = options->emit == EMIT_COUNTS && !by_stack;

	if (options->threads < 1 || options->threads > THREAD_LIMIT)
		cli_usage_error("--threads must be from 1 to %d", THREAD_LIMIT);
	if (by_stack && options->emit != EMIT_COUNTS)
		cli_usage_error(
			"--stacks and --stack-ranges write counts, and do not go with --emit");
	if (options->per_thread && !plain_counts)
		cli_usage_error("--per-thread does not go with --emit or --stacks; "
				"--tid selects one thread");
	if (options->tail_callers && !by_stack && options->emit != EMIT_CALLS &&
	    options->emit != EMIT_HISTORY)
		cli_usage_error("--tail-callers needs --stacks, --emit calls or --emit history");
	if (options->compat != COMPAT_NONE && !plain_counts)
		cli_usage_error("--compat does not go with --emit or --stacks");
}
