/* Perfetto's own format. Each thread is a packet sequence with its own interned names and an
 * incremental clock, so that an edge takes about 13 bytes. Traces that follow one another merge,
 * so each packet is packed as a trace of its own. */
#include "aggregate/format/slice_writer.h"
#include "aggregate/format/track_event.pb-c.h"

enum { BOOT_CLOCK = 6, SEQUENCE_CLOCK = 64 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };

struct event_sequence {
	uint32_t key; /* the track */
	uint64_t time, names;
};

struct interned_event_name {
	struct {
		uint64_t track;
		const char *name;
	} key;
	uint64_t id;
};

struct described_process {
	uint64_t key;
	bool labelled;
};

struct track_events {
	const struct tracks *tracks;
	struct buffer packed;
	struct table sequences, names, processes;
};

static void *open_events(const struct tracks *tracks)
{
	struct track_events events = {.tracks = tracks,
				      .sequences = TABLE_OF(struct event_sequence),
				      .names = TABLE_OF(struct interned_event_name),
				      .processes = TABLE_OF(struct described_process)};

	return must_memdup(&events, sizeof events);
}

static void emit(struct track_events *events, uint32_t track, Trackevent__Packet *packet)
{
	Trackevent__Trace trace = TRACKEVENT__TRACE__INIT;
	uint8_t *room;

	packet->sequence = track + 1;
	trace.n_packets = 1;
	trace.packets = &packet;
	room = buffer_reserve(&events->packed, trackevent__trace__get_packed_size(&trace));
	fwrite_unlocked(room, 1, trackevent__trace__pack(&trace, room), events->tracks->job->file);
}

static void emit_track(struct track_events *events, uint32_t track, Trackevent__Track *descriptor)
{
	Trackevent__Packet packet = TRACKEVENT__PACKET__INIT;

	packet.track = descriptor;
	emit(events, track, &packet);
}

/* Processes have odd uuids, and threads even ones. */
static uint64_t thread_uuid(const struct track *track)
{
	return 2 * ((uint64_t)track->index + 1);
}

static void describe_process(struct track_events *events, const struct track *track)
{
	Trackevent__Track descriptor = TRACKEVENT__TRACK__INIT;
	Trackevent__Process process = TRACKEVENT__PROCESS__INIT;
	bool added;
	struct described_process *known =
		table_add(&events->processes, &(uint64_t){track_pid(track)}, &added);

	process.pid = (int32_t)known->key;
	process.name = known->labelled ? NULL : track_process_label(events->tracks, track);
	descriptor.uuid = 2 * known->key + 1;
	descriptor.process = &process;
	if (added || process.name)
		emit_track(events, track->index, &descriptor);
	known->labelled |= process.name != NULL;
	free(process.name);
}

static void describe_thread(struct track_events *events, const struct track *track)
{
	Trackevent__Track descriptor = TRACKEVENT__TRACK__INIT;
	Trackevent__Thread thread = TRACKEVENT__THREAD__INIT;

	thread.pid = (int32_t)track_pid(track);
	thread.tid = (int32_t)track_tid(track);
	thread.name = (char *)track->name;
	descriptor.uuid = thread_uuid(track);
	descriptor.thread = &thread;
	emit_track(events, track->index, &descriptor);
}

static void start_sequence(struct track_events *events, const struct track *track)
{
	Trackevent__Clock boot = TRACKEVENT__CLOCK__INIT, own = TRACKEVENT__CLOCK__INIT;
	Trackevent__Clock *both[] = {&boot, &own};
	Trackevent__Clocks clocks = TRACKEVENT__CLOCKS__INIT;
	Trackevent__EventDefaults event = TRACKEVENT__EVENT_DEFAULTS__INIT;
	Trackevent__Defaults defaults = TRACKEVENT__DEFAULTS__INIT;
	Trackevent__Packet packet = TRACKEVENT__PACKET__INIT;

	boot.id = BOOT_CLOCK;
	own.id = defaults.clock = SEQUENCE_CLOCK;
	own.incremental = true;
	clocks.n_clocks = COUNT_OF(both);
	clocks.clocks = both;
	event.track = thread_uuid(track);
	defaults.event = &event;
	packet.clocks = &clocks;
	packet.defaults = &defaults;
	packet.has_flags = true;
	packet.flags = STATE_CLEARED;
	emit(events, track->index, &packet);
	describe_process(events, track);
	describe_thread(events, track);
}

static struct event_sequence *sequence_of(struct track_events *events, uint32_t track)
{
	bool added;
	struct event_sequence *sequence = table_add(&events->sequences, &track, &added);

	if (added)
		start_sequence(events, table_at(&events->tracks->table, track));
	return sequence;
}

static void write_edge(void *state, const struct slice_edge *edge)
{
	static const uint32_t types[] = {[SLICE_BEGIN] = 1, [SLICE_END] = 2, [SLICE_MARK] = 3};
	struct track_events *events = state;
	struct event_sequence *sequence = sequence_of(events, edge->track);
	Trackevent__Packet packet = TRACKEVENT__PACKET__INIT;
	Trackevent__Interned interned = TRACKEVENT__INTERNED__INIT;
	Trackevent__Event event = TRACKEVENT__EVENT__INIT;
	Trackevent__Name name = TRACKEVENT__NAME__INIT;

	event.type = types[edge->kind];
	event.has_name = edge->kind != SLICE_END;
	if (event.has_name) {
		struct interned_event_name like = {.key = {edge->track, edge->name}};
		struct interned_event_name *known = table_add(&events->names, &like.key, NULL);

		if (!known->id) {
			name.id = known->id = ++sequence->names;
			name.text = (char *)edge->name;
			interned.event_name = &name;
			packet.interned = &interned;
		}
		event.name = known->id;
	}
	packet.event = &event;
	packet.has_time = packet.has_flags = true;
	packet.time = edge->time - sequence->time;
	packet.flags = NEEDS_STATE;
	sequence->time = edge->time;
	emit(events, edge->track, &packet);
}

/* Only now is it known of every thread whether its times were interpolated. */
static void finish_events(void *state)
{
	struct track_events *events = state;

	TABLE_EACH (const struct event_sequence, sequence, &events->sequences)
		describe_process(events, table_at(&events->tracks->table, sequence->key));
}

static void close_events(void *state)
{
	struct track_events *events = state;

	buffer_free(&events->packed);
	table_free(&events->sequences);
	table_free(&events->names);
	table_free(&events->processes);
	free(events);
}

const struct slice_writer track_event_writer = {open_events, write_edge, finish_events,
						close_events, .edge_limit = 20000000};
