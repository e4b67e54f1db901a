#include "sampler.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "log.h"
#include "maps.h"
#include "thread.h"

enum { BLOCK_LIMIT = 512, STACK_COPY_SIZE = 8192, DEPTH_LIMIT = 1024, TRAMPOLINE_SIZE = 8 };
enum { L1_LINES = 512, LAST_LEVEL_LINES = 16384, TLB_PAGES = 32, PREDICTIONS = 4096 };
enum { OTHER, LOAD_OR_STORE, BRANCH };
enum {
	RETIRED = 1 << 1,
	L1_ACCESS = 1 << 2,
	L1_MISS = 1 << 3,
	TLB_ACCESS = 1 << 4,
	TLB_MISS = 1 << 5,
	NOT_TAKEN = 1 << 6,
	MISPREDICTED = 1 << 7,
	LAST_LEVEL_ACCESS = 1 << 8,
	LAST_LEVEL_MISS = 1 << 9,
};

struct operation {
	uint64_t pc, address; /* of the data, or the branch's target */
	uint32_t events;
	uint16_t latency;
	uint8_t class, subclass;
};

struct sampler {
	enum sample_kind kind;
	uint64_t period, left, seed;
	uint32_t tid;
	struct operation accesses[BLOCK_LIMIT];
	uint64_t l1[L1_LINES], last_level[LAST_LEVEL_LINES], tlb[TLB_PAGES],
		predictions[PREDICTIONS];
	unsigned depth;
	struct {
		uint64_t resume, trampoline; /* the latter only for a signal */
	} calls[DEPTH_LIMIT];
};

/* With jitter, so that no loop keeps step with it. */
static uint64_t next_interval(struct sampler *sampler)
{
	sampler->seed = sampler->seed * 6364136223846793005u + 1442695040888963407u;
	return (sampler->period + 1) / 2 + (sampler->seed >> 33) % (sampler->period | 1);
}

struct sampler *sampler_new(enum sample_kind kind, uint64_t period, uint32_t tid)
{
	struct sampler *sampler = allocate(1, sizeof *sampler);

	sampler->kind = kind;
	sampler->period = period;
	sampler->seed = sampler->tid = tid;
	sampler->left = next_interval(sampler);
	return sampler;
}

static bool is_due(struct sampler *sampler, uint64_t amount)
{
	if (sampler->left > amount) {
		sampler->left -= amount;
		return false;
	}
	sampler->left = next_interval(sampler);
	return true;
}

static bool misses(uint64_t *slots, size_t count, uint64_t tag)
{
	bool missed = slots[tag % count] != tag;

	slots[tag % count] = tag;
	return missed;
}

void sampler_access(struct sampler *sampler, size_t index, uint64_t address, bool is_store)
{
	struct operation *access = &sampler->accesses[index];

	if (access->class)
		return;
	*access =
		(struct operation){0, address, L1_ACCESS | TLB_ACCESS, 4, LOAD_OR_STORE, is_store};
	if (misses(sampler->tlb, TLB_PAGES, address >> 12)) {
		access->events |= TLB_MISS;
		access->latency += 20;
	}
	if (!misses(sampler->l1, L1_LINES, address >> 6))
		return;
	access->events |= L1_MISS | LAST_LEVEL_ACCESS;
	access->latency += 30;
	if (misses(sampler->last_level, LAST_LEVEL_LINES, address >> 6)) {
		access->events |= LAST_LEVEL_MISS;
		access->latency += 200;
	}
}

static bool is_branch(const struct block *block)
{
	return block->ending == CONDITIONAL || block->ending == DIRECT || block->ending == INDIRECT;
}

/* A conditional or an indirect jump is predicted to go where it went last. */
static struct operation branch_of(struct sampler *sampler, const struct block *from, uint64_t next)
{
	uint64_t *prediction = &sampler->predictions[from->last / 4 % PREDICTIONS];
	struct operation branch = {
		from->last, next,
		RETIRED,    2,
		BRANCH,	    (from->ending == CONDITIONAL) | (from->ending == INDIRECT) << 1};

	if (from->ending == CONDITIONAL && next == from->last + 4)
		branch.events |= NOT_TAKEN;
	if (from->ending != DIRECT && !from->returns && *prediction != next) {
		branch.events |= MISPREDICTED;
		branch.latency += 12;
	}
	*prediction = next;
	return branch;
}

static void sample_block(struct sampler *sampler, const struct block *block, uint64_t next)
{
	size_t count = (block->last - block->start) / 4 + 1;

	for (size_t i = sampler->kind == SAMPLE_SPE_BRANCHES ? count - 1 : 0; i < count; i++) {
		struct operation operation = sampler->accesses[i];
		uint64_t cycles = block->cycles_before[i + 1] - block->cycles_before[i];

		sampler->accesses[i] = (struct operation){0};
		operation.pc = block->start + 4 * i;
		operation.events |= RETIRED;
		operation.latency += !operation.latency;
		if (i == count - 1 && is_branch(block))
			operation = branch_of(sampler, block, next);
		else if (sampler->kind == SAMPLE_SPE_BRANCHES)
			return;
		if (is_due(sampler, sampler->kind == SAMPLE_CYCLES ? cycles : 1))
			log_bytes(LOG_SAMPLE, sampler->tid, &operation, sizeof operation);
	}
}

static void follow_calls(struct sampler *sampler, const struct block *from,
			 const struct shadow *shadow, const uint64_t *registers)
{
	if (shadow->depth >= DEPTH_LIMIT / 2)
		die("the call stack is too deep to sample");
	if (shadow->depth > sampler->depth) {
		sampler->calls[shadow->depth].resume = from->last + 4;
		sampler->calls[shadow->depth].trampoline = from->links ? 0 : registers[REGISTER_LR];
	}
	sampler->depth = shadow->depth;
}

/* The registers and the PC; a count, and that many true return addresses; the top of the stack. */
static void sample_stack(const struct sampler *sampler, uint64_t pc, const uint64_t *registers)
{
	enum { PC = REGISTER_SP + 1, CALLERS, FIRST_CALLER };
	uint64_t words[FIRST_CALLER + DEPTH_LIMIT + STACK_COPY_SIZE / 8],
		*end = words + FIRST_CALLER;
	int memory = open("/proc/self/mem", O_RDONLY);
	ssize_t copied;

	memcpy(words, registers, PC * sizeof *words);
	words[PC] = pc;
	for (unsigned depth = sampler->depth; depth; depth--) {
		uint64_t trampoline = sampler->calls[depth].trampoline;

		if (trampoline && (depth < sampler->depth || pc - trampoline >= TRAMPOLINE_SIZE))
			*end++ = trampoline;
		*end++ = sampler->calls[depth].resume;
	}
	words[CALLERS] = (uint64_t)(end - words) - FIRST_CALLER;
	copied = pread(memory, end, STACK_COPY_SIZE,
		       (off_t)maps_host_address(registers[REGISTER_SP]));
	if (copied < 0)
		die("cannot read the guest's stack");
	close(memory);
	log_bytes(LOG_SAMPLE, sampler->tid, words, (size_t)(end - words) * 8 + (size_t)copied);
}

/* A block is sampled once it has run, unless it ends in a system call, which may not return. */
void sampler_enter(struct sampler *sampler, const struct block *from, const struct block *to,
		   const struct shadow *shadow, const uint64_t *registers)
{
	if (sampler->kind == SAMPLE_STACKS) {
		follow_calls(sampler, from, shadow, registers);
		if (is_due(sampler, 1))
			sample_stack(sampler, to->start, registers);
		return;
	}
	if (from && from->ending == SYSCALL)
		memset(sampler->accesses, 0, sizeof sampler->accesses);
	else if (from)
		sample_block(sampler, from, to->start);
	if (to->ending == SYSCALL)
		sample_block(sampler, to, 0);
}
