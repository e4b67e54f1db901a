/* Writes a Perfetto trace's sample records, and counts what could not become one. */
#ifndef SPLIT_PERFETTO_SAMPLES_H
#define SPLIT_PERFETTO_SAMPLES_H

#include "split/input/input.h"
#include "split/perfetto/first_pass.h"

enum {
	PERFETTO_DEPTH_LIMIT = 16384,	/* frames in a Perfetto call stack */
	PERFETTO_STACK_LIMIT = 8 << 20, /* bytes in their JSON */
};

/* Each is a field of the end record. */
enum sample_total {
	TOTAL_SAMPLES,
	TOTAL_INVALID_CALLSTACK_IDS,
	TOTAL_INVALID_FRAME_IDS,
	TOTAL_INVALID_MAPPING_IDS,
	TOTAL_INVALID_BUILD_IDS,
	TOTAL_INVALID_NAME_IDS,
	TOTAL_INVALID_SOURCE_IDS,
	TOTAL_INVALID_PATH_IDS,
	TOTAL_INVALID_CONTEXT_IDS,
	TOTAL_INVALID_HEAP_TOTALS,
	TOTAL_EMPTY_CALLSTACKS,
	TOTAL_PACKET_DROPS,
	TOTAL_SKIPPED_PACKETS,
	TOTAL_INCOMPLETE_HEAP_DUMPS,
	TOTAL_LOST_RECORDS,
	TOTAL_SKIPPED_SAMPLES,
	TOTAL_UNWIND_ERRORS,
	SAMPLE_TOTALS,
};

/* A frame as it will be written. It has no padding, so that stacks compare as bytes. */
struct sampled_frame {
	uint64_t addr;
	uint32_t json; /* among samples.frames */
	uint32_t kernel;
};

typedef VEC(struct sampled_frame) sampled_stack; /* root first */

struct frame_facts {
	const char *path, *build_id; /* or NULL */
	uint64_t addr, offset, vaddr;
	bool has_vaddr, kernel;
	struct source_line own;
	struct source_lines symbolised;
};

struct sample_facts {
	uint64_t time;			 /* or UNKNOWN_TIME */
	int32_t pid, tid, cpu;		 /* or -1 */
	const char *event, *unit, *heap; /* or NULL */
	uint64_t count, period;
	bool has_period;
};

struct samples {
	struct input *input;
	struct first_pass first_pass;
	uint64_t totals[SAMPLE_TOTALS];
	sampled_stack stack; /* the one being built */
	struct names frames;
	struct writer *scratch;
};

void samples_init(struct samples *samples, struct input *input);
void samples_free(struct samples *samples);

struct sampled_frame samples_frame(struct samples *samples, const struct frame_facts *facts);

/* Leaves out what the selection does. Fails on a stack that is over a limit. */
int samples_write(struct samples *samples, const struct sample_facts *facts,
		  const sampled_stack *stack, struct error *error);

/* Gives the totals to the end record, and writes a gap for each that means a loss. */
void samples_finish(struct samples *samples);

#endif
