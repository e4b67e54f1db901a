/* Nearly all branches are calls, the returns that match them, and tail calls. follow_plainly()
 * takes those in a tight loop, and leaves the shadow just as shadow_branch() would. Any other goes
 * to that. */
#include "decode/callstack/branch_runs.h"

#include "decode/callstack/frames.h"
#include "decode/callstack/threads.h"

enum { A64_INSTRUCTION_SIZE = 4 };

enum plain_kind { NOT_PLAIN, PLAIN_CALL, PLAIN_RETURN, PLAIN_TAIL_CALL };

struct known_branch {
	struct logged_branch key;
	const struct function *from_function, *to_function;
	/* The node that a plain call or tail call led to last time, and the one that it left. */
	uint32_t to_node, from_node;
	uint32_t tree; /* the number of the tree that these are in, from 1 */
	uint8_t plain_kind;
	bool to_entry;
};

static enum plain_kind plain_kind_of(const struct known_branch *branch)
{
	const struct function *from = branch->from_function;

	if (branch_links(branch->key.kind))
		return branch->key.to == branch->key.from + 8 && !branch->to_entry ? NOT_PLAIN
										   : PLAIN_CALL;
	if (!branch->to_function->bounds.size || branch->key.kind == BRANCH_EXCEPTION_RETURN)
		return NOT_PLAIN;
	if (branch->key.kind == BRANCH_RETURN)
		return PLAIN_RETURN;
	if (function_holds(from, branch->to_function->image, branch->key.to) ||
	    from == branch->to_function)
		return NOT_PLAIN;
	return branch->to_entry || !branch_is_indirect(branch->key.kind) ? PLAIN_TAIL_CALL
									 : NOT_PLAIN;
}

struct table known_branches_new(void)
{
	return TABLE_OF(struct known_branch);
}

static void define(struct branch_reader *reader, struct functions *functions,
		   const struct logged_branch *logged)
{
	bool added;
	struct known_branch *branch = table_add(reader->known, logged, &added);

	VEC_PUSH(&reader->indices, (uint32_t)table_index(reader->known, branch));
	if (!added)
		return;
	branch->from_function = functions_at(functions, logged->from_image, logged->from);
	branch->to_function = functions_at(functions, logged->to_image, logged->to);
	branch->to_entry = logged->to <= branch->to_function->bounds.start;
	branch->plain_kind = (uint8_t)plain_kind_of(branch);
}

static struct known_branch *branch_of(const struct branch_reader *reader, uint64_t word)
{
	return (struct known_branch *)reader->known->entries +
	       reader->indices.items[log_tag(word) - LOG_FIRST_BRANCH];
}

/* Returns the shadow, which has now run the run's first `insns` instructions. */
static struct shadow *run_to(struct branch_reader *reader, struct stack_stream *trace,
			     uint64_t insns)
{
	struct shadow *shadow = stack_stream_arrive(trace, &reader->at);

	shadow->insns += insns - reader->insns;
	reader->insns = insns;
	return shadow;
}

static void end_run(struct branch_reader *reader, struct stack_stream *trace,
		    const struct run_end *end)
{
	struct shadow *shadow;

	if (end->insns == reader->insns)
		return;
	shadow = run_to(reader, trace, end->insns);
	shadow->last = end->next;
	shadow->branch = BRANCH_UNKNOWN;
	shadow->next = end->next.addr;
	shadow->next_offset = end->next.offset;
}

void branch_reader_take(struct branch_reader *reader, struct stack_stream *trace, enum log_tag tag,
			const uint64_t *words)
{
	struct logged_branch logged;
	struct run_end end;

	if (tag == LOG_DEFINE) {
		memcpy(&logged, words, sizeof logged);
		define(reader, &trace->stacks->shared.functions, &logged);
	} else if (tag == LOG_RUN) {
		memcpy(&reader->at, words, sizeof reader->at);
		reader->bias = reader->at.addr - reader->at.offset;
		reader->insns = 0;
	} else if (tag == LOG_RUN_END) {
		memcpy(&end, words, sizeof end);
		end_run(reader, trace, &end);
	} else {
		reader->bias = *words;
	}
}

/* Moves the reader past the branch, and makes that the shadow's last instruction. */
static void pass_branch(struct branch_reader *reader, struct shadow *shadow,
			const struct known_branch *branch, uint64_t bias)
{
	shadow->last =
		(struct place){.image = branch->from_function->image, .offset = branch->key.from};
	shadow->branch = branch->key.kind;
	reader->at =
		(struct place){branch->key.to + bias, branch->to_function->image, branch->key.to};
}

static void follow_any(struct branch_reader *reader, struct stack_stream *trace, uint64_t word)
{
	const struct known_branch *branch = branch_of(reader, word);
	struct shadow *shadow = run_to(reader, trace, log_value(word));

	shadow->next_offset = branch->key.from + A64_INSTRUCTION_SIZE;
	shadow->next = shadow->next_offset + reader->at.addr - reader->at.offset;
	pass_branch(reader, shadow, branch, reader->bias);
	stack_stream_branch(trace, &reader->at);
}

/* What follow_plainly() keeps in registers. */
struct plain_run {
	struct stacks *stacks;
	struct shadow_frame *top, *highest;
	uint64_t from_bias, to_bias;
	uint64_t counted; /* 1, or 0 while the thread is not selected */
	bool takes_tail_calls;
};

static inline uint32_t node_after(struct stacks *stacks, struct known_branch *branch, uint32_t node)
{
	struct call_tree *tree = &stacks->shared.tree;
	struct call_node_key key = {branch->to_function, branch->key.from, node, LINK_CALL};

	if (branch->from_node == node && branch->tree == stacks->tree_number)
		return branch->to_node;
	if (branch->plain_kind == PLAIN_TAIL_CALL) {
		key = call_tree_node(tree, node)->key;
		key.function = branch->to_function;
	}
	branch->tree = stacks->tree_number;
	branch->from_node = node;
	return branch->to_node = call_tree_add(tree, key);
}

/* False, with nothing changed, if the branch is not plain this time. */
static inline bool take_plainly(struct plain_run *run, struct known_branch *branch)
{
	struct shadow_frame *top = run->top;
	uint32_t node = top->node;

	if (branch->plain_kind == PLAIN_RETURN) {
		if (top->kind != FRAME_CALL ||
		    top->return_address != branch->key.to + run->to_bias ||
		    top[-1].function != branch->to_function)
			return false;
		run->top--;
		return true;
	}
	if (branch->plain_kind == PLAIN_CALL && top != run->highest) {
		uint64_t after = branch->key.from + A64_INSTRUCTION_SIZE + run->from_bias;

		top->calls |= frames_call_bit(after);
		top = ++run->top;
		*top = (struct shadow_frame){
			.return_address = after, .site = branch->key.from, .kind = FRAME_CALL};
	} else if (branch->plain_kind != PLAIN_TAIL_CALL || !run->takes_tail_calls ||
		   top->function != branch->from_function) {
		return false;
	}
	top->function = branch->to_function;
	top->finished = false;
	top->node = node_after(run->stacks, branch, node);
	call_tree_node(&run->stacks->shared.tree, top->node)->counts.calls +=
		run->counted & (branch->to_entry | (branch->plain_kind == PLAIN_CALL));
	return true;
}

static const uint64_t *follow_plainly(struct branch_reader *reader, struct stack_stream *trace,
				      const uint64_t *at, const uint64_t *end)
{
	struct shadow *shadow = &trace->thread->shadow;
	struct plain_run run = {
		.stacks = trace->stacks,
		.top = frames_top(shadow),
		.highest = shadow->frames.items +
			   min_u64(shadow->frames.capacity, STACK_FRAME_LIMIT) - 1,
		.from_bias = reader->at.addr - reader->at.offset,
		.to_bias = reader->bias,
		.counted = !shadow->unselected,
		.takes_tail_calls = !trace->stacks->shared.keep_tail_callers,
	};
	const struct known_branch *last = NULL;
	uint64_t insns_before = shadow->insns - reader->insns;
	uint64_t insns = reader->insns;
	uint8_t level = shadow->level;

	shadow_settle(shadow);
	for (; at < end && log_tag(*at) >= LOG_BIAS; at++) {
		uint32_t node = run.top->node;
		struct known_branch *branch;

		if (log_tag(*at) == LOG_BIAS) {
			run.to_bias = *++at;
			continue;
		}
		branch = branch_of(reader, *at);
		if (!take_plainly(&run, branch))
			break;
		call_tree_node(&run.stacks->shared.tree, node)->counts.insns +=
			run.counted * (log_value(*at) - insns);
		insns = log_value(*at);
		if (branch->plain_kind == PLAIN_CALL)
			run.top->level = level;
		if (branch->plain_kind != PLAIN_RETURN)
			shadow->entered_at = insns_before + insns;
		run.from_bias = run.to_bias;
		last = branch;
		/* The tree must be written at the same branch, whichever way that is taken. */
		if (UNLIKELY(run.stacks->shared.tree.nodes.count >= run.stacks->write_at))
			end = at + 1;
	}
	reader->bias = run.to_bias;
	if (!last)
		return at;
	reader->insns = insns;
	shadow->insns = shadow->settled_insns = insns_before + insns;
	shadow->frames.count = (size_t)(run.top - shadow->frames.items) + 1;
	pass_branch(reader, shadow, last, run.from_bias);
	shadow->next = reader->at.addr;
	shadow->next_offset = reader->at.offset;
	frames_run(shadow);
	stacks_limit_tree(trace->stacks);
	return at;
}

const uint64_t *branch_reader_follow(struct branch_reader *reader, struct stack_stream *trace,
				     const uint64_t *at, const uint64_t *end)
{
	const struct shadow *shadow = stack_stream_arrive(trace, &reader->at);
	bool lists_calls = trace->stacks->shared.moved && !shadow->unselected;

	if (!lists_calls && !shadow->ambiguity.backpatch.segments.count)
		at = follow_plainly(reader, trace, at, end);
	if (at == end || log_tag(*at) < LOG_FIRST_BRANCH)
		return at;
	follow_any(reader, trace, *at);
	return at + 1;
}

void branch_reader_free(struct branch_reader *reader)
{
	VEC_FREE(&reader->indices);
}
