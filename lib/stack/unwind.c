#include "stack/unwind.h"

#include "stack/frames.h"

/* Whether the frame below this one is known to be its caller. */
static bool has_caller(const struct shadow *shadow, size_t index)
{
	return index && shadow->frames.items[index].kind != FRAME_BASE;
}

size_t unwind_to_landing_pad(const struct shadow *shadow, const struct place *place)
{
	const struct layout *layout = &shadow->world->functions.layout;
	const struct frame *frames = shadow->frames.items;

	for (size_t i = shadow->frames.count - 1; has_caller(shadow, i); i--) {
		const struct function *caller = frames[i - 1].function;

		if (caller && caller->image == place->image &&
		    layout->lands_at(layout->self, place->image, frames[i].site, place->offset))
			return i;
	}
	return 0;
}

/* The next number of frames, under `below`, whose last once made a call that returned to `place`.
 */
static size_t next_fit(const struct shadow *shadow, const struct place *place, size_t below)
{
	const struct function *function =
		functions_at(&shadow->world->functions, place->image, place->offset);
	const struct frame *frames = shadow->frames.items;

	for (size_t i = below - 1; has_caller(shadow, i); i--) {
		const struct frame *caller = &frames[i - 1];

		if (function->bounds.size
			    ? caller->function == function &&
				      caller->calls & frames_call_bit(place->addr)
			    : caller->function && frames[i].return_address == place->addr)
			return i;
	}
	return 0;
}

size_t unwind_to_earlier_call(const struct shadow *shadow, const struct place *place)
{
	size_t innermost = next_fit(shadow, place, shadow->frames.count);

	return innermost && !next_fit(shadow, place, innermost) ? innermost : 0;
}

static void swap_with_doubt(struct shadow *shadow)
{
	frame_list frames = shadow->frames;

	shadow->frames = shadow->doubt.frames;
	shadow->doubt.frames = frames;
}

bool unwind_into_doubt(struct shadow *shadow, const struct place *place)
{
	struct doubt *doubt = &shadow->doubt;

	/* It may have gone under a base that was in doubt already. The first case has most frames.
	 */
	if (shadow->frames.items[0].doubted && !next_fit(shadow, place, shadow->frames.count)) {
		swap_with_doubt(shadow);
		shadow->frames.count = doubt->cases.items[0] + 1;
	}
	shadow->frames.items[0].doubted = false;
	doubt->cases.count = 0;
	for (size_t fit = shadow->frames.count; (fit = next_fit(shadow, place, fit));)
		VEC_PUSH(&doubt->cases, fit);
	swap_with_doubt(shadow);
	return doubt->cases.count;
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
	if (left == 1) {
		swap_with_doubt(shadow);
		shadow->frames.count = doubt->cases.items[0];
	}
	return left;
}
