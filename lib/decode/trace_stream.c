#include "decode/trace_stream.h"

#include "arm/registers.h"
#include "base/number.h"

static void forget_regions(struct strand *strand)
{
	strand->region_count = 1;
	strand->regions_last = (struct interval){0, UINT64_MAX};
	memset(strand->region_of_page, 0, sizeof strand->region_of_page);
}

/* The interval, ending at the next timestamp if the engine can see one. */
static struct interval sharpened(const struct strand *strand)
{
	struct interval when = strand->when;
	bool can_peek = strand->unit.clock.mult && strand->peek_timestamp;
	uint64_t ticks = can_peek ? strand->peek_timestamp(strand->decoder) : 0;
	uint64_t time = unit_time(&strand->unit.clock, ticks);

	if (ticks && time >= when.from && time < when.until)
		when.until = time;
	return when;
}

static void apply_selection(struct strand *strand)
{
	const struct selection *selection = &strand->world->selection;
	struct interval when = selection->time.given ? sharpened(strand) : strand->when;

	strand->muted =
		!selection_keeps_task(selection, strand->context.pid, strand->context.tid) ||
		!selection_keeps_time(selection, when.from, when.until);
}

static int32_t traced_thread(const struct unit *unit, const struct context *context)
{
	uint32_t id = context->context_id;

	if (unit_is_etmv4_or_ete(unit)) {
		if (unit->configr & (CONFIG_VMID | CONFIG_VMID_IS_THREAD))
			id = context->vmid;
		else if (!(unit->configr & CONFIG_CONTEXT_ID))
			id = 0;
	}
	return id && id <= INT32_MAX ? (int32_t)id : NO_TASK;
}

static int32_t known_thread(const struct strand *strand, const struct context *context)
{
	int32_t traced = traced_thread(&strand->unit, context);

	if (traced != NO_TASK)
		return traced;
	return strand->chunk.tid != NO_TASK ? strand->chunk.tid : strand->unit.pid;
}

int32_t strand_thread_of(struct strand *strand, const struct context *context)
{
	int32_t tid = known_thread(strand, context);

	if (tid != NO_TASK)
		return tid;
	pthread_mutex_lock(&strand->world->lock);
	tid = space_sole_pid(strand->world->space);
	pthread_mutex_unlock(&strand->world->lock);
	return tid;
}

static void find_process(struct strand *strand)
{
	struct context *context = &strand->context;

	context->pid = strand->unit.pid;
	if (context->pid == NO_TASK && context->tid != NO_TASK) {
		pthread_mutex_lock(&strand->world->lock);
		context->pid = space_pid(strand->world->space, context->tid, strand->when);
		pthread_mutex_unlock(&strand->world->lock);
	}
	apply_selection(strand);
}

struct strand *strand_open(struct world *world, struct ledger *ledger, const struct sink *sink,
			   const struct unit *unit, const struct chunk *chunk)
{
	struct strand *strand = must_calloc(1, sizeof *strand);

	strand->unit = *unit;
	strand->chunk = *chunk;
	strand->world = world;
	strand->ledger = ledger;
	strand->when = (struct interval){chunk->start_time, chunk->time};
	strand->sink = sink;
	strand->sink_state = sink->open(sink->self, &strand->unit, &strand->chunk);
	forget_regions(strand);
	strand->context.tid = strand_thread_of(strand, &strand->context);
	find_process(strand);
	return strand;
}

void strand_close(struct strand *strand, uint64_t position)
{
	strand_end_gap(strand, position);
	strand->ledger->guessed_threads += strand->guessed;
	strand->sink->close(strand->sink_state);
	free(strand);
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

static void explain_found(const struct strand *strand, struct region *region)
{
	enum image_kind kind = image_name(region->code.image)->kind;
	enum image_state state = image_open(region->code.image);
	bool host_at_el2 = strand->unit.configr & CONFIG_VMID_IS_THREAD;

	region->dump = kind == IMAGE_MEMORY;
	region->reason = state == IMAGE_WRONG_BUILD_ID ? GAP_WRONG_BUILD_ID : GAP_NO_IMAGE;
	if (state == IMAGE_FOUND && !region->code.bytes)
		region->detail = "the file that was found has no code at this address";
	if (host_at_el2 && strand->context.level == 1 && !region->dump) {
		region->code.bytes = NULL;
		region->code.image = NULL;
		region->reason = GAP_UNSUPPORTED;
		region->detail = "code of a virtual machine";
	}
}

static void look_up(struct strand *strand, uint64_t address, struct region *region)
{
	struct space *space = strand->world->space;
	int32_t tid = strand->unit.pid != NO_TASK ? strand->unit.pid : strand->context.tid;
	bool anonymous = known_thread(strand, &strand->context) == NO_TASK && !(address >> 63);
	struct interval lasts;
	enum space_answer answer;

	*region = (struct region){0};
	answer = space_code(space, tid, strand->when, address, &region->code, &lasts);
	if (answer == SPACE_AMBIGUOUS && strand->unit.clock.mult) {
		answer = space_code(space, tid, sharpened(strand), address, &region->code, &lasts);
		lasts = (struct interval){UINT64_MAX, 0}; /* ask again at the next timestamp */
	}
	strand->regions_last.from = max_u64(strand->regions_last.from, lasts.from);
	strand->regions_last.until = min_u64(strand->regions_last.until, lasts.until);
	if (answer == SPACE_FOUND) {
		explain_found(strand, region);
		strand->guessed |= anonymous && tid != NO_TASK && !region->dump;
	} else {
		region->code.image = NULL;
		region->code.bytes = NULL;
		region->reason = anonymous && tid == NO_TASK ? GAP_NO_CONTEXT : GAP_UNMAPPED;
		if (answer == SPACE_AMBIGUOUS)
			region->reason = GAP_AMBIGUOUS;
	}
	clip(&region->code, address);
}

struct region *strand_find_region(struct strand *strand, uint64_t address)
{
	size_t i = 1;

	while (i < strand->region_count &&
	       address - strand->regions[i].code.start >= strand->regions[i].code.size)
		i++;
	if (i == STRAND_REGIONS) {
		struct interval lasts = strand->regions_last; /* the engine may still hold one */

		forget_regions(strand);
		strand->regions_last = lasts;
		i = 1;
	}
	if (i == strand->region_count) {
		pthread_mutex_lock(&strand->world->lock);
		look_up(strand, address, &strand->regions[strand->region_count++]);
		pthread_mutex_unlock(&strand->world->lock);
	}
	strand->region_of_page[(address >> STRAND_PAGE_BITS) % STRAND_PAGES] = (uint8_t)i;
	return &strand->regions[i];
}

bool strand_set_context(struct strand *strand, uint64_t position, const struct context *context)
{
	struct element element = {
		.kind = ELEMENT_CONTEXT, .position = position, .context = *context};
	bool guest_changes = strand->unit.configr & CONFIG_VMID_IS_THREAD &&
			     (context->level == 1) != (strand->context.level == 1);
	bool switches;

	element.context.tid = strand_thread_of(strand, context);
	element.context.pid = strand->context.pid;
	switches = element.context.tid != strand->context.tid;
	strand->context = element.context;
	if (switches || guest_changes)
		forget_regions(strand);
	if (switches)
		find_process(strand);
	else
		apply_selection(strand);
	element.context.pid = strand->context.pid;
	strand_emit(strand, &element);
	return switches || guest_changes;
}

bool strand_timestamp(struct strand *strand, uint64_t position, uint64_t ticks)
{
	/* Some hardware writes only zeros. */
	bool has_time = strand->unit.clock.mult && ticks;
	uint64_t time = has_time ? unit_time(&strand->unit.clock, ticks) : 0;
	struct element element = {.kind = ELEMENT_TIMESTAMP,
				  .position = position,
				  .timestamp = {ticks, has_time, time}};
	bool expired;

	strand_emit(strand, &element);
	if (!has_time)
		return false;
	if (time > strand->when.from && time <= strand->when.until)
		strand->when.from = time;
	expired = strand->regions_last.from > strand->when.from ||
		  strand->regions_last.until < strand->when.until;
	if (expired)
		forget_regions(strand);
	apply_selection(strand);
	return expired;
}

void strand_emit_slowly(struct strand *strand, const struct element *element)
{
	bool is_range = element->kind == ELEMENT_RANGE;

	if (is_range)
		strand_end_gap(strand, element->position);
	if (element->kind == ELEMENT_TARGET ? !strand->target_due : strand->muted) {
		strand->skipped |= is_range;
		return;
	}
	if (strand->skipped && is_range) {
		struct element resumed = {.kind = ELEMENT_TRACE_ON, .position = element->position};

		strand->sink->element(strand->sink_state, &resumed);
		resumed.kind = ELEMENT_CONTEXT;
		resumed.context = strand->context;
		strand->sink->element(strand->sink_state, &resumed);
		strand->skipped = false;
	}
	if (is_range)
		strand->ledger->instructions += element->range.insns;
	if (is_range || element->kind == ELEMENT_TARGET)
		strand->target_due = is_range && element->range.ending == ENDS_TAKEN;
	strand->ledger->exceptions += element->kind == ELEMENT_EXCEPTION;
	strand->sink->element(strand->sink_state, element);
}

/* These lose trace of threads unknown, so they count whichever thread ran last. */
static bool hides_threads(enum gap_reason reason)
{
	return reason == GAP_NO_SYNC || reason == GAP_OVERFLOW || reason == GAP_BARRIER ||
	       reason == GAP_BAD_PACKET || reason == GAP_TRUNCATED || reason == GAP_DAMAGED;
}

void strand_gap(struct strand *strand, uint64_t position, enum gap_reason reason,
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
			.unit = strand->unit.id,
			.chunk = strand->chunk.number,
			.position = position,
			.addr = place ? place->addr : 0,
			.detail = detail},
	};

	strand_end_gap(strand, position);
	if (strand->muted && !hides_threads(reason) && (place || reason != GAP_UNSUPPORTED))
		return;
	strand->open_gap = ledger_add(strand->ledger, &element.gap, place ? place->image : NULL);
	strand->open_gap_position = position;
	strand->sink->element(strand->sink_state, &element);
}

void strand_gap_no_code(struct strand *strand, uint64_t position, uint64_t address)
{
	const struct region *region = strand_region(strand, address);
	struct place place = region_place(region, address);

	strand_gap(strand, position, region->reason, &place, region->detail);
}

void strand_end_gap(struct strand *strand, uint64_t position)
{
	/* What was held for a commit may come from before the gap. */
	if (strand->open_gap && position > strand->open_gap_position)
		ledger_add_bytes(strand->ledger, strand->open_gap,
				 position - strand->open_gap_position);
	strand->open_gap = 0;
}

size_t strand_refuse(struct strand *strand, uint64_t position, size_t size, const char *detail)
{
	if (size && !strand->open_gap)
		strand_gap(strand, position, GAP_UNSUPPORTED, NULL, detail);
	return size;
}
