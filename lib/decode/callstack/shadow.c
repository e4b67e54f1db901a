#include "decode/callstack/shadow.h"

#include "base/number.h"
#include "decode/callstack/frames.h"
#include "decode/callstack/unwind.h"

enum {
	/* The kernel may repeat the instruction that trapped, or emulate it and skip it. */
	RESUME_SLACK = 4,
	SIGNAL_STUB_LENGTH = 3, /* instructions from a handler's return to its system call */
	UNTRACED_SEARCH_LIMIT = 16,
};

static bool is_function_entry(struct shadow *shadow, const struct place *place)
{
	const struct function *function =
		functions_at(&shadow->shared->functions, place->image, place->offset);

	return function->bounds.size && place->offset <= function->bounds.start;
}

static void run_at(struct shadow *shadow, const struct place *place)
{
	const struct function *function = frames_top(shadow)->function;

	if (UNLIKELY(!function))
		frames_push_base(shadow, place, true);
	else if (!function_holds(function, place->image, place->offset))
		frames_jump(shadow, place);
	frames_run(shadow);
}

static void unwind_to(struct shadow *shadow, size_t frames, const struct place *place)
{
	shadow->frames.count = frames;
	run_at(shadow, place);
}

static void start_again(struct shadow *shadow, const struct place *place, bool has_callers)
{
	frames_drop_all(shadow);
	frames_push_base(shadow, place, has_callers);
	frames_run(shadow);
}

/* Goes on at `place`, in one of the ambiguity's cases. */
static void run_in_case(struct shadow *shadow, const struct place *place, size_t cases)
{
	if (cases > 1)
		frames_start_ambiguous(shadow, place);
	run_at(shadow, place);
}

/* Control went to no frame that we can name. */
static void unwind_or_start_again(struct shadow *shadow, const struct place *place)
{
	size_t cases = unwind_ambiguously(shadow, place);

	if (cases)
		run_in_case(shadow, place, cases);
	else
		start_again(shadow, place, true);
}

static bool waits_for(const struct shadow_frame *frame, uint64_t address)
{
	if (frame->kind == FRAME_INTERRUPT)
		return address - frame->return_address + RESUME_SLACK <= 2 * RESUME_SLACK;
	return frame->kind == FRAME_CALL && address == frame->return_address;
}

/* Pops the untraced frames down to one that returns to `place`, if there is one. */
static bool return_from_untraced(struct shadow *shadow, const struct place *place)
{
	size_t count = shadow->frames.count;

	for (size_t i = count; frames_top(shadow) && i > 1 && count - i < UNTRACED_SEARCH_LIMIT;
	     i--) {
		const struct shadow_frame *frame = &shadow->frames.items[i - 1];

		if (frame->function && !frame->finished)
			break;
		if (waits_for(frame, place->addr)) {
			unwind_to(shadow, i - 1, place);
			return true;
		}
	}
	return false;
}

static void leave_higher_levels(struct shadow *shadow, uint8_t level)
{
	while (shadow->frames.count && frames_top(shadow)->level > level)
		shadow->frames.count--;
	if (shadow->frames.count && frames_top(shadow)->kind == FRAME_INTERRUPT)
		frames_mark_untraced(shadow);
}

static bool starts_handler(struct shadow *shadow, const struct place *place)
{
	const struct shadow_frame *top = frames_top(shadow);

	if (!top || top->kind != FRAME_INTERRUPT || top->function)
		return false;
	return shadow->state == SHADOW_AT_VECTOR ||
	       (shadow->state == SHADOW_IN_KERNEL && is_function_entry(shadow, place));
}

static void resume(struct shadow *shadow, const struct place *place)
{
	const struct shadow_frame *top = frames_top(shadow);

	if (top && top->function && place->addr == shadow->next) {
		run_at(shadow, place);
		return;
	}
	if (return_from_untraced(shadow, place))
		return;
	if (functions_start_process(&shadow->shared->functions, place->image, place->offset)) {
		start_again(shadow, place, false);
	} else if (starts_handler(shadow, place)) {
		frames_enter(shadow, place);
		frames_run(shadow);
	} else if (top && !top->function) {
		shadow->restarts +=
			top->kind == FRAME_INTERRUPT && !is_function_entry(shadow, place);
		run_at(shadow, place);
	} else {
		shadow->restarts += top != NULL;
		start_again(shadow, place, true);
	}
}

void shadow_arrive(struct shadow *shadow, const struct place *place, uint8_t level)
{
	if (shadow->state == SHADOW_RUNNING) {
		run_at(shadow, place);
		return;
	}
	if (level < shadow->level)
		leave_higher_levels(shadow, level);
	shadow->level = level;
	resume(shadow, place);
}

static void call(struct shadow *shadow, const struct place *target)
{
	frames_top(shadow)->calls |= frames_call_bit(shadow->next);
	frames_push(shadow, FRAME_CALL, shadow->next, shadow->last.offset);
	if (!target) {
		frames_stop(shadow, SHADOW_AWAY);
		return;
	}
	frames_enter(shadow, target);
	frames_run(shadow);
}

static bool returns_to(const struct shadow *shadow, const struct place *target)
{
	const struct shadow_frame *top = frames_top(shadow);

	return top->return_address == target->addr && top->kind != FRAME_BASE;
}

static void return_from_base(struct shadow *shadow, const struct place *target)
{
	size_t cases =
		frames_top(shadow)->ambiguous ? unwind_resolve_ambiguity(shadow, target->addr) : 0;

	if (cases) {
		run_in_case(shadow, target, cases);
		return;
	}
	shadow->frames.count--;
	/* Code that was not seen may have jumped to this function, in place of a call. */
	if (frames_top(shadow) && frames_top(shadow)->kind == FRAME_CALL &&
	    return_from_untraced(shadow, target))
		return;
	frames_push_base(shadow, target, true);
	frames_run(shadow);
}

static void unmatched_return(struct shadow *shadow, const struct place *target)
{
	size_t frames = unwind_to_landing_pad(shadow, target);
	enum frame_kind kind = frames_top(shadow)->kind;

	if (frames || (frames = unwind_to_earlier_call(shadow, target))) {
		unwind_to(shadow, frames, target);
		return;
	}
	shadow->unmatched_return = shadow->insns;
	if (kind == FRAME_INTERRUPT)
		run_at(shadow, target);
	else if (kind == FRAME_CALL)
		unwind_or_start_again(shadow, target);
	else
		return_from_base(shadow, target);
}

/* A tail call, a jump through a table, or the end of a longjmp or of a C++ throw. */
static void indirect_jump(struct shadow *shadow, const struct place *target)
{
	size_t frames = shadow->frames.count;

	if (is_function_entry(shadow, target)) {
		run_at(shadow, target);
	} else if (returns_to(shadow, target)) {
		unwind_to(shadow, frames - 1, target);
	} else if (!shadow->size && shadow->image == target->image) {
		run_at(shadow, target); /* without bounds it looks like any switch statement */
	} else if ((frames = unwind_to_landing_pad(shadow, target))) {
		unwind_to(shadow, frames, target);
	} else if (!functions_follow_call(&shadow->shared->functions, target->image,
					  target->offset)) {
		run_at(shadow, target);
	} else if ((frames = unwind_to_earlier_call(shadow, target))) {
		unwind_to(shadow, frames, target);
	} else {
		unwind_or_start_again(shadow, target);
	}
}

static void return_from_exception(struct shadow *shadow)
{
	while (frames_top(shadow)->kind == FRAME_CALL)
		shadow->frames.count--;
	frames_mark_untraced(shadow);
	frames_stop(shadow, SHADOW_IN_KERNEL);
}

/* The trace ends or leaves every map, so the most that can be done is to wait for a return. */
static void branch_to_unknown_target(struct shadow *shadow)
{
	struct shadow_frame *top = frames_top(shadow);

	if (shadow->branch == BRANCH_RETURN && top->kind == FRAME_CALL) {
		shadow->next = top->return_address;
		shadow->frames.count--;
		frames_stop(shadow, SHADOW_AWAY);
		return;
	}
	shadow_enter_untraced(shadow);
}

/* KPTI's trampoline calls over one instruction to steer speculation, and never returns there. */
static bool only_jumps(struct shadow *shadow, const struct place *target)
{
	return shadow->branch == BRANCH_CALL && target && target->addr == shadow->next + 4 &&
	       target->addr >> 63 && !is_function_entry(shadow, target);
}

void shadow_branch(struct shadow *shadow, const struct place *target)
{
	enum branch_kind kind = shadow->branch;

	if (only_jumps(shadow, target))
		run_at(shadow, target);
	else if (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL)
		call(shadow, target);
	else if (kind == BRANCH_EXCEPTION_RETURN)
		return_from_exception(shadow);
	else if (!target)
		branch_to_unknown_target(shadow);
	else if (kind == BRANCH_RETURN && returns_to(shadow, target))
		unwind_to(shadow, shadow->frames.count - 1, target);
	else if (kind == BRANCH_RETURN)
		unmatched_return(shadow, target);
	else if (kind == BRANCH_INDIRECT_JUMP)
		indirect_jump(shadow, target);
	else
		run_at(shadow, target);
	if (target) {
		shadow->next = target->addr;
		shadow->next_offset = target->offset;
	}
}

void shadow_exception(struct shadow *shadow, uint64_t resume_address)
{
	struct shadow_frame *top = frames_top(shadow);

	if (!top || !top->function) {
		/* A second exception can come before the first instruction after the first. */
		bool same_place = top && top->return_address == resume_address;

		frames_stop(shadow, same_place ? SHADOW_AT_VECTOR : SHADOW_AWAY);
		return;
	}
	if (shadow->state != SHADOW_RUNNING && resume_address != shadow->next) {
		shadow_forget(shadow);
		return;
	}
	if (top->kind != FRAME_CALL && shadow->unmatched_return &&
	    shadow->insns - shadow->unmatched_return <= SIGNAL_STUB_LENGTH)
		top->finished = true;
	frames_push(shadow, FRAME_INTERRUPT, resume_address, shadow->next_offset);
	frames_stop(shadow, SHADOW_AT_VECTOR);
}

void shadow_trace_on(struct shadow *shadow)
{
	if (shadow->state == SHADOW_AT_VECTOR || shadow->state == SHADOW_IN_KERNEL)
		frames_stop(shadow, SHADOW_IN_KERNEL);
	else if (shadow->state == SHADOW_RUNNING && shadow->entered_at == shadow->insns)
		shadow_enter_untraced(shadow); /* an address filter hid the function */
	else
		shadow_suspend(shadow);
}

void shadow_enter_untraced(struct shadow *shadow)
{
	shadow->lost_frames = true;
	frames_mark_untraced(shadow);
	frames_stop(shadow, SHADOW_AWAY);
}

void shadow_suspend(struct shadow *shadow)
{
	frames_stop(shadow, SHADOW_AWAY);
}

void shadow_forget(struct shadow *shadow)
{
	frames_drop_all(shadow);
	frames_stop(shadow, SHADOW_AWAY);
}

void shadow_select(struct shadow *shadow, bool selected)
{
	if (shadow->unselected != selected)
		return;
	shadow->unselected = !selected;
	shadow->lost_frames = true;
	frames_count_in_top(shadow);
}

void shadow_inherit(struct shadow *shadow, const frame_list *frames)
{
	shadow_forget(shadow);
	backpatch_end(&shadow->ambiguity.backpatch);
	VEC_EACH (frame, frames)
		VEC_PUSH(&shadow->frames, *frame);
	shadow->frames.items[0].ambiguous = false;
	shadow->level = 0;
}
