#include "resolve/unwind/rules.h"

#include <dwarf.h>

enum { EXPRESSION_DEPTH_LIMIT = 16 };

struct expression {
	const struct stack_copy *stack;
	const struct user_regs *regs;
	uint64_t cfa;
	uint64_t slot; /* where the last register was restored from, or 0 */
	uint64_t values[EXPRESSION_DEPTH_LIMIT];
	size_t depth;
	bool is_value; /* and not the address of one */
	bool failed;
};

bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	uint64_t at = address - stack->start;

	if (at >= stack->size || stack->size - at < sizeof *word)
		return false;
	*word = load_u64(stack->bytes + at);
	return true;
}

static void push(struct expression *expression, uint64_t value)
{
	if (expression->depth == EXPRESSION_DEPTH_LIMIT)
		expression->failed = true;
	else
		expression->values[expression->depth++] = value;
}

static uint64_t pop(struct expression *expression)
{
	expression->failed |= !expression->depth;
	return expression->depth ? expression->values[--expression->depth] : 0;
}

static uint64_t register_value(struct expression *expression, uint64_t number)
{
	bool known = user_regs_has(expression->regs, number);

	expression->failed |= !known;
	return known ? expression->regs->values[number] : 0;
}

static uint64_t dereference(struct expression *expression, uint64_t address)
{
	uint64_t word = 0;

	expression->failed |= !stack_copy_read(expression->stack, address, &word);
	return word;
}

static uint64_t binary_operation(struct expression *expression, uint8_t operation)
{
	uint64_t right = pop(expression);
	uint64_t left = pop(expression);

	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		expression->failed = true;
		return 0;
	}
}

/* The operations that compilers, linkers and C libraries put in unwind tables. */
static void execute(struct expression *expression, const Dwarf_Op *op)
{
	uint8_t atom = op->atom;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		push(expression, atom - DW_OP_lit0);
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		push(expression, op->number);
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		push(expression, register_value(expression, atom - DW_OP_breg0) + op->number);
	else if (atom == DW_OP_bregx || atom == DW_OP_regx)
		push(expression, register_value(expression, op->number) +
					 (atom == DW_OP_bregx ? op->number2 : 0));
	else if (atom == DW_OP_call_frame_cfa)
		push(expression, expression->cfa);
	else if (atom == DW_OP_plus_uconst)
		push(expression, pop(expression) + op->number);
	else if (atom == DW_OP_deref)
		push(expression, dereference(expression, pop(expression)));
	else if (atom == DW_OP_drop)
		pop(expression);
	else if (atom != DW_OP_stack_value && atom != DW_OP_nop)
		push(expression, binary_operation(expression, atom));
	expression->is_value |= atom == DW_OP_stack_value || atom == DW_OP_regx;
}

static uint64_t evaluate(struct expression *expression, const Dwarf_Op *ops, size_t count)
{
	expression->depth = 0;
	expression->is_value = expression->failed = false;
	for (size_t i = 0; i < count && !expression->failed; i++)
		execute(expression, &ops[i]);
	return pop(expression);
}

enum register_rule { RULE_UNDEFINED, RULE_SAME_VALUE, RULE_RESTORED, RULE_FAILED };

static enum register_rule restore(Dwarf_Frame *rules, struct expression *expression, int number,
				  uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(rules, number, room, &ops, &count))
		return RULE_FAILED;
	if (!count)
		return ops ? RULE_UNDEFINED : RULE_SAME_VALUE;
	*value = evaluate(expression, ops, count);
	expression->slot = expression->is_value ? 0 : *value;
	if (!expression->is_value)
		*value = dereference(expression, *value);
	return expression->failed ? RULE_FAILED : RULE_RESTORED;
}

/* A register without a rule is taken to be unchanged, since libdw's defaults omit some that are.
 * In an epilogue one may have been popped already, and so lie below the copy: it too is current. */
static void restore_all(Dwarf_Frame *rules, struct expression *expression, struct user_regs *caller)
{
	for (int number = 0; number < USER_REG_LIMIT && caller->arch->regs[number].name; number++) {
		uint64_t value;

		if (restore(rules, expression, number, &value) == RULE_RESTORED)
			user_regs_set(caller, (unsigned)number, value);
	}
}

enum unwind_step rules_apply(Dwarf_Frame *rules, const struct stack_copy *stack,
			     const struct user_regs *frame, struct user_regs *caller)
{
	struct expression expression = {.stack = stack, .regs = frame};
	bool is_signal, above_cfa;
	int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
	enum register_rule rule;
	uint64_t pc = 0;
	Dwarf_Op *ops;
	size_t count;

	if (link < 0 || dwarf_frame_cfa(rules, &ops, &count))
		return UNWIND_FAILED;
	expression.cfa = evaluate(&expression, ops, count);
	if (expression.failed)
		return UNWIND_FAILED;
	rule = restore(rules, &expression, link, &pc);
	if (rule == RULE_UNDEFINED)
		return UNWIND_OUTERMOST;
	if (rule == RULE_SAME_VALUE && user_regs_has(frame, (uint64_t)link))
		pc = frame->values[link];
	else if (rule != RULE_RESTORED)
		return UNWIND_FAILED;
	*caller = *frame;
	user_regs_set(caller, frame->arch->sp, expression.cfa);
	/* glibc's _dl_runtime_resolve for AArch64 leaves out the two words that the PLT pushed. */
	above_cfa = !is_signal && expression.slot == expression.cfa + sizeof pc;
	restore_all(rules, &expression, caller);
	caller->values[frame->arch->sp] += above_cfa ? 2 * sizeof pc : 0;
	user_regs_set(caller, frame->arch->pc, pc);
	return is_signal ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}

bool rules_keep_link_register(Dwarf_Frame *rules)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return dwarf_frame_register(rules, USER_REG_A64_LR, room, &ops, &count) == 0 && !count &&
	       !ops;
}
