#include "thread.h"

#include <stdlib.h>

#include "log.h"
#include "maps.h"

enum { SLICE_OVERRUN = 1 << 20, TICKS_PER_INSTRUCTION = 8 };
enum { CACHE_MISS_CYCLES = 150, LEAST_KERNEL_CYCLES = 300, KERNEL_CYCLES_SPREAD = 4000 };

struct thread *thread_new(const struct settings *settings, uint32_t tid, enum shadow_root root)
{
	struct thread *thread = allocate(1, sizeof *thread);

	thread->settings = settings;
	thread->encoder.tid = tid;
	thread->encoder.slice = allocate(settings->slice + SLICE_OVERRUN, 1);
	thread->shadow = settings->stacks ? shadow_new(root) : NULL;
	thread->encoder.cycle_threshold = settings->cycle_threshold;
	if (settings->cycle_threshold) {
		thread->cycles = allocate(1, sizeof *thread->cycles);
		thread->cycles->threshold = settings->cycle_threshold;
	}
	if (settings->sample_kind)
		thread->sampler = sampler_new(settings->sample_kind, settings->sample_period, tid);
	thread->until_interrupt = settings->interrupt_period / 20;
	thread->seed = 1;
	return thread;
}

static uint64_t draw(struct thread *thread, uint64_t below)
{
	thread->seed = thread->seed * 6364136223846793005u + 1442695040888963407u;
	return (thread->seed >> 33) % below;
}

static void spend(struct thread *thread, uint64_t place, uint64_t cycles)
{
	cycles_spend(thread->cycles, place, cycles);
	thread->encoder.ticks = thread->cycles->elapsed / CYCLES_PER_TICK;
}

static uint64_t cycles_before(const struct block *block, uint64_t address)
{
	return block->cycles_before[(address - block->start) / 4];
}

/* The range ends in the block, just before an address. */
static void count_range(struct thread *thread, const struct block *block, uint64_t end)
{
	uint64_t last_place = block_place(block, end - 4);
	uint64_t instructions = (last_place - thread->range_place) / 4 + 1;
	uint64_t cycles = thread->range_cycles + cycles_before(block, end);

	++*tally_counter(&thread->ranges, thread->range_place, last_place);
	if (thread->shadow)
		shadow_count(thread->shadow, thread->range_place, instructions);
	if (!thread->cycles)
		thread->encoder.ticks += TICKS_PER_INSTRUCTION * instructions;
	else
		spend(thread, thread->range_place,
		      cycles +
			      (cycles > instructions && !draw(thread, 64) ? CACHE_MISS_CYCLES : 0));
	thread->range_cycles = 0;
}

static void commit(struct thread *thread)
{
	if (thread->cycles)
		cycles_commit(thread->cycles, &thread->encoder);
}

/* Where the architecture asks for a timestamp. */
static void request_timestamp(struct thread *thread)
{
	if (thread->cycles && !thread->settings->dense_timestamps)
		encoder_relative_timestamp(&thread->encoder);
}

static void resume_at(struct thread *thread, const struct block *block, uint64_t address)
{
	bool opens_slice = thread->encoder.used == 0;

	if (thread->cycles && opens_slice)
		cycles_start_slice(thread->cycles);
	else if (thread->cycles)
		spend(thread, CYCLES_IN_KERNEL,
		      LEAST_KERNEL_CYCLES + draw(thread, KERNEL_CYCLES_SPREAD));
	encoder_trace_on(&thread->encoder, address);
	if (!opens_slice)
		request_timestamp(thread);
	thread->range_place = block_place(block, address);
	thread->range_cycles = -cycles_before(block, address);
}

/* Only user space is traced, so the trace stops at an exception and resumes after it. */
static void take_exception(struct thread *thread, unsigned type, uint64_t resume)
{
	struct encoder *encoder = &thread->encoder;

	encoder_exception(encoder, type, resume);
	count_range(thread, thread->previous, resume);
	commit(thread);
	request_timestamp(thread);
	thread->at_limit = encoder->written + encoder->used >= thread->settings->limit;
	if (encoder->used >= thread->settings->slice)
		encoder_close_slice(encoder);
}

static void encode_branch(struct thread *thread, const struct block *from, uint64_t next,
			  bool taken)
{
	struct encoder *encoder = &thread->encoder;

	encoder_atom(encoder, taken);
	commit(thread);
	if (from->ending == INDIRECT && (from->links || !encoder_pop_return(encoder, next)))
		encoder_address(encoder, next);
	if (from->links && thread->settings->return_stack)
		encoder_push_return(encoder, from->last + 4);
	if (thread->settings->dense_timestamps && draw(thread, 2))
		encoder_timestamp(encoder);
	if (encoder_sync_if_due(encoder, next))
		request_timestamp(thread);
}

static void leave_block(struct thread *thread, const struct block *from, const struct block *to)
{
	bool falls_through = to->start == from->last + 4;

	if (!falls_through && to->start != from->target && from->ending != INDIRECT)
		die("control left a block unexpectedly (a signal must arrive in a system call)");
	if (from->ending == PLAIN) {
		thread->range_cycles += cycles_before(from, from->last + 4);
		return;
	}

	bool taken = from->ending != CONDITIONAL || !falls_through;

	count_range(thread, from, from->last + 4);
	if (taken && from->ending != BARRIER)
		++*tally_counter(&thread->branches, block_place(from, from->last), to->place);
	encode_branch(thread, from, to->start, taken);
	thread->range_place = to->place;
}

static void follow_stack(struct thread *thread, const struct block *from, const struct block *to,
			 const uint64_t *registers)
{
	uint64_t sp = registers[REGISTER_SP], after = from->last + 4;

	if (from->links && registers[REGISTER_LR] != after)
		die("the registers are not where they are in QEMU 7.2");
	if (from->links)
		shadow_call(thread->shadow, block_place(from, from->last), sp);
	else if (from->ending == INDIRECT)
		shadow_indirect_branch(thread->shadow, from->returns, sp);
	else if (from->ending == SYSCALL && thread->leaves_handler)
		shadow_leave_handler(thread->shadow);
	else if (from->ending == SYSCALL && to->start != after && to->start != from->last)
		shadow_enter_handler(thread->shadow, block_place(from, after), sp);
}

static void interrupt_if_due(struct thread *thread, const struct block *block)
{
	uint64_t period = thread->settings->interrupt_period;
	bool slice_is_full = thread->encoder.used >= thread->settings->slice;

	thread->until_interrupt -= thread->until_interrupt > 0;
	if ((thread->until_interrupt && !slice_is_full) || block->last == block->start)
		return;

	uint64_t resume = block->start + 4 + 4 * draw(thread, (block->last - block->start) / 4);

	take_exception(thread, EXCEPTION_IRQ, resume);
	if (!thread->at_limit)
		resume_at(thread, block, resume);
	thread->until_interrupt = period / 2 + draw(thread, period);
}

void thread_enter(struct thread *thread, const struct block *block, const uint64_t *registers)
{
	const struct block *from = thread->previous;

	if (!from || from->ending == SYSCALL)
		resume_at(thread, block, block->start);
	else
		leave_block(thread, from, block);
	if (from && thread->shadow)
		follow_stack(thread, from, block, registers);
	if (thread->sampler)
		sampler_enter(thread->sampler, from, block, thread->shadow, registers);
	thread->previous = block;

	interrupt_if_due(thread, block);
	if (block->ending == SYSCALL && !thread->at_limit)
		take_exception(thread, EXCEPTION_CALL, block->last + 4);
}

void thread_flush(struct thread *thread)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		die("out of memory");
	encoder_close_slice(&thread->encoder);
	maps_print_binaries(out);
	tally_print(&thread->ranges, 'R', out);
	tally_print(&thread->branches, 'B', out);
	if (thread->shadow) {
		tally_print(&thread->shadow->nodes, 'N', out);
		tally_print(&thread->shadow->instructions, 'I', out);
	}
	if (thread->cycles)
		tally_print(&thread->cycles->known, 'Y', out);
	if (fclose(out))
		die("out of memory");
	log_bytes(LOG_COUNTS, thread->encoder.tid, text, size);
	free(text);
}
