/* QEMU system plugin: encodes what each CPU executes between two marker instructions as ETE and
 * ETMv4, and counts the same execution directly. The counts never pass through a decoder.
 *
 * OUT/VIEW.slices: see unit.h.
 * OUT/counts: "R first last n", "B from distance n" and "T tid level instructions", in hex.
 * OUT/stacks: "tid cpu instructions-so-far callee return-address...", from the kernel's frame
 * pointers.
 * A kernel place is its address. A user place is its page's CRC-32, then 12 bits of offset.
 * Needs single-threaded TCG and -icount. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../../truth/plugin/block.h"
#include "../../truth/plugin/log.h"
#include "../../truth/plugin/tally.h"
#include "internals.h"
#include "unit.h"

int qemu_plugin_version = 1;

enum { STACK_PERIOD = 211, STACK_LIMIT = 200, MAX_CPUS = 8, PAGE = 4096 };
enum { FP = 29, LR = 30, ZERO_REGISTER = 31, PC = 32, PSTATE = 33 };
enum { TRAP = 0x03, CODE_FAULT = 0x0b, DATA_FAULT = 0x0c, FIQ = 0x0f };

/* mov xzr, #0xe701 and #0xe702 */
#define WINDOW_OPENS 0xd29ce03fu
#define WINDOW_CLOSES 0xd29ce05fu

/* These three without their register. */
#define MSR_CONTEXTIDR_EL1 0xd518d020u
#define MRS_CNTVCT_EL0 0xd53be040u
#define MRS_CNTPCT_EL0 0xd53be020u

struct translated {
	struct block *block;
	unsigned size;
	uint32_t code[];
};

static struct unit_view views[] = {
	{"trbe", .user = true, .kernel = true},
	{"trbe-k", .kernel = true},
	{"trbe-u", .user = true},
	{"trbe-rs", .user = true, .kernel = true, .return_stack = true},
	{"etr", .user = true, .kernel = true, .etmv4 = true},
};
enum { VIEWS = sizeof views / sizeof *views };

static struct cpu {
	void *qemu;
	struct cpu_state state;
	const struct translated *entered; /* and not yet accounted for */
	unsigned started;
	uint32_t written_tid;
	uint64_t next, resume;
	struct emulated_unit units[VIEWS];
} cpus[MAX_CPUS], *running;

static struct tally ranges, branches, threads;
static struct tally progress; /* by thread; each CPU has its own idle task */
static FILE *stacks;
static uint64_t kernel_calls, started, now_ns, icount_shift, tid_in_vmid;
static const char *directory;
static bool tracing;

#define EACH_UNIT(cpu)                                                                             \
	for (struct emulated_unit *unit = (cpu)->units; tracing && unit < (cpu)->units + VIEWS;    \
	     unit++)

static uint64_t read_register(const struct cpu *cpu, unsigned number)
{
	static struct byte_array *bytes;
	uint64_t value = 0;
	int size;

	bytes = bytes ? g_byte_array_set_size(bytes, 0) : g_byte_array_new();
	size = aarch64_cpu_gdb_read_register(cpu->qemu, bytes, (int)number);
	memcpy(&value, bytes->data, size);
	return number == ZERO_REGISTER ? 0 : value;
}

static void settle(void)
{
	if (running)
		running->started += started;
	now_ns += started << icount_shift;
	started = 0;
}

static bool is_eret(uint32_t opcode)
{
	return (opcode & 0xffe00000) == 0xd6800000;
}

/* Just after a call. Setting the top bits strips pointer authentication. */
static void sample_stack(const struct cpu *cpu, uint64_t callee, uint64_t instructions)
{
	uint64_t frame[2] = {read_register(cpu, FP), read_register(cpu, LR)};

	fprintf(stacks, "%" PRIu32 " %" PRIu32 " %" PRIu64 " %" PRIx64, cpu->state.tid,
		cpu->state.index, instructions, callee);
	for (int depth = 0; frame[1] && depth < STACK_LIMIT; depth++) {
		fprintf(stacks, " %" PRIx64, frame[1] | 0xffff000000000000u);
		if (!(frame[0] >> 63) ||
		    cpu_memory_rw_debug(cpu->qemu, frame[0], frame, sizeof frame, false))
			break;
	}
	fputc('\n', stacks);
}

static void count_block(const struct cpu *cpu, const struct translated *entered, uint64_t ran,
			bool jumped)
{
	const struct cpu_state *state = &cpu->state;
	const struct block *block = entered->block;
	const uint64_t last = block->place + 4 * (ran - 1);
	const uint64_t so_far =
		*tally_counter(&progress, state->tid, state->tid ? 0 : state->index) += ran;

	++*tally_counter(&ranges, block->place, last);
	*tally_counter(&threads, state->tid, state->level) += ran;
	if (jumped)
		++*tally_counter(&branches, last, cpu->next - block->last);
	/* KPTI's trampoline has a BL over one instruction, which calls nothing. */
	if (jumped && block->links && state->level && cpu->next != block->last + 8 &&
	    ++kernel_calls % STACK_PERIOD == 0)
		sample_stack(cpu, cpu->next, so_far);
}

/* QEMU ends a block at each access to a system register. */
static void watch_registers(struct cpu *cpu, uint32_t opcode)
{
	const uint32_t access = opcode & ~31u;

	if (access == MSR_CONTEXTIDR_EL1)
		cpu->written_tid = (uint32_t)read_register(cpu, opcode & 31);
	if (access == MRS_CNTVCT_EL0 || access == MRS_CNTPCT_EL0) {
		const uint64_t ns = read_register(cpu, opcode & 31) * NS_PER_TICK;

		now_ns = ns > now_ns || !tracing ? ns : now_ns;
	}
}

static void trace_branch(struct cpu *cpu, const struct translated *entered, bool taken)
{
	const struct block *block = entered->block;
	const struct traced_branch branch = {
		.taken = taken,
		.indirect = block->ending == INDIRECT,
		.returns_from_exception = is_eret(entered->code[entered->size - 1]),
		.changes_thread = cpu->state.tid != cpu->written_tid,
		.target = cpu->next,
		.link = block->links ? block->last + 4 : 0,
	};

	cpu->state.tid = cpu->written_tid;
	EACH_UNIT(cpu)
	unit_branches(unit, &branch);
}

/* Accounts for the CPU's block, now that we know where control went. A fault can cut a block
 * short, and so can QEMU itself, to run an access to a device alone. */
static void leave_block(struct cpu *cpu, uint64_t next)
{
	const struct translated *entered = cpu->entered;

	if (!entered && tracing && next != cpu->next)
		die("control appeared from nowhere");
	if (!entered)
		return;
	const struct block *block = entered->block;
	const bool direct = block->ending == CONDITIONAL || block->ending == DIRECT;
	const bool branched =
		cpu->started == entered->size && (direct || block->ending == INDIRECT);
	const uint64_t ran = branched ? entered->size : (next - block->start) / 4;
	const bool taken = block->ending != CONDITIONAL || next != block->last + 4;

	cpu->entered = NULL;
	cpu->next = next;
	if (tracing &&
	    (cpu->started - ran > 1 || (branched && direct && taken && next != block->target)))
		die("control left a block unexpectedly");
	if (tracing && ran)
		count_block(cpu, entered, ran, branched && taken);
	if (ran != entered->size)
		return;
	watch_registers(cpu, entered->code[ran - 1]);
	if (branched || block->ending == BARRIER)
		trace_branch(cpu, entered, taken);
}

static unsigned exception_type(const struct cpu *cpu, uint64_t vector)
{
	const struct translated *entered = cpu->entered;
	const uint32_t opcode = entered ? entered->code[cpu->started - 1] : 0;

	if (vector & 0x180)
		return vector & 0x80 ? EXCEPTION_IRQ : FIQ;
	if ((opcode & 0xffe0001c) == 0xd4000000) /* SVC, HVC, SMC */
		return EXCEPTION_CALL;
	if (!entered || cpu->resume != entered->block->start + 4 * (cpu->started - 1))
		return CODE_FAULT;
	/* Loads, stores and cache maintenance. */
	return (opcode & 0x0a000000) == 0x08000000 || (opcode & 0xfff8f000) == 0xd5087000
		       ? DATA_FAULT
		       : TRAP;
}

/* QEMU calls these two around each exception and each ERET. */
static void before_level_change(void *qemu, void *data)
{
	struct cpu *cpu = data;

	(void)qemu;
	settle();
	cpu->resume = read_register(cpu, PC);
}

static void after_level_change(void *qemu, void *data)
{
	struct cpu *cpu = data;
	const struct translated *entered = cpu->entered;
	const uint64_t pc = read_register(cpu, PC);

	(void)qemu;
	if (entered && cpu->started == entered->size && is_eret(entered->code[entered->size - 1])) {
		leave_block(cpu, pc);
	} else {
		const unsigned type = exception_type(cpu, pc);

		leave_block(cpu, cpu->resume);
		EACH_UNIT(cpu)
		unit_takes_exception(unit, type, cpu->resume);
	}
	cpu->state.level = read_register(cpu, PSTATE) >> 2 & 3;
	cpu->next = pc;
	EACH_UNIT(cpu)
	unit_changes_level(unit, pc);
}

static FILE *create(const char *name, const char *suffix)
{
	char path[4096];
	FILE *file;

	snprintf(path, sizeof path, "%s/%s%s", directory, name, suffix);
	file = fopen(path, "w");
	if (!file)
		die("cannot create the output");
	return file;
}

/* The other CPUs are in blocks that began before the window. Their units start at the next. */
static void open_window(void)
{
	for (struct cpu *cpu = cpus; cpu < cpus + MAX_CPUS; cpu++)
		if (cpu->entered)
			leave_block(cpu, read_register(cpu, PC));
	tracing = true;
}

/* As if each unit were stopped by an interrupt, so that the trace holds its last instructions. */
static void close_window(void)
{
	FILE *counts = create("counts", "");

	for (struct cpu *cpu = cpus; cpu < cpus + MAX_CPUS && cpu->qemu; cpu++) {
		if (cpu->entered)
			leave_block(cpu, read_register(cpu, PC));
		EACH_UNIT(cpu)
		{
			unit_takes_exception(unit, EXCEPTION_IRQ, cpu->next);
			unit_close_slice(unit);
		}
	}
	tracing = false;
	tally_print(&ranges, 'R', counts);
	tally_print(&branches, 'B', counts);
	tally_print(&threads, 'T', counts);
	if (fflush(NULL))
		die("cannot write the output");
}

static void meet_cpu(struct cpu *cpu, unsigned index)
{
	cpu->qemu = qemu_get_cpu((int)index);
	cpu->state = (struct cpu_state){index, .tid_in_vmid = tid_in_vmid, .now_ns = &now_ns};
	for (int i = 0; i < VIEWS; i++) {
		cpu->units[i].view = &views[i];
		cpu->units[i].cpu = &cpu->state;
	}
	arm_register_pre_el_change_hook(cpu->qemu, before_level_change, cpu);
	arm_register_el_change_hook(cpu->qemu, after_level_change, cpu);
}

static void enter_block(unsigned index, void *data)
{
	const struct translated *entered = data;
	struct cpu *cpu = &cpus[index];

	if (!cpu->qemu)
		meet_cpu(cpu, index);
	settle();
	leave_block(cpu, entered->block->start);
	if (entered->code[0] == WINDOW_OPENS && !tracing)
		open_window();
	else if (entered->code[0] == WINDOW_CLOSES && tracing)
		close_window();
	EACH_UNIT(cpu)
	unit_arrives(unit, entered->block->start);
	cpu->entered = entered;
	cpu->started = 0;
	running = cpu;
}

static void translate_block(uint64_t id, void *tb)
{
	const size_t size = qemu_plugin_tb_n_insns(tb);
	const char *host = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(tb, 0));
	struct translated *translated = allocate(1, sizeof *translated + 4 * size);
	struct block *block = translated->block = allocate(1, sizeof *block);

	(void)id;
	for (size_t i = 0; i < size; i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);

		memcpy(&translated->code[i], qemu_plugin_insn_data(insn), 4);
		qemu_plugin_register_vcpu_insn_exec_inline(insn, 0, &started, 1);
	}
	translated->size = (unsigned)size;
	block->start = block->place = qemu_plugin_tb_vaddr(tb);
	block->last = block->start + 4 * (size - 1);
	if (host && !(block->start >> 63))
		block->place =
			crc32(0, host - block->start % PAGE, PAGE) * PAGE + block->start % PAGE;
	block_classify(block, translated->code[size - 1]);
	qemu_plugin_register_vcpu_tb_exec_cb(tb, enter_block, 0, translated);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	(void)info;
	for (int i = 0; i < argc; i++) {
		sscanf(argv[i], "shift=%" SCNu64, &icount_shift);
		sscanf(argv[i], "vmid=%" SCNu64, &tid_in_vmid);
		if (strncmp(argv[i], "out=", 4) == 0)
			directory = strdup(argv[i] + 4);
	}
	for (int i = 0; i < VIEWS; i++)
		views[i].file = create(views[i].name, ".slices");
	stacks = create("stacks", "");
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
	return 0;
}
