#include "split/perf/events.h"

#include "base/number.h"
#include "split/perf/format.h"

enum { TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_FIRST_DYNAMIC = 6 };
enum { UPDATE_NAME = 2 };
enum {
	TRAILER_FIELDS =
		PERF_TID | PERF_TIME | PERF_ID | PERF_STREAM_ID | PERF_CPU | PERF_IDENTIFIER,
};

/* An event has one id for each CPU or thread that it was opened on. */
struct event_id {
	uint64_t key;
	uint32_t event;
	int32_t cpu, tid;
};

void perf_events_add(struct perf_events *events, const uint8_t *attr, size_t size)
{
	uint8_t known[136] = {0};

	memcpy(known, attr, min_u64(size, sizeof known));
	VEC_PUSH(&events->list, (struct perf_event){.type = load_u32(known),
						    .config = load_u64(known + 8),
						    .period = load_u64(known + 16),
						    .sample_type = load_u64(known + 24),
						    .read_format = load_u64(known + 32),
						    .flags = load_u64(known + 40),
						    .branch_sample_type = load_u64(known + 72),
						    .config1 = load_u64(known + 56),
						    .config2 = load_u64(known + 64),
						    .user_regs_mask = load_u64(known + 80),
						    .config3 = load_u64(known + 128)});
}

void perf_events_add_ids(struct perf_events *events, struct cursor ids)
{
	if (!events->ids.entry_size)
		events->ids = TABLE_OF(struct event_id);
	while (ids.left >= 8) {
		struct event_id id = {cursor_u64(&ids), (uint32_t)events->list.count - 1, -1, -1};

		*(struct event_id *)table_add(&events->ids, &id.key, NULL) = id;
	}
}

void perf_events_free(struct perf_events *events)
{
	VEC_EACH (event, &events->list)
		free(event->name);
	VEC_FREE(&events->list);
	table_free(&events->ids);
}

int perf_events_read_attr(struct perf_events *events, struct cursor *body, struct error *error)
{
	uint32_t size = body->left >= PERF_ATTR_SIZE_MIN ? load_u32(body->at + 4) : 0;

	if (size < PERF_ATTR_SIZE_MIN || size > body->left)
		return error_set(error, "damaged: an event attribute that does not fit its record");
	if (events->list.count == PERF_EVENT_LIMIT)
		return error_set(error, "more than the limit of %d events", PERF_EVENT_LIMIT);
	perf_events_add(events, cursor_take(body, size), size);
	perf_events_add_ids(events, *body);
	return 0;
}

void perf_events_read_index(struct perf_events *events, struct cursor *body)
{
	for (uint64_t count = cursor_u64(body); count && !body->overrun; count--) {
		const uint8_t *entry = cursor_take(body, 32);
		struct event_id *id = entry ? table_find(&events->ids, entry) : NULL;

		if (id) {
			id->cpu = (int32_t)load_u32(entry + 16);
			id->tid = (int32_t)load_u32(entry + 24);
		}
	}
}

void perf_events_read_update(struct perf_events *events, struct cursor *body)
{
	uint64_t kind = cursor_u64(body);
	uint64_t key = cursor_u64(body);
	const struct event_id *id = table_find(&events->ids, &key);

	if (id && kind == UPDATE_NAME)
		perf_event_set_name(&events->list.items[id->event], (const char *)body->at,
				    body->left);
}

void perf_event_set_name(struct perf_event *event, const char *name, size_t length)
{
	free(event->name);
	event->name = must_strndup(name, strnlen(name, length));
}

const char *perf_event_name(const struct perf_event *event)
{
	static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
					       "cache-misses", "branches",     "branch-misses"};
	static const char *const software[] = {"cpu-clock", "task-clock", "page-faults",
					       "context-switches", "cpu-migrations"};

	if (event->name)
		return event->name;
	if (event->type == TYPE_HARDWARE && event->config < COUNT_OF(hardware))
		return hardware[event->config];
	if (event->type == TYPE_SOFTWARE && event->config < COUNT_OF(software))
		return software[event->config];
	return NULL;
}

static size_t size_of_fields(uint64_t fields)
{
	return 8 * (size_t)__builtin_popcountll(fields);
}

/* Recorders keep the id in one place for all events. Records that they make up have none. */
static const struct perf_event *event_of(const struct perf_events *events,
					 const struct event_id *id)
{
	return &events->list.items[id ? id->event : 0];
}

const struct perf_event *perf_events_of_id(const struct perf_events *events, uint64_t id)
{
	const struct event_id *known = table_find(&events->ids, &id);

	return known ? event_of(events, known) : NULL;
}

const struct perf_event *perf_events_of_sample(const struct perf_events *events, struct cursor body)
{
	uint64_t fields, key;

	if (events->list.count <= 1)
		return events->list.items;
	fields = events->list.items[0].sample_type;
	if (!(fields & (PERF_IDENTIFIER | PERF_ID)))
		return events->list.items;
	if (!(fields & PERF_IDENTIFIER))
		cursor_take(&body,
			    size_of_fields(fields & (PERF_IP | PERF_TID | PERF_TIME | PERF_ADDR)));
	key = cursor_u64(&body);
	return event_of(events, table_find(&events->ids, &key));
}

static const struct event_id *id_in_trailer(const struct perf_events *events, struct cursor rest)
{
	uint64_t fields = events->list.items[0].sample_type;
	size_t from_end = fields & PERF_IDENTIFIER
				  ? 8
				  : size_of_fields(fields & (PERF_ID | PERF_STREAM_ID | PERF_CPU));

	if (!(fields & (PERF_IDENTIFIER | PERF_ID)) || from_end > rest.left)
		return NULL;
	return table_find(&events->ids, rest.at + rest.left - from_end);
}

static struct perf_origin read_trailer(uint64_t fields, struct cursor rest)
{
	struct perf_origin origin = {-1, -1, -1, 0};
	size_t size = size_of_fields(fields & TRAILER_FIELDS);

	if (size > rest.left)
		return origin;
	cursor_take(&rest, rest.left - size);
	if (fields & PERF_TID) {
		origin.pid = (int32_t)cursor_u32(&rest);
		origin.tid = (int32_t)cursor_u32(&rest);
	}
	origin.time = fields & PERF_TIME ? cursor_u64(&rest) : 0;
	if (origin.time == UINT64_MAX)
		origin.time = 0;
	cursor_take(&rest, size_of_fields(fields & (PERF_ID | PERF_STREAM_ID)));
	if (fields & PERF_CPU)
		origin.cpu = (int32_t)cursor_u32(&rest);
	return origin;
}

struct perf_origin perf_events_origin(const struct perf_events *events, struct cursor rest)
{
	const struct event_id *id;
	struct perf_origin origin;

	if (!events->list.count || !(events->list.items[0].flags & PERF_SAMPLE_ID_ALL))
		return read_trailer(0, rest);
	id = id_in_trailer(events, rest);
	origin = read_trailer(event_of(events, id)->sample_type, rest);
	if (id && origin.cpu < 0)
		origin.cpu = id->cpu;
	if (id && origin.tid < 0 && id->cpu < 0)
		origin.tid = id->tid;
	return origin;
}

bool perf_origin_is_selected(const struct perf_origin *origin, const struct selection *selection)
{
	return selection_keeps_task(selection, origin->pid, origin->tid) &&
	       selection_keeps_cpu(selection, origin->cpu) &&
	       selection_keeps_time(selection, origin->time,
				    origin->time ? origin->time : UINT64_MAX);
}

bool perf_events_may_have_aux(const struct perf_events *events)
{
	VEC_EACH (event, &events->list)
		if (event->type >= TYPE_FIRST_DYNAMIC)
			return true;
	return false;
}

bool perf_events_have_times(const struct perf_events *events)
{
	VEC_EACH (event, &events->list)
		if (event->sample_type & PERF_TIME)
			return true;
	return false;
}

bool perf_events_use_perf_clock(const struct perf_events *events)
{
	VEC_EACH (event, &events->list)
		if (event->flags & PERF_USE_CLOCKID)
			return false;
	return perf_events_have_times(events);
}

bool perf_events_trace_kernel(const struct perf_events *events)
{
	VEC_EACH (event, &events->list)
		if (event->type >= TYPE_FIRST_DYNAMIC && !(event->flags & PERF_EXCLUDE_KERNEL))
			return true;
	return false;
}
