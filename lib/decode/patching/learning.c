#include "decode/patching/learning.h"

#include "base/number.h"
#include "decode/patching/fit.h"

/* Bytes. A switch that this much kernel trace never meets is too rare to be worth settling: each
 * run that meets it later must prove its state. */
enum { HOLD_LIMIT = 8 << 20, RECORD_COST = 256 };

/* Bytes of trace within which a return is taken for that of a call. */
enum { RETURN_DISTANCE = 2048 };

bool learning_holds(struct learning *learning, const struct decode_context *decode)
{
	const struct image *kernel = maps_kernel_image(decode->maps);

	/* The only file that comes with a kernel's map is kcore. */
	learning->done |= !kernel || image_recorded_name(kernel)->file;
	return !learning->done;
}

bool learning_add(struct learning *learning, const struct unit *unit, const struct piece *piece,
		  const struct buffer *bytes)
{
	struct held_piece held = {.unit = *unit, .piece = *piece};

	buffer_append(&held.bytes, bytes->bytes, bytes->size);
	VEC_PUSH(&learning->held, held);
	learning->holds_kernel |= trace_may_enter_kernel(bytes->bytes, bytes->size);
	learning->size += sizeof held + bytes->size;
	return learning->size >= HOLD_LIMIT;
}

bool learning_add_gap(struct learning *learning, enum gap_reason reason)
{
	if (!learning->held.count)
		return false;
	VEC_PUSH(&learning->held, (struct held_piece){.is_gap = true, .reason = reason});
	return true;
}

bool learning_waits(struct learning *learning)
{
	if (!learning->holds_kernel || learning->done)
		return false;
	learning->size += RECORD_COST;
	return learning->size < HOLD_LIMIT;
}

struct learner {
	struct decode_context *decode;
	struct fit_cache cache;
	struct fitter *fitter;
	VEC(struct fitting_way) awaited; /* of the last run whose ways end in different calls */
	uint64_t awaited_until;		 /* a position */
};

static void vote(struct learner *learner, const struct switch_states *states)
{
	for (size_t i = 0; i < states->count; i++)
		if (!patch_switch_vote(states->items[i].owner, states->items[i].on))
			learner->decode->kernel_generation++;
}

static size_t rewrites_in(const struct switch_states *states)
{
	size_t count = 0;

	for (size_t i = 0; i < states->count; i++)
		count += states->items[i].rewrites;
	return count;
}

/* A branch makes the same trace as a conditional one that is always taken. Where the code as
 * compiled explains a run with no more conditional branches than any other way, that is a hint
 * for it. Otherwise the run speaks for both states, and so for neither. */
static void hint(const struct fit *fit)
{
	const struct fitting_way *compiled = NULL;
	size_t fewest = SIZE_MAX;

	VEC_EACH (way, &fit->ways) {
		fewest = min_u64(fewest, way->conditionals);
		compiled = rewrites_in(&way->states) == rewrites_in(&fit->proved) ? way : compiled;
	}
	for (size_t i = 0; compiled && i < compiled->states.count; i++) {
		const struct switch_state *state = &compiled->states.items[i];

		state->owner->hints[state->on]++;
		state->owner->hints[!state->on] += compiled->conditionals != fewest;
	}
}

/* A row of keys that each guard a call, as security modules have, makes the same trace whichever
 * is on. The return from the call tells. */
static void await_return(struct learner *learner, const struct fit *fit, uint64_t position)
{
	bool differ = false;

	VEC_EACH (way, &fit->ways) {
		if (!way->link)
			return;
		differ |= way->link != fit->ways.items->link;
	}
	if (!differ)
		return;
	learner->awaited.count = 0;
	learner->awaited_until = position + RETURN_DISTANCE;
	VEC_EACH (way, &fit->ways)
		VEC_PUSH(&learner->awaited, *way);
}

static void take_return(struct learner *learner, const struct atom_run *run)
{
	struct fitting_way *returned = NULL;

	if (run->first_position > learner->awaited_until)
		learner->awaited.count = 0;
	VEC_EACH (way, &learner->awaited)
		if (way->link == run->start && returned)
			switch_states_intersect(&returned->states, &way->states);
		else if (way->link == run->start)
			returned = way;
	if (!returned)
		return;
	vote(learner, &returned->states);
	learner->awaited.count = 0;
}

static void take_run(void *self, const struct atom_run *run)
{
	struct learner *learner = self;
	const struct fit *fit;

	take_return(learner, run);
	fit = fitter_fit(learner->fitter, run);
	if (!fit)
		return;
	vote(learner, &fit->proved);
	if (fit->verdict != FITS_SEVERAL_WAYS)
		return;
	hint(fit);
	await_return(learner, fit, run->end_position);
}

static void learn_from(struct learner *learner, const struct held_piece *first,
		       const struct buffer *bytes)
{
	struct run_reader reader;

	if (!run_reader_suits(&first->unit) || !trace_may_enter_kernel(bytes->bytes, bytes->size))
		return;
	reader = run_reader_new(&first->unit, 0, false);
	learner->fitter = fitter_new(learner->decode, &learner->cache, &first->unit,
				     &first->piece.chunk, true);
	run_reader_read(&reader, bytes->bytes, bytes->size, 0, true, take_run, learner);
	fitter_free(learner->fitter);
	VEC_FREE(&learner->awaited);
	run_reader_free(&reader);
}

/* By trace stream, so that it does not matter how the units' pieces were interleaved. */
static int compare_pieces(const void *left, const void *right)
{
	const struct held_piece *a = *(const struct held_piece *const *)left;
	const struct held_piece *b = *(const struct held_piece *const *)right;

	RETURN_IF_ORDERED(COMPARE(a->piece.chunk.number, b->piece.chunk.number));
	RETURN_IF_ORDERED(COMPARE(a->piece.unit, b->piece.unit));
	return COMPARE(a, b);
}

static bool continues(const struct piece *piece, const struct piece *next)
{
	return piece->more && !next->barrier && next->unit == piece->unit &&
	       next->chunk.number == piece->chunk.number;
}

void learning_finish(struct learning *learning, struct decode_context *decode)
{
	struct learner learner = {.decode = decode};
	VEC(const struct held_piece *) sorted = {0};
	struct buffer bytes = {0};

	learning->done = true;
	VEC_EACH (held, &learning->held)
		if (!held->is_gap)
			VEC_PUSH(&sorted, held);
	VEC_SORT(&sorted, compare_pieces);
	for (size_t i = 0; i < sorted.count; i++) {
		const struct held_piece *held = sorted.items[i];

		buffer_append(&bytes, held->bytes.bytes, held->bytes.size);
		if (i + 1 < sorted.count && continues(&held->piece, &sorted.items[i + 1]->piece))
			continue;
		learn_from(&learner, held, &bytes);
		bytes.size = 0;
	}
	kernel_patches_settle(decode->patches);
	fit_cache_free(&learner.cache);
	buffer_free(&bytes);
	VEC_FREE(&sorted);
}

void learning_free(struct learning *learning)
{
	VEC_EACH (held, &learning->held)
		buffer_free(&held->bytes);
	VEC_FREE(&learning->held);
}
