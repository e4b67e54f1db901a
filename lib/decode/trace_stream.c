#include "decode/trace_stream.h"

#include "arm/registers.h"
#include "base/number.h"
#include "decode/patching/checker.h"

void trace_stream_forget_regions(struct trace_stream *trace)
{
	trace->region_count = 1;
	trace->regions_are_logged = false;
	trace->regions_last = (struct interval){0, UINT64_MAX};
	memset(trace->region_of_page, 0, sizeof trace->region_of_page);
}

struct interval trace_stream_interval(const struct trace_stream *trace)
{
	struct interval when = trace->when;
	bool can_peek = trace->unit.clock.mult && trace->peek_timestamp;
	uint64_t ticks = can_peek ? trace->peek_timestamp(trace->decoder) : 0;
	uint64_t time = unit_time(&trace->unit.clock, ticks);

	if (ticks && time >= when.from && time < when.until)
		when.until = time;
	return when;
}

static uint32_t traced_id(const struct unit *unit, const struct context *context)
{
	uint32_t id = context->context_id;

	if (unit_is_etmv4_or_ete(unit)) {
		if (unit->configr & (TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT))
			id = context->vmid;
		else if (!(unit->configr & TRCCONFIGR_CID))
			id = 0;
	}
	return id;
}

static int32_t known_thread(const struct trace_stream *trace, const struct context *context)
{
	uint32_t id = traced_id(&trace->unit, context);

	if (id && id <= INT32_MAX)
		return (int32_t)id;
	return trace->chunk.tid != NO_TASK ? trace->chunk.tid : trace->unit.pid;
}

/* The idle task's id is 0, but so is every task's on a kernel that writes no ids. */
static bool may_be_idle(const struct trace_stream *trace, const struct context *context)
{
	const uint32_t ids = TRCCONFIGR_CID | TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT;
	const bool in_guest = trace->unit.configr & TRCCONFIGR_VMIDOPT && context->level == 1;

	return context->has_id && context->level && !in_guest && trace->unit.configr & ids &&
	       !traced_id(&trace->unit, context) && !trace->saw_user_id_0;
}

int32_t trace_stream_thread_of(struct trace_stream *trace, const struct context *context)
{
	int32_t tid = known_thread(trace, context);

	if (trace->saw_thread_id && may_be_idle(trace, context))
		return 0;
	if (tid != NO_TASK)
		return tid;
	pthread_mutex_lock(&trace->decode->lock);
	tid = maps_sole_pid(trace->decode->maps);
	pthread_mutex_unlock(&trace->decode->lock);
	return tid == NO_TASK && may_be_idle(trace, context) ? 0 : tid;
}

static void find_process(struct trace_stream *trace)
{
	struct context *context = &trace->context;

	context->pid = trace->unit.pid;
	if (context->pid == NO_TASK && context->tid != NO_TASK) {
		pthread_mutex_lock(&trace->decode->lock);
		context->pid = maps_pid(trace->decode->maps, context->tid, trace->when);
		pthread_mutex_unlock(&trace->decode->lock);
	}
}

struct trace_stream *trace_stream_open(struct decode_context *decode, struct statistics *stats,
				       const struct sink *sink, const struct unit *unit,
				       const struct chunk *chunk)
{
	struct trace_stream *trace = must_calloc(1, sizeof *trace);

	trace->unit = *unit;
	trace->chunk = *chunk;
	trace->decode = decode;
	trace->stats = trace->selected_stats = stats;
	trace->when = (struct interval){chunk->start_time, chunk->time};
	trace->sink = trace->final_sink = sink;
	trace->sink_state = trace->final_state =
		sink->open(sink->self, &trace->unit, &trace->chunk);
	trace_stream_forget_regions(trace);
	trace->context.tid = trace_stream_thread_of(trace, &trace->context);
	find_process(trace);
	trace_stream_select(trace, 0, true);
	return trace;
}

void trace_stream_close(struct trace_stream *trace, uint64_t position)
{
	trace_stream_end_gap(trace, position);
	trace_stream_stop_timing(trace);
	trace->stats->guessed_threads += trace->guessed;
	statistics_free(&trace->unselected_stats);
	trace->sink->close(trace->sink_state);
	free(trace);
}

/* Keeps the part around the address that lies in one aligned window, so offsets fit in 32 bits. */
static void clip(struct code *code, uint64_t address)
{
	uint64_t skip = (address - code->start) & ~(REGION_SIZE_LIMIT - 1);

	code->size = code->size ? min_u64(code->size - skip, REGION_SIZE_LIMIT) : REGION_SIZE_LIMIT;
	code->size = max_u64(code->size, address - code->start - skip + 1);
	code->start += skip;
	code->offset += skip;
	if (code->bytes)
		code->bytes += skip;
}

static void explain_found(const struct trace_stream *trace, struct region *region)
{
	enum image_kind kind = image_name(region->code.image)->kind;
	enum image_state state = image_open(region->code.image);
	bool host_at_el2 = trace->unit.configr & TRCCONFIGR_VMIDOPT;

	region->dump = kind == IMAGE_MEMORY;
	region->reason = state == IMAGE_WRONG_BUILD_ID ? GAP_WRONG_BUILD_ID : GAP_NO_IMAGE;
	if (state == IMAGE_FOUND && !region->code.bytes)
		region->detail = "the file that was found has no code at this address";
	if (host_at_el2 && trace->context.level == 1 && !region->dump) {
		region->code.bytes = NULL;
		region->code.image = NULL;
		region->reason = GAP_UNSUPPORTED;
		region->detail = "code of a virtual machine";
	}
}

/* False if the time would decide, and is out of date. */
static bool look_up(struct trace_stream *trace, uint64_t address, struct region *region)
{
	struct maps *maps = trace->decode->maps;
	int32_t tid = trace->unit.pid != NO_TASK ? trace->unit.pid : trace->context.tid;
	bool anonymous = known_thread(trace, &trace->context) == NO_TASK && !(address >> 63);
	struct interval lasts;
	enum maps_answer answer;

	*region = (struct region){0};
	answer = maps_code(maps, tid, trace->when, address, &region->code, &lasts);
	if (answer == MAPS_AMBIGUOUS && trace->unit.clock.mult) {
		if (trace->in_loop)
			return false;
		answer = maps_code(maps, tid, trace_stream_interval(trace), address, &region->code,
				   &lasts);
		if (answer != MAPS_FOUND)
			lasts = (struct interval){UINT64_MAX,
						  0}; /* ask again at the next timestamp */
	}
	trace->regions_last.from = max_u64(trace->regions_last.from, lasts.from);
	trace->regions_last.until = min_u64(trace->regions_last.until, lasts.until);
	if (answer == MAPS_FOUND) {
		explain_found(trace, region);
		checker_patch_region(trace, address, region);
		trace->guessed |= anonymous && tid != NO_TASK && !region->dump;
	} else {
		region->code.image = NULL;
		region->code.bytes = NULL;
		region->reason = anonymous && tid == NO_TASK ? GAP_NO_CONTEXT : GAP_UNMAPPED;
		if (answer == MAPS_AMBIGUOUS)
			region->reason = GAP_AMBIGUOUS;
	}
	clip(&region->code, address);
	return true;
}

struct region *trace_stream_find_region(struct trace_stream *trace, uint64_t address)
{
	size_t i = 1;

	while (i < trace->region_count &&
	       address - trace->regions[i].code.start >= trace->regions[i].code.size)
		i++;
	if (i == TRACE_STREAM_REGIONS) {
		struct interval lasts = trace->regions_last; /* the engine may still hold one */

		trace_stream_forget_regions(trace);
		trace->regions_last = lasts;
		i = 1;
	}
	if (i == trace->region_count) {
		pthread_mutex_lock(&trace->decode->lock);
		trace->region_count += look_up(trace, address, &trace->regions[i]);
		pthread_mutex_unlock(&trace->decode->lock);
		if (i == trace->region_count)
			return &trace->regions[0];
	}
	trace->region_of_page[(address >> TRACE_STREAM_PAGE_BITS) % TRACE_STREAM_PAGES] =
		(uint8_t)i;
	return &trace->regions[i];
}

bool trace_stream_set_context(struct trace_stream *trace, uint64_t position,
			      const struct context *context)
{
	struct element element = {
		.kind = ELEMENT_CONTEXT, .position = position, .context = *context};
	bool guest_changes = trace->unit.configr & TRCCONFIGR_VMIDOPT &&
			     (context->level == 1) != (trace->context.level == 1);
	bool switches;

	element.context.tid = trace_stream_thread_of(trace, context);
	trace->saw_thread_id |= traced_id(&trace->unit, context) != 0;
	trace->saw_user_id_0 |=
		context->has_id && !context->level && !traced_id(&trace->unit, context);
	element.context.pid = trace->context.pid;
	switches = element.context.tid != trace->context.tid;
	trace->context = element.context;
	if (switches || guest_changes)
		trace_stream_forget_regions(trace);
	if (switches)
		find_process(trace);
	trace_stream_select(trace, position, false);
	element.context.pid = trace->context.pid;
	trace_stream_emit(trace, &element);
	return switches || guest_changes;
}

uint64_t trace_stream_steady_until(const struct trace_stream *trace)
{
	const struct time_filter *window = &trace->decode->selection.time;
	uint64_t until = trace->regions_last.until;

	if (trace->side == WINDOW_BEFORE)
		until = min_u64(until, window->from - 1);
	else if (window->given && trace->when.from <= window->until)
		until = min_u64(until, window->until);
	return trace->unit.clock.mult && until < trace->when.until ? until : UINT64_MAX;
}

void trace_stream_pass_timestamp(struct trace_stream *trace, uint64_t position, uint64_t ticks)
{
	/* Some hardware writes only zeros. */
	bool has_time = trace->unit.clock.mult && ticks;
	uint64_t time = has_time ? unit_time(&trace->unit.clock, ticks) : 0;
	struct element element; /* not zeroed: that would cost more than the rest */

	element.kind = ELEMENT_TIMESTAMP;
	element.position = position;
	element.timestamp.ticks = ticks;
	element.timestamp.has_time = has_time;
	element.timestamp.time = time;
	trace_stream_emit(trace, &element);
	trace->last_time = max_u64(trace->last_time, time);
	if (time > trace->when.from && time <= trace->when.until)
		trace->when.from = time;
}

bool trace_stream_timestamp(struct trace_stream *trace, uint64_t position, uint64_t ticks)
{
	const struct interval *lasts = &trace->regions_last;
	bool expired;

	trace_stream_pass_timestamp(trace, position, ticks);
	if (!trace->unit.clock.mult || !ticks)
		return false;
	expired = lasts->from > trace->when.from ||
		  (lasts->until < trace->when.until &&
		   lasts->until < trace_stream_interval(trace).until);
	if (expired)
		trace_stream_forget_regions(trace);
	trace_stream_select(trace, position, true);
	return expired;
}

void trace_stream_emit_slowly(struct trace_stream *trace, const struct element *element)
{
	bool is_range = element->kind == ELEMENT_RANGE;

	if (is_range)
		trace_stream_end_gap(trace, element->position);
	if (element->kind == ELEMENT_TARGET ? !trace->target_due : trace->muted) {
		trace->skipped |= is_range || element->kind == ELEMENT_CONTEXT;
		return;
	}
	if (trace->skipped && (is_range || element->kind == ELEMENT_EXCEPTION))
		trace_stream_resume_sink(trace, element->position);
	if (is_range)
		trace->stats->instructions += element->range.insns;
	if (is_range || element->kind == ELEMENT_TARGET)
		trace->target_due = is_range && element->range.ending == ENDS_TAKEN;
	trace->stats->exceptions += element->kind == ELEMENT_EXCEPTION;
	trace->sink->element(trace->sink_state, element);
}

/* These lose trace of threads unknown, so they count whichever thread ran last. */
static bool hides_threads(enum gap_reason reason)
{
	return reason == GAP_NO_SYNC || reason == GAP_OVERFLOW || reason == GAP_BARRIER ||
	       reason == GAP_BAD_PACKET || reason == GAP_TRUNCATED || reason == GAP_DAMAGED;
}

void trace_stream_gap(struct trace_stream *trace, uint64_t position, enum gap_reason reason,
		      const struct place *place, const char *detail)
{
	struct element element = {
		.kind = ELEMENT_GAP,
		.position = position,
		.gap = {.reason = reason,
			.has_unit = true,
			.has_chunk = true,
			.has_position = true,
			.has_addr = place != NULL,
			.unit = trace->unit.id,
			.chunk = trace->chunk.number,
			.position = position,
			.addr = place ? place->addr : 0,
			.detail = detail},
	};

	trace_stream_end_gap(trace, position);
	if (trace->muted && !hides_threads(reason) && (place || reason != GAP_UNSUPPORTED))
		return;
	trace->open_gap =
		statistics_add_gap(trace->stats, &element.gap, place ? place->image : NULL);
	trace->open_gap_position = position;
	trace->sink->element(trace->sink_state, &element);
}

void trace_stream_end_gap(struct trace_stream *trace, uint64_t position)
{
	/* What was held for a commit may come from before the gap. */
	if (trace->open_gap && position > trace->open_gap_position)
		statistics_add_bytes(trace->stats, trace->open_gap,
				     position - trace->open_gap_position);
	trace->open_gap = 0;
}

size_t trace_stream_refuse(struct trace_stream *trace, uint64_t position, size_t size,
			   const char *detail)
{
	if (size && !trace->open_gap)
		trace_stream_gap(trace, position, GAP_UNSUPPORTED, NULL, detail);
	return size;
}
