/* Each step finds the caller's registers from the callee's: by the unwind tables where there are
 * any, and else by what the ABI fixes, for a signal's trampoline, a PLT entry or a frame record. */
#include "resolve/unwind/unwind.h"

#include "arm/a64.h"
#include "base/number.h"
#include "image/binary.h"
#include "resolve/unwind/rules.h"

#include <inttypes.h>

/* Pointer authentication signs a return address in the bits above these. */
#define A64_USER_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
/* mov x8, #139 (rt_sigreturn); svc #0 */
#define A64_SIGRETURN_CODE UINT64_C(0xd4000001d2801168)
#define A64_PUSH_FRAME 0xa9bf7bfdU /* stp x29, x30, [sp, #-16]! */
#define A64_LINK_FRAME 0x910003fdU /* mov x29, sp */
#define A64_HINT 0xd503201fU	   /* NOP, BTI and pointer authentication */
#define A64_HINT_MASK 0xfffff01fU

enum { HINTS_SKIPPED = 8 }; /* bytes */

/* In Linux's rt_sigframe: x0 to x30, then SP and PC. */
enum { A64_SIGNAL_REGS_OFFSET = 312 };
enum { A64_PLT_HEADER_SIZE = 32, FRAME_RECORD_SIZE = 16, ENTRY_CODE_SIZE = 96 };

struct unwind_frame {
	struct user_regs regs;
	bool is_caller;
	struct map_location where; /* of the PC; no image if it is unmapped */
};

struct unwinder unwinder_new(struct maps *maps)
{
	return (struct unwinder){.maps = maps, .cfi = cfi_cache_new()};
}

void unwinder_free(struct unwinder *unwinder)
{
	cfi_cache_free(&unwinder->cfi);
	buffer_free(&unwinder->copy);
}

static bool is_a64(const struct user_regs *regs)
{
	return regs->arch->elf_machine == EM_AARCH64;
}

/* The file of the frame's code, if it is for the sample's machine. */
static const struct binary *binary_of(const struct unwind_frame *frame)
{
	const struct binary *binary = frame->where.image ? image_binary(frame->where.image) : NULL;

	return binary && binary->machine == frame->regs.arch->elf_machine ? binary : NULL;
}

static Dwarf_Frame *rules_of(struct unwinder *unwinder, const struct unwind_frame *frame)
{
	return binary_of(frame) ? cfi_rules_at(&unwinder->cfi, frame->where.image,
					       frame->where.offset - frame->is_caller)
				: NULL;
}

static bool has_a64_sigreturn_at(const struct binary *binary, uint64_t offset)
{
	return offset < binary->size && binary->size - offset >= 8 &&
	       load_u64(binary->bytes + offset) == A64_SIGRETURN_CODE;
}

/* A sample may fall on either of its instructions. */
static bool is_a64_sigreturn(const struct unwind_frame *frame)
{
	const struct binary *binary = is_a64(&frame->regs) ? binary_of(frame) : NULL;

	return binary &&
	       (has_a64_sigreturn_at(binary, frame->where.offset) ||
		(!frame->is_caller && has_a64_sigreturn_at(binary, frame->where.offset - 4)));
}

static enum unwind_step leave_a64_signal(const struct stack_copy *stack,
					 const struct user_regs *regs, struct user_regs *caller)
{
	uint64_t saved = regs->values[regs->arch->sp] + A64_SIGNAL_REGS_OFFSET, value;

	if (!user_regs_has(regs, regs->arch->sp))
		return UNWIND_FAILED;
	for (unsigned number = 0; number < USER_REG_LIMIT; number++) {
		if (!stack_copy_read(stack, saved + sizeof value * number, &value))
			return UNWIND_FAILED;
		user_regs_set(caller, number, value);
	}
	return UNWIND_INTERRUPTED;
}

/* Linkers write no unwind tables for AArch64's PLT. Only its header uses the stack. */
static bool is_in_a64_plt(const struct unwind_frame *frame, uint64_t *pushed)
{
	static const char *const names[] = {".plt", ".iplt"};
	const struct binary *binary = binary_of(frame);
	GElf_Shdr header;

	for (size_t i = 0; binary && is_a64(&frame->regs) && i < COUNT_OF(names); i++) {
		uint64_t inside;

		if (!binary_section(binary->elf, names[i], &header) ||
		    (inside = frame->where.offset - header.sh_offset) >= header.sh_size)
			continue;
		*pushed = inside && inside < A64_PLT_HEADER_SIZE && i == 0 &&
					  binary_section(binary->elf, ".dynamic", &header)
				  ? FRAME_RECORD_SIZE
				  : 0;
		return true;
	}
	return false;
}

/* Whether a function without unwind tables, such as _init, has yet to link its frame record or has
 * just unlinked it. The frame pointer is then still its caller's. */
static bool is_outside_a64_frame(const struct unwind_frame *frame, uint64_t *pushed)
{
	const struct binary *binary = is_a64(&frame->regs) ? binary_of(frame) : NULL;
	uint64_t at = frame->where.offset;
	uint32_t opcode;

	do {
		if (!binary || at < 4 || at > binary->size - 4)
			return false;
		opcode = load_u32(binary->bytes + at);
		at += 4;
	} while ((opcode & A64_HINT_MASK) == A64_HINT && at - frame->where.offset <= HINTS_SKIPPED);
	*pushed = 0;
	if (opcode == A64_LINK_FRAME && load_u32(binary->bytes + at - 8) == A64_PUSH_FRAME)
		*pushed = FRAME_RECORD_SIZE;
	return *pushed || opcode == A64_PUSH_FRAME ||
	       a64_classify(opcode, false).branch == BRANCH_RETURN;
}

/* Only on x86-64 does the place of a frame record tell where the caller's frame begins. */
static enum unwind_step follow_frame_record(const struct stack_copy *stack,
					    const struct user_regs *regs, struct user_regs *caller)
{
	const struct user_arch *arch = regs->arch;
	uint64_t record = regs->values[arch->frame_pointer], next, pc;

	if (!user_regs_has(regs, arch->frame_pointer) || record < regs->values[arch->sp] ||
	    !stack_copy_read(stack, record, &next) || !stack_copy_read(stack, record + 8, &pc))
		return UNWIND_FAILED;
	caller->known = 0;
	user_regs_set(caller, arch->frame_pointer, next);
	user_regs_set(caller, arch->pc, pc);
	user_regs_set(caller, arch->sp, record + FRAME_RECORD_SIZE);
	if (is_a64(regs))
		caller->known &= ~(UINT64_C(1) << arch->sp);
	return UNWIND_CALLER;
}

/* The dynamic linker's first instructions have no unwind tables to say that they are the root. */
static bool is_at_entry_point(const struct unwind_frame *frame)
{
	const struct binary *binary = binary_of(frame);
	GElf_Ehdr header;
	uint64_t vaddr;

	return binary && gelf_getehdr(binary->elf, &header) && header.e_entry &&
	       image_vaddr(frame->where.image, frame->where.offset, &vaddr) &&
	       vaddr - header.e_entry < ENTRY_CODE_SIZE;
}

static enum unwind_step find_caller(struct unwinder *unwinder, const struct stack_copy *stack,
				    const struct unwind_frame *frame, struct user_regs *caller)
{
	const struct user_regs *regs = &frame->regs;
	Dwarf_Frame *rules;
	uint64_t pushed;

	*caller = *regs;
	if (is_a64_sigreturn(frame))
		return leave_a64_signal(stack, regs, caller);
	if ((rules = rules_of(unwinder, frame))) {
		enum unwind_step step = rules_apply(rules, stack, regs, caller);

		if (step != UNWIND_FAILED || user_regs_has(regs, regs->arch->sp))
			return step;
	} else if (is_at_entry_point(frame)) {
		return UNWIND_OUTERMOST;
	} else if (!frame->is_caller && user_regs_has(regs, USER_REG_A64_LR) &&
		   (is_in_a64_plt(frame, &pushed) || is_outside_a64_frame(frame, &pushed))) {
		caller->values[regs->arch->pc] = regs->values[USER_REG_A64_LR];
		caller->values[regs->arch->sp] += pushed;
		return UNWIND_CALLER;
	}
	return follow_frame_record(stack, regs, caller);
}

static bool locate(struct unwinder *unwinder, const struct sampled_stack *stack,
		   struct unwind_frame *frame)
{
	uint64_t *pc = &frame->regs.values[frame->regs.arch->pc];

	if (is_a64(&frame->regs))
		*pc &= A64_USER_ADDRESS_MASK;
	frame->where = (struct map_location){0};
	return maps_locate(unwinder->maps, stack->pid, stack->time, *pc, &frame->where);
}

/* A caller's frame lies above its callee's, except that a leaf may have none. */
static bool makes_progress(const struct unwind_frame *frame, const struct unwind_frame *caller)
{
	uint64_t sp = frame->regs.values[frame->regs.arch->sp];
	uint64_t callers_sp = caller->regs.values[frame->regs.arch->sp];

	return !caller->is_caller || callers_sp > sp || (callers_sp == sp && !frame->is_caller);
}

static void unwind_copy(struct unwinder *unwinder, struct unwind_frame frame,
			struct sampled_stack *stack)
{
	const struct user_arch *arch = frame.regs.arch;
	const struct stack_copy copy = {frame.regs.values[arch->sp], unwinder->copy.bytes,
					unwinder->copy.size};

	unwinder->unwound++;
	stack->addresses.count = stack->kernel_frames;
	VEC_PUSH(&stack->addresses, frame.regs.values[arch->pc]);
	locate(unwinder, stack, &frame);
	for (size_t depth = 1; depth < UNWIND_FRAME_LIMIT; depth++) {
		struct unwind_frame caller;
		enum unwind_step step = find_caller(unwinder, &copy, &frame, &caller.regs);

		caller.is_caller = step == UNWIND_CALLER;
		if (step == UNWIND_OUTERMOST ||
		    (step == UNWIND_CALLER && !caller.regs.values[arch->pc]))
			return;
		if (step == UNWIND_FAILED || !makes_progress(&frame, &caller) ||
		    !locate(unwinder, stack, &caller))
			break;
		VEC_PUSH(&stack->addresses, caller.regs.values[arch->pc]);
		frame = caller;
	}
	if (rules_of(unwinder, &frame))
		unwinder->cut_by_copy++;
	else
		unwinder->cut_by_tables++;
}

/* The kernel follows frame records, and so skips the caller of a function that has made none. */
static void restore_caller_of_leaf(struct unwinder *unwinder, struct unwind_frame leaf,
				   struct sampled_stack *stack)
{
	uint64_t link = leaf.regs.values[USER_REG_A64_LR] & A64_USER_ADDRESS_MASK, pushed;
	size_t next = stack->kernel_frames + 1;
	Dwarf_Frame *rules;

	if (!link || next > stack->addresses.count ||
	    (next < stack->addresses.count && stack->addresses.items[next] == link))
		return;
	user_regs_set(&leaf.regs, leaf.regs.arch->pc, stack->addresses.items[next - 1]);
	locate(unwinder, stack, &leaf);
	rules = rules_of(unwinder, &leaf);
	if (rules ? !rules_keep_link_register(rules) : !is_in_a64_plt(&leaf, &pushed))
		return;
	VEC_PUSH(&stack->addresses, 0);
	memmove(stack->addresses.items + next + 1, stack->addresses.items + next,
		(stack->addresses.count - next - 1) * sizeof link);
	stack->addresses.items[next] = link;
}

void unwind_sample(struct unwinder *unwinder, const struct record *sample,
		   const struct user_regs *regs, struct sampled_stack *stack)
{
	const struct unwind_frame frame = {.regs = *regs};

	unwinder->copy.size = 0;
	if (field_find(sample, "user_stack")) {
		field_bytes(sample, "user_stack", &unwinder->copy);
		if (user_regs_has(regs, regs->arch->pc) && user_regs_has(regs, regs->arch->sp))
			unwind_copy(unwinder, frame, stack);
		else
			record_reject(sample, "user_regs", "an object with the PC and SP");
	} else if (is_a64(regs) && user_regs_has(regs, USER_REG_A64_LR)) {
		restore_caller_of_leaf(unwinder, frame, stack);
	}
}

void unwinder_report(const struct unwinder *unwinder, struct stream *stream)
{
	uint64_t cut = unwinder->cut_by_copy + unwinder->cut_by_tables;

	if (!unwinder->unwound)
		return;
	stream_total(stream, "unwound_stacks", unwinder->unwound);
	stream_total(stream, "partial_stacks", cut);
	if (unwinder->cut_by_copy)
		remark("%" PRIu64 " of %" PRIu64
		       " stacks lack their outer callers, which lay beyond "
		       "the copy of the stack; record with --call-graph dwarf,65528",
		       unwinder->cut_by_copy, unwinder->unwound);
	if (unwinder->cut_by_tables)
		remark("%" PRIu64 " of %" PRIu64 " stacks end in code without unwind tables, or "
		       "whose binary was not found",
		       unwinder->cut_by_tables, unwinder->unwound);
}
