/* The weighted call tree that the formats for people draw, whether from trace or from samples. */
#ifndef AGGREGATE_FORMAT_VIEW_H
#define AGGREGATE_FORMAT_VIEW_H

#include "aggregate/format/namer.h"
#include "record/source_lines.h"

/* Frames of one name in one binary. */
struct view_function {
	struct {
		const struct profile_image *image;
		const char *name;
	} key;
	const struct frame *frame; /* the first of them */
};

struct view {
	const struct format_job *job;
	struct namer namer;
	const char *measure, *unit; /* "instructions" and "count", or an event's */
	struct tree tree;	    /* depth first; a node's count is its own weight */
	uint64_t *totals;	    /* by node: with its callees; skip the nodes where it is 0 */
	uint64_t total;
	uint64_t *instructions; /* by node, its own; NULL unless the weight is cycles or time */
	uint64_t samples;
	/* The profile's, with all that is known of them, and then one for untraced code. */
	struct frame *frames;
	uint32_t frame_count;
	uint32_t *function_of;	/* by frame */
	struct table functions; /* struct view_function */
	bool owns_tree;
};

/* Close it after a failure too. With `merges_unbounded`, the code of a binary that has neither
 * symbols nor bounds is one function. The caller does the weight_check(). */
int view_open(struct view *view, const struct format_job *job, bool merges_unbounded,
	      struct error *error);
void view_close(struct view *view);

bool view_shows_sample(const struct view *view, const struct profile_sample *sample);
uint64_t view_sample_weight(const struct view *view, const struct profile_sample *sample);

/* Appends "1,234 instructions", or "9,000 nanoseconds of cpu-clock". */
void view_append_weight(const struct view *view, uint64_t weight, struct buffer *text);
/* Appends a line with the number of samples and their weight; nothing for trace. */
void view_append_samples(const struct view *view, struct buffer *text);

/* By node: the instructions with those of its callees, for the caller to free; or NULL. */
uint64_t *view_instruction_totals(const struct view *view);

/* Makes the job's view and, unless it is empty, hands it to the format's `draw`. */
int view_draw(const struct format_job *job, struct error *error);

static inline const struct view_function *view_function(const struct view *view, uint32_t index)
{
	return (const struct view_function *)view->functions.entries + index;
}

static inline uint32_t view_function_of_node(const struct view *view, uint32_t node)
{
	return view->function_of[tree_at(&view->tree, node)->key.frame];
}

/* By node: its function is not also one of its callers, so its total counts as the function's.
 * For the caller to free. */
bool *view_outermost(const struct view *view);

/* The source line of an offset in the real function that holds it; zeros if unknown. */
struct lines_frame view_source(const struct profile_image *image, uint64_t offset);

/* Merges the calls that have the same name, and puts callees in the order of their names.
 * Each node's frame then stands for all of that name. */
void view_merge_by_name(struct view *view);

#endif
