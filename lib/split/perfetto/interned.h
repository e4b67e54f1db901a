/* The tables in which a packet sequence interns its data, and the call stacks that they spell. */
#ifndef SPLIT_PERFETTO_INTERNED_H
#define SPLIT_PERFETTO_INTERNED_H

#include "split/perfetto/samples.h"

/* Zeroed, they are empty. */
struct interned {
	struct table entries;
	struct arena copies;
	uint64_t redefinitions; /* each makes what was resolved before it stale */
};

/* What a StackSample may give inline or by id. */
struct sample_context {
	int32_t pid, tid, cpu;	  /* or -1 */
	const char *event, *unit; /* shared texts, or NULL */
	uint64_t multiplier;
};

enum context_kind { CONTEXT_TASK, CONTEXT_EXECUTION, CONTEXT_COUNTER };

void interned_add(struct interned *tables, struct first_pass *first_pass,
		  const Perfetto__Interned *data);
void interned_add_heap(struct interned *tables, const Perfetto__HeapPacket *packet);
void interned_clear(struct interned *tables); /* and frees them */

bool interned_has_callstack(const struct interned *tables, uint64_t id);

/* Builds samples->stack, or counts the reason why not and returns false. */
bool interned_resolve(struct interned *tables, uint64_t callstack, struct samples *samples);

/* NULL if the id is unknown. Only the fields of that kind are set. */
const struct sample_context *interned_context(const struct interned *tables, enum context_kind kind,
					      uint64_t id);

struct sample_context context_of_task(const Perfetto__Task *task);
struct sample_context context_of_execution(const Perfetto__Execution *execution);
struct sample_context context_of_counter(struct first_pass *first_pass,
					 const Perfetto__Counter *counter);

#endif
