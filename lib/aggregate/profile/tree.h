/* Call trees, and the interned frames that their nodes name. */
#ifndef AGGREGATE_PROFILE_TREE_H
#define AGGREGATE_PROFILE_TREE_H

#include "base/table.h"

struct profile_image;

enum frame_flags {
	FRAME_SAMPLED = 1 << 0,
	FRAME_KERNEL = 1 << 1,
	FRAME_UNKNOWN = 1 << 2, /* stands for callers that the trace does not show */
	FRAME_THREAD = 1 << 3,	/* no code: `symbol` is a thread's name */
	FRAME_OUTSIDE = 1 << 4, /* only in a view: cycles or time outside traced code */
};

/* A sampled frame holds all that its record said. One from trace has only an image and an offset,
 * and the image knows the rest. Frames compare as bytes. */
struct frame {
	struct profile_image *image; /* or NULL */
	uint64_t offset, vaddr;
	const char *symbol, *file; /* or NULL */
	uint32_t line, start_line; /* the second is that of the function's declaration */
	uint32_t flags;
	uint32_t inlining; /* 0 for a real function, 1 for one inlined into that, and so on */
};

struct frames {
	struct table table;
};

enum node_flags {
	NODE_INTERRUPT = 1 << 0, /* entered by an exception or a signal; `site` was interrupted */
	NODE_TAIL = 1 << 1,	 /* entered by a jump at `site` */
	NODE_HAS_SITE = 1 << 2,
};

struct node_key {
	uint64_t site;	 /* an offset in the parent's image */
	uint32_t parent; /* NO_ID for a root; below the node's own index */
	uint32_t frame : 29;
	uint32_t flags : 3;
};

struct node {
	struct node_key key;
	uint64_t calls, count;
};

struct tree {
	struct table table;
};

struct frames frames_empty(void);
uint32_t frames_intern(struct frames *frames, const struct frame *frame);
/* Sorts them, and returns the new index of each for the caller to free. */
uint32_t *frames_sort(struct frames *frames);

static inline const struct frame *frames_at(const struct frames *frames, uint32_t index)
{
	return (const struct frame *)frames->table.entries + index;
}

struct tree tree_empty(void);
uint32_t tree_intern(struct tree *tree, const struct node_key *key);

/* Gives each node the frame `new_frames[frame]` (NULL: the same), and puts them in depth-first
 * order with children by frame. Returns the new index of each for the caller to free. Nothing may
 * be added after it. */
uint32_t *tree_sort(struct tree *tree, const uint32_t *new_frames);

static inline uint32_t tree_size(const struct tree *tree)
{
	return (uint32_t)tree->table.count;
}

static inline struct node *tree_at(const struct tree *tree, uint32_t index)
{
	return (struct node *)tree->table.entries + index;
}

#endif
