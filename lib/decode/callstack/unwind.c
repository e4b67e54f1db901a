#include "decode/callstack/unwind.h"

#include "decode/callstack/frames.h"

/* Whether the frame below this one is known to be its caller. */
static bool has_caller(const struct frame *frames, size_t index)
{
	return index && frames[index].kind != FRAME_BASE;
}

size_t unwind_to_landing_pad(const struct shadow *shadow, const struct place *place)
{
	const struct layout *layout = &shadow->world->functions.layout;
	const struct frame *frames = shadow->frames.items;

	for (size_t i = shadow->frames.count - 1; has_caller(frames, i); i--) {
		const struct function *caller = frames[i - 1].function;

		if (caller && caller->image == place->image &&
		    layout->lands_at(layout->self, place->image, frames[i].site, place->offset))
			return i;
	}
	return 0;
}

/* The most frames, under `below`, whose last once made a call that returned to `place`; or 0. */
static size_t next_fit(const struct shadow *shadow, const struct frame *frames,
		       const struct place *place, size_t below)
{
	const struct function *function =
		functions_at(&shadow->world->functions, place->image, place->offset);

	for (size_t i = below - 1; has_caller(frames, i); i--) {
		const struct frame *caller = &frames[i - 1];

		if (function->bounds.size
			    ? caller->function == function &&
				      caller->calls & frames_call_bit(place->addr)
			    : caller->function && frames[i].return_address == place->addr)
			return i;
	}
	return 0;
}

/* The same among the frames that a doubted base stands for. */
static size_t hidden_fit(const struct shadow *shadow, const struct place *place)
{
	const struct doubt *doubt = &shadow->doubt;

	if (!shadow->frames.items[0].doubted)
		return 0;
	for (size_t i = 1; i < shadow->frames.count; i++)
		if (!has_caller(shadow->frames.items, i))
			return 0; /* code that we did not see lies between */
	return next_fit(shadow, doubt->frames.items, place, doubt->cases.items[0] + 1);
}

size_t unwind_to_earlier_call(struct shadow *shadow, const struct place *place)
{
	const struct frame *frames = shadow->frames.items;
	size_t innermost = next_fit(shadow, frames, place, shadow->frames.count);

	if (!innermost || next_fit(shadow, frames, place, innermost))
		return 0;
	/* It may have gone further down, so what follows proves nothing about what came before. */
	if (shadow->doubt.hindsight.spells.count && hidden_fit(shadow, place))
		hindsight_end(&shadow->doubt.hindsight);
	return innermost;
}

static void swap_with_doubt(struct shadow *shadow)
{
	frame_list frames = shadow->frames;

	shadow->frames = shadow->doubt.frames;
	shadow->doubt.frames = frames;
}

/* The cases have just changed. Returns their number. */
static size_t weigh_cases(struct shadow *shadow, bool after_longjmp)
{
	struct doubt *doubt = &shadow->doubt;
	const size_t *cases = doubt->cases.items;

	if (!doubt->cases.count)
		return 0;
	shadow_settle(shadow);
	/* Ranges and branches would stay behind when their counts moved. */
	if (!shadow->world->keep_tail_callers)
		hindsight_add_spell(&doubt->hindsight,
				    (struct spell){cases[0], doubt->cases.count > 1 ? cases[1] : 0,
						   after_longjmp, NO_ID});
	if (doubt->cases.count > 1)
		return doubt->cases.count;
	if (doubt->hindsight.spells.count)
		hindsight_apply(&doubt->hindsight, &shadow->world->tree, doubt->frames.items);
	swap_with_doubt(shadow);
	shadow->frames.count = cases[0];
	return 1;
}

size_t unwind_into_doubt(struct shadow *shadow, const struct place *place)
{
	struct doubt *doubt = &shadow->doubt;
	struct frame *base = shadow->frames.items;
	size_t fit = next_fit(shadow, base, place, shadow->frames.count);

	if (fit) {
		hindsight_end(&doubt->hindsight);
		base->doubted = false;
		swap_with_doubt(shadow);
	} else if (base->doubted) {
		/* The base is about to be replaced, and any of the cases may have made its calls.
		 */
		VEC_EACH (remaining, &doubt->cases)
			doubt->frames.items[*remaining - 1].calls |= base->calls;
		fit = hidden_fit(shadow, place);
	}
	doubt->cases.count = 0;
	for (; fit; fit = next_fit(shadow, doubt->frames.items, place, fit))
		VEC_PUSH(&doubt->cases, fit);
	return weigh_cases(shadow, true);
}

size_t unwind_settle_doubt(struct shadow *shadow, uint64_t address)
{
	struct doubt *doubt = &shadow->doubt;
	size_t left = 0;

	VEC_EACH (remaining, &doubt->cases) {
		const struct frame *frame = &doubt->frames.items[*remaining - 1];

		if (frame->kind != FRAME_CALL)
			return 0; /* it might return anywhere */
		if (frame->return_address == address)
			doubt->cases.items[left++] = *remaining - 1;
	}
	doubt->cases.count = left;
	return weigh_cases(shadow, false);
}
