/* What one of the decoder's threads writes into the event log (event_log.h).
 *
 * The log is a run of 64-bit words. The top bits of an entry's first word are its tag: a kind, or
 * from LOG_FIRST_BRANCH on the number of a branch that this writer has defined. The rest are its
 * value. */
#ifndef DECODE_CALLSTACK_LOG_WRITER_H
#define DECODE_CALLSTACK_LOG_WRITER_H

#include "base/number.h"
#include "decode/callstack/functions.h"
#include "decode/element.h"

enum { LOG_VALUE_BITS = 40, LOG_BRANCH_BITS = 22, LOG_BLOCK_WORDS = 8 << 10 };

enum log_tag {
	/* The value of these is the number of words that follow. */
	LOG_STREAM,  /* the stack_stream that the next entries are about */
	LOG_CLOSE,   /* nothing */
	LOG_ELEMENT, /* the first bytes of one */
	LOG_DEFINE,  /* the logged_branch that has the next number */
	LOG_RUN,     /* the place where a run of branches starts */
	LOG_RUN_END, /* a run_end */
	LOG_BIAS,    /* address less file offset, for the targets of the branches that follow */
	/* The value of a branch is the run's instructions so far, the branch included. */
	LOG_FIRST_BRANCH,
};

/* An A64 instruction after which the stack may be another. */
struct logged_branch {
	struct image *from_image, *to_image;
	uint64_t from, to;
	uint64_t kind; /* a branch_kind */
};

struct run_end {
	struct place next;
	uint64_t insns;
};

/* What the call loop knows of an edge of its thread's graph. Zeroed, it knows nothing. */
struct call_step {
	uint32_t next; /* as in struct edge */
	/* The tag, or 0 if it is not logged; and below that the instructions of its block. */
	uint32_t tag_and_insns;
};

struct log_writer {
	uint64_t *at, *end; /* in the block that is being filled */
	void *stream;	    /* of the last LOG_STREAM */
	uint32_t next_tag;
	bool timestamps_are_dense; /* in the last run */
	struct functions functions;
	VEC(struct call_step) steps;
};

static inline uint64_t log_word(uint64_t tag, uint64_t value)
{
	return tag << LOG_VALUE_BITS | value;
}

static inline uint32_t log_tag(uint64_t word)
{
	return (uint32_t)(word >> LOG_VALUE_BITS);
}

static inline uint64_t log_value(uint64_t word)
{
	return word & ((UINT64_C(1) << LOG_VALUE_BITS) - 1);
}

/* Hands on the block, and starts an empty one. May wait for the reader. */
void log_writer_next_block(struct log_writer *writer);

static inline void log_writer_add(struct log_writer *writer, enum log_tag tag, const void *bytes,
				  size_t size)
{
	size_t words = (size + 7) / 8;

	if (UNLIKELY((size_t)(writer->end - writer->at) <= words))
		log_writer_next_block(writer);
	*writer->at = log_word(tag, words);
	memcpy(writer->at + 1, bytes, size);
	writer->at += 1 + words;
}

/* `state` is what the writer's sink opened. */
void log_writer_choose_stream(struct log_writer *writer, void *state);

#endif
