/* The recording's events, whose attributes say which fields each record has. */
#ifndef SPLIT_PERF_EVENTS_H
#define SPLIT_PERF_EVENTS_H

#include "base/bytes.h"
#include "base/memory.h"
#include "base/table.h"
#include "record/selection.h"

enum { PERF_ATTR_SIZE_MIN = 64, PERF_EVENT_LIMIT = 65536 };

struct perf_event {
	uint32_t type;
	uint64_t config, period, sample_type, read_format, flags, branch_sample_type;
	uint64_t config1, config2, config3, user_regs_mask;
	char *name; /* or NULL */
};

/* Zeroed, it is empty. */
struct perf_events {
	VEC(struct perf_event) list;
	struct table ids;
};

/* Whose a record is. What is unknown is -1, or 0 for the time. */
struct perf_origin {
	int32_t pid, tid, cpu;
	uint64_t time;
};

void perf_events_add(struct perf_events *events, const uint8_t *attr, size_t size);
/* Gives the ids to the event added last. */
void perf_events_add_ids(struct perf_events *events, struct cursor ids);
void perf_events_free(struct perf_events *events);

/* These take the bodies of ATTR, ID_INDEX and EVENT_UPDATE records. */
int perf_events_read_attr(struct perf_events *events, struct cursor *body, struct error *error);
void perf_events_read_index(struct perf_events *events, struct cursor *body);
void perf_events_read_update(struct perf_events *events, struct cursor *body);

void perf_event_set_name(struct perf_event *event, const char *name, size_t length);
/* The recorded name, else the usual one for a generic event, else NULL. */
const char *perf_event_name(const struct perf_event *event);

/* The event of a SAMPLE record; NULL if there is none. */
const struct perf_event *perf_events_of_sample(const struct perf_events *events,
					       struct cursor body);

/* NULL if no event has the id. */
const struct perf_event *perf_events_of_id(const struct perf_events *events, uint64_t id);

/* From the trailer of any other record of the kernel's. `rest` follows the record's own fields. */
struct perf_origin perf_events_origin(const struct perf_events *events, struct cursor rest);

bool perf_origin_is_selected(const struct perf_origin *origin, const struct selection *selection);

/* True if an event is of a PMU that the kernel numbered as it found it, as all with AUX data are.
 */
bool perf_events_may_have_aux(const struct perf_events *events);
bool perf_events_have_times(const struct perf_events *events);
/* False if the recorder chose another clock than the one that TIME_CONV describes. */
bool perf_events_use_perf_clock(const struct perf_events *events);
bool perf_events_trace_kernel(const struct perf_events *events);

#endif
