/* Applies one writer's runs of branches (log_writer.h) to the shadow stacks. */
#ifndef DECODE_CALLSTACK_BRANCH_RUNS_H
#define DECODE_CALLSTACK_BRANCH_RUNS_H

#include "decode/callstack/log_writer.h"

struct stack_stream;

/* What is known of the branches that any writer has defined. */
struct table known_branches_new(void);

/* Set `known`, and zero the rest. */
struct branch_reader {
	struct table *known;
	VEC(uint32_t) indices; /* in that, by tag from LOG_FIRST_BRANCH */

	/* Of the run in progress. */
	struct place at;
	uint64_t bias;	/* the last LOG_BIAS, or that of the run's start */
	uint64_t insns; /* that the shadow has had */
};

/* For an entry from LOG_DEFINE to LOG_BIAS. */
void branch_reader_take(struct branch_reader *reader, struct stack_stream *trace, enum log_tag tag,
			const uint64_t *words);
/* Takes the branch at `at`, and maybe more entries. Returns the first that it leaves. */
const uint64_t *branch_reader_follow(struct branch_reader *reader, struct stack_stream *trace,
				     const uint64_t *at, const uint64_t *end);
void branch_reader_free(struct branch_reader *reader);

#endif
