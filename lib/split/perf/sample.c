#include "split/perf/sample.h"

#include "base/number.h"

enum { READ_TIMES = 1 | 2, READ_ID = 4, READ_GROUP = 8, READ_LOST = 16 };
enum {
	BRANCHES_ANY = 1 << 3,
	BRANCHES_CALL_STACK = 1 << 11,
	BRANCHES_HW_INDEX = 1 << 17,
	/* Calls, returns, indirect calls, aborts, conditional, indirect jumps, direct calls. */
	BRANCHES_OF_ONE_KIND = 1 << 4 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 10 | 1 << 12 | 1 << 13,
	BRANCHES_COUNTERS = 1 << 19,
	BRANCH_SIZE = 24,
};
enum { BRANCH_MISPREDICTED = 1, BRANCH_CYCLES_SHIFT = 4, BRANCH_CYCLES_MASK = 0xffff };
enum { REGS_ABI_64 = 2 };

/* Markers in a call chain, which say whose the addresses after them are. */
#define CONTEXT_HYPERVISOR ((uint64_t)-32)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_FIRST ((uint64_t)-4095)

static uint64_t word_if(struct cursor *body, bool present)
{
	return present ? cursor_u64(body) : 0;
}

static struct cursor take_array(struct cursor *body, uint64_t count, size_t item_size)
{
	return cursor_part(body, multiply_saturating(count, item_size));
}

static size_t counter_size(uint64_t format)
{
	return 8 + 8 * (size_t)__builtin_popcountll(format & (READ_ID | READ_LOST));
}

/* Those of a group that names its members; otherwise none. */
static struct cursor read_counters(struct cursor *body, uint64_t format)
{
	uint64_t count = format & READ_GROUP ? cursor_u64(body) : 1;
	struct cursor counters;

	take_array(body, (uint64_t)__builtin_popcountll(format & READ_TIMES), 8);
	counters = take_array(body, count, counter_size(format));
	return format & READ_GROUP && format & READ_ID ? counters : (struct cursor){0};
}

bool perf_sample_take_counter(struct perf_sample *sample, uint64_t *id, uint64_t *value)
{
	const uint8_t *counter;

	if (!sample->counters.left)
		return false;
	counter = cursor_take(&sample->counters, counter_size(sample->event->read_format));
	*value = load_u64(counter);
	*id = load_u64(counter + 8);
	return true;
}

/* The rest of a sample is of use even where these fields are cut short. */
static void read_user_state(struct perf_sample *sample, struct cursor rest)
{
	uint64_t fields = sample->event->sample_type;
	uint64_t abi = word_if(&rest, fields & PERF_REGS_USER);
	uint64_t count = abi ? (uint64_t)__builtin_popcountll(sample->event->user_regs_mask) : 0;
	struct cursor regs = take_array(&rest, count, 8);
	struct cursor stack = take_array(&rest, word_if(&rest, fields & PERF_STACK_USER), 1);

	/* How much of it the kernel could fill. */
	stack.left = min_u64(stack.left, word_if(&rest, stack.left));
	sample->has_user_stack = fields & PERF_STACK_USER && (stack.left || rest.overrun);
	if (rest.overrun || !(abi & REGS_ABI_64))
		return;
	sample->user_regs = regs;
	sample->user_stack = stack;
}

int perf_sample_read(struct perf_sample *sample, const struct perf_events *events,
		     struct perf_record *record, struct error *error)
{
	const struct perf_event *event = perf_events_of_sample(events, record->body);
	struct cursor *body = &record->body;
	uint64_t fields;

	if (!event)
		return error_set(error, "damaged: a sample comes before any event is described");
	fields = event->sample_type;
	*sample = (struct perf_sample){.events = events,
				       .event = event,
				       .counted = event,
				       .origin = {-1, -1, -1, 0},
				       .mode = record->misc & PERF_MODE};
	word_if(body, fields & PERF_IDENTIFIER);
	sample->ip = word_if(body, fields & PERF_IP);
	if (fields & PERF_TID) {
		sample->origin.pid = (int32_t)cursor_u32(body);
		sample->origin.tid = (int32_t)cursor_u32(body);
	}
	sample->origin.time = word_if(body, fields & PERF_TIME);
	word_if(body, fields & PERF_ADDR);
	word_if(body, fields & PERF_ID);
	word_if(body, fields & PERF_STREAM_ID);
	if (fields & PERF_CPU)
		sample->origin.cpu = (int32_t)cursor_u64(body);
	if (fields & PERF_PERIOD)
		sample->period = cursor_u64(body);
	else if (!(event->flags & PERF_FREQUENCY))
		sample->period = event->period;
	if (fields & PERF_READ)
		sample->counters = read_counters(body, event->read_format);
	if (fields & PERF_CALLCHAIN)
		sample->chain = take_array(body, cursor_u64(body), 8);
	if (fields & PERF_RAW)
		cursor_take(body, cursor_u32(body));
	if (fields & PERF_BRANCH_STACK) {
		uint64_t count = cursor_u64(body);

		word_if(body, event->branch_sample_type & BRANCHES_HW_INDEX);
		sample->branches = take_array(body, count, BRANCH_SIZE);
		take_array(body, event->branch_sample_type & BRANCHES_COUNTERS ? count : 0, 8);
	}
	if (fields & (PERF_REGS_USER | PERF_STACK_USER))
		read_user_state(sample, *body);
	return 0;
}

bool perf_sample_is_guest(const struct perf_sample *sample)
{
	return sample->mode == PERF_MODE_GUEST_KERNEL || sample->mode == PERF_MODE_GUEST_USER;
}

bool perf_sample_is_kernel(const struct perf_sample *sample)
{
	return sample->mode == PERF_MODE_KERNEL || sample->mode == PERF_MODE_HYPERVISOR;
}

bool perf_sample_filters_branches(const struct perf_event *event)
{
	uint64_t kinds = event->branch_sample_type;

	return event->sample_type & PERF_BRANCH_STACK && kinds & BRANCHES_OF_ONE_KIND &&
	       !(kinds & (BRANCHES_ANY | BRANCHES_CALL_STACK));
}

static bool holds_calls(const struct perf_sample *sample)
{
	return sample->event->branch_sample_type & BRANCHES_CALL_STACK && sample->branches.left;
}

struct stack {
	struct writer *out;
	size_t frames, kernel_frames;
};

static void push(struct stack *stack, uint64_t address, bool kernel)
{
	write_address(stack->out, NULL, address);
	stack->kernel_frames += kernel && stack->kernel_frames == stack->frames;
	stack->frames++;
}

static void push_chain(struct stack *stack, const struct perf_sample *sample)
{
	bool kernel = perf_sample_is_kernel(sample);
	bool may_repeat_ip = stack->frames;

	for (struct cursor chain = sample->chain; chain.left;) {
		uint64_t word = cursor_u64(&chain);

		if (word == CONTEXT_KERNEL || word == CONTEXT_HYPERVISOR || word == CONTEXT_USER) {
			kernel = word != CONTEXT_USER;
			continue;
		}
		/* A guest's frames, or a cookie for frames that were never taken. */
		if (word >= CONTEXT_FIRST)
			return;
		if (!may_repeat_ip || word != sample->ip)
			push(stack, word, kernel);
		may_repeat_ip = false;
		if (!kernel && holds_calls(sample))
			return;
	}
}

static void write_stack(struct writer *out, const struct perf_sample *sample)
{
	bool has_ip = sample->event->sample_type & PERF_IP;
	struct stack stack = {.out = out};

	write_array(out, "stack");
	if (has_ip && sample->ip_leads)
		push(&stack, sample->ip, perf_sample_is_kernel(sample));
	push_chain(&stack, sample);
	if (has_ip && !stack.frames)
		push(&stack, sample->ip, perf_sample_is_kernel(sample));
	for (struct cursor calls = sample->branches; calls.left && holds_calls(sample);)
		push(&stack, load_u64(cursor_take(&calls, BRANCH_SIZE)), false);
	write_array_end(out);
	write_nonzero(out, "kernel_frames", stack.kernel_frames);
}

static void write_branches(struct writer *out, struct cursor branches)
{
	write_array(out, "branches");
	while (branches.left) {
		const uint8_t *entry = cursor_take(&branches, BRANCH_SIZE);
		uint64_t flags = load_u64(entry + 16);
		uint64_t cycles = flags >> BRANCH_CYCLES_SHIFT & BRANCH_CYCLES_MASK;

		write_object(out, NULL);
		write_address(out, "from", load_u64(entry));
		write_address(out, "to", load_u64(entry + 8));
		write_flag(out, "mispredicted", flags & BRANCH_MISPREDICTED);
		write_nonzero(out, "cycles", cycles);
		write_object_end(out);
	}
	write_array_end(out);
}

/* The entries that give ranges. */
static struct cursor usable_branches(const struct perf_sample *sample)
{
	struct cursor branches = sample->branches;

	/* Slots that the hardware had not filled yet are zeros at the old end. */
	while (branches.left && !load_u64(branches.at + branches.left - BRANCH_SIZE) &&
	       !load_u64(branches.at + branches.left - BRANCH_SIZE + 8))
		branches.left -= BRANCH_SIZE;
	if (sample->counted != sample->event || holds_calls(sample) ||
	    perf_sample_filters_branches(sample->event))
		branches.left = 0;
	return branches;
}

static bool has_user_reg(const struct perf_sample *sample, unsigned number)
{
	const char *name = sample->arch ? sample->arch->regs[number].name : NULL;

	return name && sample->event->user_regs_mask >> sample->arch->regs[number].perf_bit & 1;
}

bool perf_sample_can_unwind(const struct perf_sample *sample)
{
	return sample->user_stack.left && sample->arch && has_user_reg(sample, sample->arch->pc) &&
	       has_user_reg(sample, sample->arch->sp);
}

/* The LR, which tells the caller that the kernel's chain skips; 0 if there is no such chain. */
static uint64_t link_register(const struct perf_sample *sample)
{
	uint64_t before = sample->event->user_regs_mask & ((UINT64_C(1) << USER_REG_A64_LR) - 1);

	if (!sample->chain.left || !sample->user_regs.left || holds_calls(sample) ||
	    !has_user_reg(sample, USER_REG_A64_LR))
		return 0;
	return load_u64(sample->user_regs.at + 8 * (size_t)__builtin_popcountll(before));
}

static void write_link_register(struct writer *out, uint64_t link)
{
	if (!link)
		return;
	write_object(out, "user_regs");
	write_address(out, "lr", link);
	write_object_end(out);
}

/* Followed by the chain. Events go by index, since a pipe may yet add to their list. */
struct summed_sample {
	const struct perf_events *events;
	uint64_t ip, link;
	uint16_t event, counted;
	uint16_t mode;
	bool ip_leads, has_period;
};

static void write_summed(struct writer *out, struct cursor key)
{
	struct summed_sample fixed;
	struct perf_sample sample;

	memcpy(&fixed, cursor_take(&key, sizeof fixed), sizeof fixed);
	sample = (struct perf_sample){.event = &fixed.events->list.items[fixed.event],
				      .mode = fixed.mode,
				      .ip = fixed.ip,
				      .chain = key,
				      .ip_leads = fixed.ip_leads};
	write_stack(out, &sample);
	write_text(out, "event", perf_event_name(&fixed.events->list.items[fixed.counted]));
	write_link_register(out, fixed.link);
}

static void add_to_sum(struct perf_sums *sums, const struct perf_sample *sample, uint64_t link)
{
	const struct perf_event *first = sample->events->list.items;
	const struct summed_sample fixed = {sample->events,
					    sample->ip,
					    link,
					    (uint16_t)(sample->event - first),
					    (uint16_t)(sample->counted - first),
					    (uint16_t)sample->mode,
					    sample->ip_leads,
					    sample->period};
	const struct perf_sum_key key = {write_summed, &fixed, sample->chain.at, sizeof fixed,
					 sample->chain.left};

	perf_sums_add(sums, &sample->origin, &key,
		      &(struct perf_weight){.count = 1, .period = sample->period});
}

void perf_sample_write(struct perf_sums *sums, const struct perf_sample *sample)
{
	struct cursor branches = usable_branches(sample);
	struct writer *out = sums->out;

	if (sums->enabled && !sample->branches.left && !sample->user_stack.left) {
		add_to_sum(sums, sample, link_register(sample));
		return;
	}
	perf_sample_begin(out, &sample->origin);
	write_stack(out, sample);
	write_number(out, "count", 1);
	write_text(out, "event", perf_event_name(sample->counted));
	if (sample->period)
		write_number(out, "period", min_u64(sample->period, PERF_EXACT_LIMIT));
	if (branches.left)
		write_branches(out, branches);
	if (perf_sample_can_unwind(sample)) {
		user_regs_write(out, sample->arch, sample->event->user_regs_mask,
				sample->user_regs);
		write_bytes(out, "user_stack", sample->user_stack.at, sample->user_stack.left);
	} else {
		write_link_register(out, link_register(sample));
	}
	writer_end(out);
}
