/* A thread's true call stack. Frames end by the stack pointer, which trace does not carry, so
 * this shares no method with a decoder. Stacks are nodes of a tree of call sites. */
#ifndef PLUGIN_SHADOW_H
#define PLUGIN_SHADOW_H

#include <stdbool.h>

#include "tally.h"

enum { MAX_SHADOW_DEPTH = 1 << 16 };

/* The first nodes. Trace does not show the callers of a new thread. */
enum shadow_root { ROOT_ENTRY_POINT, ROOT_UNKNOWN, ROOT_COUNT };

struct shadow {
	struct shadow_frame {
		uint64_t node, callers_sp;
	} frames[MAX_SHADOW_DEPTH];
	unsigned depth;
	struct tally nodes;	   /* (parent, call site): node */
	struct tally instructions; /* (node, start of a range): count */
};

struct shadow *shadow_new(enum shadow_root root);
/* The same frames, with nothing counted. */
void shadow_inherit(struct shadow *child, const struct shadow *parent);
void shadow_count(struct shadow *shadow, uint64_t place, uint64_t instructions);
void shadow_call(struct shadow *shadow, uint64_t site, uint64_t sp);
void shadow_indirect_branch(struct shadow *shadow, bool is_return, uint64_t sp);
void shadow_enter_handler(struct shadow *shadow, uint64_t interrupted, uint64_t sp);
void shadow_leave_handler(struct shadow *shadow);

#endif
