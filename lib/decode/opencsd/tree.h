/* An OpenCSD decode tree for one stream. Trees may live on different threads. */
#ifndef DECODE_OPENCSD_TREE_H
#define DECODE_OPENCSD_TREE_H

#include "record/unit.h"

#include <opencsd/c_api/opencsd_c_api.h>

/* What listens to a tree. Without `element` it only parses packets. */
struct opencsd_listener {
	void *self;
	FnDefPktDataMon packet;
	FnTraceElemIn element;
	Fn_MemAcc_CB read_code;
};

/* OpenCSD keeps its trees and its last error in unlocked globals. Making and freeing a tree takes
 * this lock; take it also to feed one trace that may be bad. It is recursive. */
void opencsd_lock(void);
void opencsd_unlock(void);

/* NULL if OpenCSD refuses the unit's configuration. */
dcd_tree_handle_t opencsd_tree_new(const struct unit *unit,
				   const struct opencsd_listener *listener);
void opencsd_tree_free(dcd_tree_handle_t tree); /* accepts NULL */

/* Sets how many of the bytes were used. False if the tree stopped at bad trace, and must be reset.
 * OpenCSD keeps only the low 32 bits of `position`. */
bool opencsd_tree_feed(dcd_tree_handle_t tree, uint64_t position, const uint8_t *bytes, size_t size,
		       size_t *used);
/* The same, but after bad trace it resets the tree, and has used at least one byte. */
bool opencsd_tree_feed_or_reset(dcd_tree_handle_t tree, uint64_t position, const uint8_t *bytes,
				size_t size, size_t *used);
void opencsd_tree_end(dcd_tree_handle_t tree);
void opencsd_tree_reset(dcd_tree_handle_t tree);
/* Empties the tree's cache of code, which is keyed by address alone. */
void opencsd_tree_forget_code(dcd_tree_handle_t tree, const struct opencsd_listener *listener);

/* The position near `nearby` whose low bits OpenCSD reported. */
static inline uint64_t opencsd_position(uint64_t nearby, ocsd_trc_index_t index)
{
	return nearby + (uint64_t)(int32_t)((uint32_t)index - (uint32_t)nearby);
}

#endif
