/* Edges go out as they come, with two exceptions. A begin waits until its slice has lasted
 * --min-duration. With --slowest all wait in a file, each with the number of the call that it
 * lies in, until the slowest calls are known. */
#include "aggregate/format/slices.h"

#include "aggregate/format/sorter.h"
#include "base/number.h"
#include "base/search.h"

#include <inttypes.h>

/* Linux's ids are below this. */
enum { IDS_IN_STREAM = 1 << 22 };

struct timed_call {
	uint64_t number, duration; /* sorted by `number`, which must be first */
};

struct waiting_edge {
	struct slice_edge edge;
	uint64_t call;
};

struct slices {
	struct tracks *tracks;
	const struct view_options *options;
	const struct slice_writer *writer;
	void *writer_state;
	struct sorter *waiting; /* or NULL */
	VEC(struct timed_call) slowest;
	uint64_t entered, calls, edges;
};

uint64_t track_pid(const struct track *track)
{
	return (uint64_t)track->key.stream * IDS_IN_STREAM + (uint32_t)track->pid;
}

uint64_t track_tid(const struct track *track)
{
	uint32_t tid = track->key.lane ? IDS_IN_STREAM - (uint32_t)track->key.lane
				       : (uint32_t)track->key.tid;

	return (uint64_t)track->key.stream * IDS_IN_STREAM + tid;
}

char *track_process_label(const struct tracks *tracks, const struct track *track)
{
	static const char *const labels[WEIGHTS] = {"1 us = 1 instruction", "1 us = 1 cycle",
						    "times interpolated"};
	struct track like = {.key = {track->key.stream, track->pid, 0}};
	const struct track *leader = table_find(&tracks->table, &like.key);
	const char *name = leader && leader->name ? leader->name : track->name;

	if (track->axis == WEIGHT_TIME && !track->interpolated)
		return NULL;
	return must_asprintf("%s (%s)", name ? name : "trace", labels[track->axis]);
}

struct slices *slices_new(struct tracks *tracks, const struct slice_writer *writer)
{
	struct slices slices = {.tracks = tracks,
				.options = tracks->job->view,
				.writer = writer,
				.writer_state = writer->open(tracks)};

	if (slices.options->slowest)
		slices.waiting = sorter_new(sizeof(struct waiting_edge), NULL);
	return must_memdup(&slices, sizeof slices);
}

void slices_free(struct slices *slices)
{
	slices->writer->close(slices->writer_state);
	sorter_free(slices->waiting);
	VEC_FREE(&slices->slowest);
	free(slices);
}

static void write_edge(struct slices *slices, const struct slice_edge *edge)
{
	slices->writer->edge(slices->writer_state, edge);
	slices->edges++;
}

static void add_edge(struct slices *slices, const struct slice_stack *stack,
		     enum slice_edge_kind kind, const char *name, uint64_t time)
{
	struct waiting_edge waiting = {{time, name, stack->track.index, kind}, stack->call};

	if (slices->waiting)
		sorter_add(slices->waiting, &waiting);
	else
		write_edge(slices, &waiting.edge);
}

static bool is_shown(const struct slices *slices, const struct slice_stack *stack, size_t level)
{
	return level < stack->long_enough && stack->match && level + 1 >= stack->match &&
	       (!slices->options->max_depth ||
		level + 1 - stack->match < slices->options->max_depth);
}

static void begin_long_slices(struct slices *slices, struct slice_stack *stack)
{
	struct duration least = slices->options->min_duration;
	uint64_t nanoseconds = multiply_saturating(least.amount, axis_scale(stack->track.axis));

	while (stack->long_enough < stack->open.count &&
	       stack->now - stack->open.items[stack->long_enough].start >= nanoseconds) {
		const struct slice *slice = &stack->open.items[stack->long_enough++];

		if (is_shown(slices, stack, stack->long_enough - 1))
			add_edge(slices, stack, SLICE_BEGIN, slice->name, slice->start);
	}
}

void slices_enter(struct slices *slices, struct slice_stack *stack, uint64_t depth,
		  const char *name)
{
	VEC_PUSH(&stack->open, (struct slice){depth, name, stack->now});
	slices->entered++;
	if (!stack->match && tracks_keep_function(slices->tracks, name)) {
		stack->match = stack->open.count;
		stack->call = slices->calls++;
	}
	begin_long_slices(slices, stack);
}

static int slowest_first(const void *left, const void *right)
{
	const struct timed_call *a = left;
	const struct timed_call *b = right;

	RETURN_IF_ORDERED(COMPARE(b->duration, a->duration));
	return COMPARE(a->number, b->number);
}

static void keep_slowest(struct slices *slices)
{
	VEC_SORT(&slices->slowest, slowest_first);
	slices->slowest.count = min_u64(slices->slowest.count, slices->options->slowest);
}

static void pop(struct slices *slices, struct slice_stack *stack)
{
	const struct slice *slice = &stack->open.items[--stack->open.count];

	stack->long_enough = min_u64(stack->long_enough, stack->open.count);
	if (stack->match <= stack->open.count)
		return;
	stack->match = 0;
	if (!slices->waiting)
		return;
	VEC_PUSH(&slices->slowest, (struct timed_call){stack->call, stack->now - slice->start});
	if (slices->slowest.count / 2 >= slices->options->slowest)
		keep_slowest(slices);
}

/* Returns whether any of the slices was shown. */
static bool pop_from(struct slices *slices, struct slice_stack *stack, uint64_t depth, bool ends)
{
	bool any_shown = false;

	begin_long_slices(slices, stack);
	while (stack->open.count && stack->open.items[stack->open.count - 1].depth >= depth) {
		size_t level = stack->open.count - 1;
		bool shown = is_shown(slices, stack, level);

		if (shown && ends)
			add_edge(slices, stack, SLICE_END, stack->open.items[level].name,
				 stack->now);
		any_shown |= shown;
		pop(slices, stack);
	}
	return any_shown;
}

void slices_leave(struct slices *slices, struct slice_stack *stack, uint64_t depth,
		  const char *mark)
{
	if (pop_from(slices, stack, depth, true) && mark)
		add_edge(slices, stack, SLICE_MARK, mark, stack->now);
}

void slices_abandon(struct slices *slices, struct slice_stack *stack)
{
	if (pop_from(slices, stack, 0, false))
		add_edge(slices, stack, SLICE_MARK, "[trace ends]", stack->now);
}

static void write_if_slow(void *context, const void *item)
{
	struct slices *slices = context;
	const struct waiting_edge *waiting = item;

	if (bsearch(&(struct timed_call){.number = waiting->call}, slices->slowest.items,
		    slices->slowest.count, sizeof *slices->slowest.items, compare_leading_u64))
		write_edge(slices, &waiting->edge);
}

int slices_finish(struct slices *slices, bool *empty, struct error *error)
{
	const struct format_job *job = slices->tracks->job;

	keep_slowest(slices);
	VEC_SORT(&slices->slowest, compare_leading_u64);
	if (slices->waiting && sorter_replay(slices->waiting, write_if_slow, slices, error))
		return -1;
	if (slices->writer->finish)
		slices->writer->finish(slices->writer_state);
	*empty = !slices->edges;
	if (slices->entered && !slices->calls && !job->allow_empty)
		return namer_fail_unmatched(slices->options, error);
	if (slices->entered && *empty && !job->allow_empty)
		return error_set(error, "the timeline is empty: no slice lasts --min-duration");
	if (slices->edges > slices->writer->edge_limit)
		remark("warning: %" PRIu64
		       " slices may be more than a viewer can open; choose with "
		       "--min-duration, --max-depth, --function and --slowest, or --time",
		       slices->edges / 2);
	return 0;
}
