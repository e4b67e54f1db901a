/* The share that a search matches is that of the stacks with a matching frame, so it needs the
 * whole tree. Undrawn frames are listed as text for the script, the heaviest first if there are too
 * many. For the rest each name has a sum, which is exact for one name and a bound for several. */
#include "aggregate/format/flamegraph_search.h"

#include "aggregate/format/flamegraph_page.h"

#include <inttypes.h>

enum { LISTED_FRAMES_LIMIT = 100000 };

struct searched_name {
	uint32_t key; /* the function */
	uint64_t unlisted;
};

/* Frames that weigh this or less are not listed. */
static uint64_t find_cutoff(const struct view *view, uint64_t undrawn)
{
	for (uint64_t cutoff = 0; cutoff < undrawn; cutoff += cutoff / 2 + 1) {
		size_t listed = 0;

		for (uint32_t i = 0; i < tree_size(&view->tree); i++)
			listed += view->totals[i] > cutoff && view->totals[i] <= undrawn;
		if (listed <= LISTED_FRAMES_LIMIT)
			return cutoff;
	}
	return undrawn;
}

/* A line is the name's number, the start less that of the line before, and the weight. */
static void print_frames(const struct view *view, uint64_t undrawn, struct table *names)
{
	uint64_t *next = must_calloc(tree_size(&view->tree), sizeof *next);
	uint64_t cutoff = find_cutoff(view, undrawn), next_root = 0, previous = 0;
	bool *outermost = view_outermost(view);

	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		uint32_t parent = tree_at(&view->tree, i)->key.parent;
		uint64_t *start = parent == NO_ID ? &next_root : &next[parent];
		uint32_t function = view_function_of_node(view, i);
		uint64_t weight = view->totals[i];
		struct searched_name *name;

		next[i] = *start;
		*start = add_saturating(*start, weight);
		if (weight > undrawn || !weight || !outermost[i])
			continue;
		name = table_add(names, &function, NULL);
		if (weight <= cutoff) {
			name->unlisted = add_saturating(name->unlisted, weight);
			continue;
		}
		fprintf(view->job->file, "%zu %" PRIu64 " %" PRIu64 "\n", table_index(names, name),
			next[i] - previous, weight);
		previous = next[i];
	}
	free(outermost);
	free(next);
}

void flamegraph_print_undrawn(const struct view *view, uint64_t undrawn)
{
	struct table names = TABLE_OF(struct searched_name);
	FILE *file = view->job->file;

	fputs("<metadata id=\"undrawn\">", file);
	print_frames(view, undrawn, &names);
	fputs("</metadata>\n<metadata id=\"undrawn-names\">", file);
	TABLE_EACH (const struct searched_name, name, &names) {
		fprintf(file, "%" PRIu64 " ", name->unlisted);
		xml_print(file, view_function(view, name->key)->key.name);
		putc('\n', file);
	}
	fputs("</metadata>\n", file);
	table_free(&names);
}
