#include "decode/callstack/calls.h"

static void write_position(struct writer *writer, const struct thread_position *position)
{
	write_known(writer, "pid", position->pid);
	write_known(writer, "tid", position->tid);
	write_known(writer, "cpu", position->cpu);
	write_number(writer, "unit", position->unit);
	write_number(writer, "chunk", position->chunk);
	write_known(writer, "session", position->session);
	write_number(writer, "insns", position->insns);
	if (position->has_cycles)
		write_number(writer, "cycles", position->cycles);
	if (!position->time)
		return;
	write_time(writer, "time", position->time);
	write_text(writer, "interpolated", interpolation_name(position->interpolation));
}

static void write_call(const struct stack_output *output, const struct call_node *node, bool enters,
		       bool seen, const struct thread_position *position)
{
	const struct function *function = node->key.function;
	struct writer *writer = output->writer;

	if (!function)
		return;
	uint32_t image = output->image_id(output->self, function->image);

	writer_begin(writer, "call");
	write_text(writer, "event", enters ? "enter" : "exit");
	write_number(writer, "image", image);
	write_address(writer, "offset", function->bounds.start);
	write_number(writer, "depth", node->depth - 1);
	write_position(writer, position);
	if (enters && node->key.link != LINK_NONE)
		write_address(writer, "site", node->key.site);
	write_flag(writer, "tail", enters && node->key.link == LINK_TAIL_CALL);
	write_flag(writer, "unseen", !seen);
	writer_end(writer);
}

/* A parent is always added before its child, so of two different nodes the later one is no
 * ancestor of the other. */
static bool is_later(uint32_t node, uint32_t other)
{
	return other == NO_ID || (node != NO_ID && node > other);
}

void calls_write(const struct stack_output *output, const struct call_tree *tree,
		 struct stack_change change, const struct thread_position *position)
{
	uint32_t entered[STACK_DEPTH_LIMIT + 3]; /* with two unknown frames and the leaf */
	size_t count = 0;

	for (uint32_t from = change.from, to = change.to; from != to;) {
		if (is_later(from, to)) {
			write_call(output, call_tree_node(tree, from), false, change.saw_exits,
				   position);
			from = call_tree_node(tree, from)->key.parent;
		} else {
			entered[count++] = to;
			to = call_tree_node(tree, to)->key.parent;
		}
	}
	while (count--)
		write_call(output, call_tree_node(tree, entered[count]), true,
			   change.saw_entry && !count, position);
}
