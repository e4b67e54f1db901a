#include "decode/callstack/calls.h"

static void write_if_known(struct writer *writer, const char *key, int32_t value)
{
	if (value >= 0)
		write_number(writer, key, (uint64_t)value);
}

static void write_call(const struct stack_output *output, const char *event,
		       const struct call_node *node, const struct thread_position *moment)
{
	const struct function *function = node->key.function;
	struct writer *writer = output->writer;

	if (!function)
		return;
	uint32_t image = output->image_id(output->self, function->image);

	writer_begin(writer, "call");
	write_text(writer, "event", event);
	write_number(writer, "image", image);
	write_address(writer, "offset", function->bounds.start);
	write_number(writer, "depth", node->depth - 1);
	write_if_known(writer, "pid", moment->pid);
	write_if_known(writer, "tid", moment->tid);
	write_if_known(writer, "cpu", moment->cpu);
	write_number(writer, "unit", moment->unit);
	write_number(writer, "chunk", moment->chunk);
	write_if_known(writer, "session", moment->session);
	write_number(writer, "insns", moment->insns);
	if (moment->time)
		write_time(writer, "time", moment->time);
	writer_end(writer);
}

/* A parent is always added before its child, so of two different nodes the later one is no
 * ancestor of the other. */
static bool is_later(uint32_t node, uint32_t other)
{
	return other == NO_ID || (node != NO_ID && node > other);
}

void calls_write(const struct stack_output *output, const struct call_tree *tree, uint32_t from,
		 uint32_t to, const struct thread_position *moment)
{
	uint32_t entered[STACK_DEPTH_LIMIT + 3]; /* with two unknown frames and the leaf */
	size_t count = 0;

	while (from != to) {
		if (is_later(from, to)) {
			write_call(output, "exit", call_tree_node(tree, from), moment);
			from = call_tree_node(tree, from)->key.parent;
		} else {
			entered[count++] = to;
			to = call_tree_node(tree, to)->key.parent;
		}
	}
	while (count)
		write_call(output, "enter", call_tree_node(tree, entered[--count]), moment);
}
