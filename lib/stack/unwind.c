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

size_t unwind_to_earlier_call(const struct shadow *shadow, const struct place *place)
{
	const struct function *function =
		functions_at(&shadow->world->functions, place->image, place->offset);
	const struct frame *frames = shadow->frames.items;
	size_t found = 0;

	for (size_t i = shadow->frames.count - 1; has_caller(shadow, i); i--) {
		const struct frame *caller = &frames[i - 1];
		bool fits = function->bounds.size
				    ? caller->function == function &&
					      caller->calls & frames_call_bit(place->addr)
				    : caller->function && frames[i].return_address == place->addr;

		if (fits && found)
			return 0;
		if (fits)
			found = i;
	}
	return found;
}
