/* Ranges from single sampled branches, as SPE gives them.
 *
 * A run is the code after one branch, up to and including the next. Execution arrives in a run at
 * the target of a taken branch, or after a branch that was not taken, and stays until its end. So
 * each arrival begins a range that ends with the run.
 *
 * The samples of the run's own branch count the same passes a second time, as departures. If every
 * branch was sampled the two agree, except where a thread began or ended: at the entry point, or in
 * a system call. Anywhere else they differ by chance, and their mean is the better estimate. */
#include "base/number.h"
#include "decode/replay/a64_code.h"
#include "decode/replay/estimator.h"

#define NOWHERE UINT64_MAX

struct branch_run {
	const struct range_estimator *estimator;
	struct code code;
	struct sampled_places places;
	uint64_t first, last;
	uint64_t system_call, thread_start; /* the last of each, or NOWHERE */
	uint64_t arrivals, departures, not_taken;
	uint64_t written; /* passes that reached the end so far */
	uint64_t passes;  /* that will have, in all */
};

static bool is_system_call(uint32_t opcode)
{
	return (opcode & 0xffe0001f) == 0xd4000001;
}

static bool falls_through(const struct code *code, uint64_t offset)
{
	enum a64_class class = a64_code_at(code, offset).class;

	return class == A64_PLAIN || class == A64_WAYPOINT;
}

static void find_bounds(struct branch_run *run, uint64_t inside)
{
	const struct function_finder *functions = run->estimator->functions;
	const struct code *code = &run->code;

	for (run->first = inside; falls_through(code, run->first - A64_SIZE);)
		run->first -= A64_SIZE;
	for (run->last = inside; falls_through(code, run->last) &&
				 a64_code_at(code, run->last + A64_SIZE).class != A64_UNDEFINED;)
		run->last += A64_SIZE;
	run->system_call = run->thread_start = NOWHERE;
	for (uint64_t at = run->first; at <= run->last; at += A64_SIZE) {
		if (functions->is_entry_point(functions->self, code->image, at))
			run->thread_start = at;
		if (!is_system_call(a64_code_opcode(code, at)))
			continue;
		run->system_call = at;
		if (at < run->last)
			run->thread_start = at + A64_SIZE;
	}
}

/* Takes from the front of `rest` the places that lie in the run. */
static void take_places(struct branch_run *run, struct sampled_places *rest)
{
	run->places.items = rest->items;
	for (; rest->count && rest->items->key.offset <= run->last; rest->items++, rest->count--) {
		const struct sampled_place *place = rest->items;

		run->places.count++;
		run->arrivals = add_saturating(run->arrivals, place->arrivals);
		run->not_taken = add_saturating(run->not_taken, place->not_taken);
		run->departures = add_saturating(run->departures,
						 add_saturating(place->taken, place->not_taken));
	}
}

/* Shares are rounded as running totals, so that they add up to the whole. */
static void write_passes(struct branch_run *run, uint64_t start, uint64_t count)
{
	uint64_t not_taken = share_of(run->passes, run->not_taken, run->departures);
	uint64_t before = share_of(not_taken, run->written, run->passes);

	run->written += min_u64(count, run->passes - run->written);
	estimate_add_range(run->estimator, run->places.items, start, run->last, count,
			   share_of(not_taken, run->written, run->passes) - before);
}

/* More arrived than left: those passes ended in the system call. */
static void write_with_exits(struct branch_run *run)
{
	uint64_t exits = run->arrivals - run->departures;

	run->passes = run->arrivals;
	VEC_EACH (place, &run->places)
		if (place->key.offset <= run->system_call)
			run->passes -= min_u64(place->arrivals, run->passes - run->departures);
	VEC_EACH (place, &run->places) {
		uint64_t own =
			place->key.offset <= run->system_call ? min_u64(place->arrivals, exits) : 0;

		exits -= own;
		estimate_add_range(run->estimator, place, place->key.offset, run->system_call, own,
				   0);
		write_passes(run, place->key.offset, place->arrivals - own);
	}
}

/* More left than arrived: the rest began at `start`. */
static void write_with_starts(struct branch_run *run, uint64_t start)
{
	run->passes = run->departures;
	VEC_EACH (place, &run->places)
		write_passes(run, place->key.offset, place->arrivals);
	write_passes(run, start, run->departures - run->arrivals);
}

static void write_mean(struct branch_run *run)
{
	uint64_t arrived = 0;

	run->passes = run->arrivals;
	if (run->departures)
		run->passes = run->arrivals / 2 + run->departures / 2 +
			      ((run->arrivals | run->departures) & 1);
	VEC_EACH (place, &run->places) {
		arrived = add_saturating(arrived, place->arrivals);
		write_passes(run, place->key.offset,
			     share_of(run->passes, arrived, run->arrivals) - run->written);
	}
}

static void write_run(struct branch_run *run)
{
	if (run->arrivals > run->departures && run->system_call != NOWHERE)
		write_with_exits(run);
	else if (run->arrivals < run->departures && run->thread_start != NOWHERE)
		write_with_starts(run, run->thread_start);
	else if (!run->arrivals) /* as in a signal handler or an exception vector */
		write_with_starts(run, a64_code_skip_padding(&run->code, run->first, run->last));
	else
		write_mean(run);
}

void estimate_from_branches(const struct range_estimator *estimator, struct sampled_places places)
{
	while (places.count) {
		const struct sampled_place_key *key = &places.items->key;
		struct branch_run run = {.estimator = estimator};

		if (!a64_code_find(key->image, key->offset, &run.code) ||
		    a64_code_at(&run.code, key->offset).class == A64_UNDEFINED) {
			places.items++;
			places.count--;
			continue;
		}
		find_bounds(&run, key->offset);
		take_places(&run, &places);
		write_run(&run);
	}
}
