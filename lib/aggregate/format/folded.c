/* Folded stacks: "main;work;hot 1900". */
#include "aggregate/format/formats.h"
#include "aggregate/format/print.h"
#include "aggregate/format/view.h"

/* The format has no quoting, so a semicolon in a name becomes a colon. */
static void append_name(struct buffer *stack, const char *name)
{
	size_t start = stack->size;

	buffer_append_text(stack, name);
	for (uint8_t *at = stack->bytes + start;
	     (at = memchr(at, ';', (size_t)(stack->bytes + stack->size - at)));)
		*at = ':';
}

static void print_stacks(const struct view *view, struct writer *out)
{
	size_t *ends = must_calloc(tree_size(&view->tree), sizeof *ends);
	struct buffer stack = {0};

	buffer_reserve(&stack, 1);
	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		const struct node *node = tree_at(&view->tree, i);

		stack.size = node->key.parent == NO_ID ? 0 : ends[node->key.parent];
		if (node->key.parent != NO_ID)
			buffer_append(&stack, ";", 1);
		append_name(&stack, view_function(view, view_function_of_node(view, i))->key.name);
		ends[i] = stack.size;
		if (node->count) {
			writer_raw(out, (const char *)stack.bytes, stack.size);
			print_decimal(out, " ", node->count);
			print_newline(out);
		}
	}
	buffer_free(&stack);
	free(ends);
}

static int draw_folded(struct view *view, struct error *error)
{
	view_merge_by_name(view);
	print_stacks(view, view->job->out);
	(void)error;
	return 0;
}

const struct format folded_format = {
	.name = "folded",
	.repeats = REPEATS_JOINED,
	.extension = "folded",
	.summary = "one call stack a line, with its weight",
	.keeps = KEEP_STACKS | KEEP_SAMPLES | KEEP_PLACES | KEEP_CODE,
	.needs = {.decode = "--stacks"},
	.write = view_draw,
	.draw = draw_folded,
};
