#include "decode/callstack/unwind.h"

#include "decode/callstack/frames.h"

/* Whether the frame below this one is known to be its caller. */
static bool has_caller(const struct shadow_frame *frames, size_t index)
{
	return index && frames[index].kind != FRAME_BASE;
}

size_t unwind_to_landing_pad(const struct shadow *shadow, const struct place *place)
{
	const struct shadow_frame *frames = shadow->frames.items;

	for (size_t i = shadow->frames.count - 1; has_caller(frames, i); i--) {
		const struct function *caller = frames[i - 1].function;

		if (caller && caller->image == place->image &&
		    functions_land_at(&shadow->shared->functions, place->image, frames[i].site,
				      place->offset))
			return i;
	}
	return 0;
}

/* Finds the innermost of the first `below` - 1 frames that once made a call which returned to
 * `place`. Returns the number of frames up to and including it, or 0. */
static size_t find_past_caller(const struct shadow *shadow, const struct shadow_frame *frames,
			       const struct place *place, size_t below)
{
	const struct function *function =
		functions_at(&shadow->shared->functions, place->image, place->offset);

	for (size_t i = below - 1; has_caller(frames, i); i--) {
		const struct shadow_frame *caller = &frames[i - 1];

		if (function->bounds.size
			    ? caller->function == function &&
				      caller->calls & frames_call_bit(place->addr)
			    : caller->function && frames[i].return_address == place->addr)
			return i;
	}
	return 0;
}

/* The same among the frames that an ambiguous base stands for. */
static size_t find_hidden_past_caller(const struct shadow *shadow, const struct place *place)
{
	const struct ambiguous_unwind *ambiguity = &shadow->ambiguity;

	if (!shadow->frames.items[0].ambiguous)
		return 0;
	for (size_t i = 1; i < shadow->frames.count; i++)
		if (!has_caller(shadow->frames.items, i))
			return 0; /* code that we did not see lies between */
	return find_past_caller(shadow, ambiguity->frames.items, place,
				ambiguity->cases.items[0] + 1);
}

size_t unwind_to_earlier_call(struct shadow *shadow, const struct place *place)
{
	const struct shadow_frame *frames = shadow->frames.items;
	size_t innermost = find_past_caller(shadow, frames, place, shadow->frames.count);

	if (!innermost || find_past_caller(shadow, frames, place, innermost))
		return 0;
	/* It may have gone further down, so what follows proves nothing about what came before. */
	if (shadow->ambiguity.backpatch.segments.count && find_hidden_past_caller(shadow, place))
		backpatch_end(&shadow->ambiguity.backpatch);
	return innermost;
}

static void swap_with_ambiguous(struct shadow *shadow)
{
	frame_list frames = shadow->frames;

	shadow->frames = shadow->ambiguity.frames;
	shadow->ambiguity.frames = frames;
}

/* The cases have just changed. If one is left, the stack becomes that. Returns their number. */
static size_t note_cases(struct shadow *shadow, bool after_longjmp)
{
	struct ambiguous_unwind *ambiguity = &shadow->ambiguity;
	const size_t *cases = ambiguity->cases.items;

	if (!ambiguity->cases.count)
		return 0;
	shadow_settle(shadow);
	/* Back-patching moves neither ranges and branches nor chains of tail calls. */
	if (!shadow->shared->keep_tail_callers)
		backpatch_add_segment(&ambiguity->backpatch,
				      (struct backpatch_segment){
					      cases[0], ambiguity->cases.count > 1 ? cases[1] : 0,
					      after_longjmp, NO_ID});
	if (ambiguity->cases.count > 1)
		return ambiguity->cases.count;
	if (ambiguity->backpatch.segments.count)
		backpatch_apply(&ambiguity->backpatch, &shadow->shared->tree,
				ambiguity->frames.items);
	swap_with_ambiguous(shadow);
	shadow->frames.count = cases[0];
	return 1;
}

size_t unwind_ambiguously(struct shadow *shadow, const struct place *place)
{
	struct ambiguous_unwind *ambiguity = &shadow->ambiguity;
	struct shadow_frame *base = shadow->frames.items;
	size_t depth = find_past_caller(shadow, base, place, shadow->frames.count);

	if (depth) {
		backpatch_end(&ambiguity->backpatch);
		base->ambiguous = false;
		swap_with_ambiguous(shadow);
	} else if (base->ambiguous) {
		/* The base will be replaced, and any of the cases may have made its calls. */
		VEC_EACH (remaining, &ambiguity->cases)
			ambiguity->frames.items[*remaining - 1].calls |= base->calls;
		depth = find_hidden_past_caller(shadow, place);
	}
	ambiguity->cases.count = 0;
	for (; depth; depth = find_past_caller(shadow, ambiguity->frames.items, place, depth))
		VEC_PUSH(&ambiguity->cases, depth);
	return note_cases(shadow, true);
}

size_t unwind_resolve_ambiguity(struct shadow *shadow, uint64_t address)
{
	struct ambiguous_unwind *ambiguity = &shadow->ambiguity;
	size_t left = 0;

	VEC_EACH (remaining, &ambiguity->cases) {
		const struct shadow_frame *frame = &ambiguity->frames.items[*remaining - 1];

		if (frame->kind != FRAME_CALL)
			return 0; /* it might return anywhere */
		if (frame->return_address == address)
			ambiguity->cases.items[left++] = *remaining - 1;
	}
	ambiguity->cases.count = left;
	return note_cases(shadow, false);
}
