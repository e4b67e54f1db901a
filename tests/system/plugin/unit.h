/* An emulated trace unit, which is told what its CPU does. */
#ifndef PLUGIN_UNIT_H
#define PLUGIN_UNIT_H

#include <stdio.h>

#include "../../truth/plugin/encoder.h"

/* One way to set up the trace units. All the views watch the same execution. */
struct unit_view {
	const char *name;
	bool user, kernel, etmv4, return_stack;
	FILE *file; /* u32 cpu, u32 length, u64 ticks, then packets from one sync point to the next
		     */
};

/* What a unit sees of its CPU. */
struct cpu_state {
	uint32_t index, tid;
	unsigned level;
	bool tid_in_vmid;
	const uint64_t *now_ns;
};

enum { NS_PER_TICK = 16, UNIT_SYNC_PERIOD = 4096 };

struct emulated_unit {
	const struct unit_view *view;
	const struct cpu_state *cpu;
	struct encoder encoder;
	bool on, owes_address, after_indirect, knows_tid;
	unsigned level;
	uint8_t slice[4 * UNIT_SYNC_PERIOD];
};

/* An instruction that has an atom. */
struct traced_branch {
	bool taken, indirect, returns_from_exception, changes_thread;
	uint64_t target;
	uint64_t link; /* or 0 */
};

/* At the start of each block. */
void unit_arrives(struct emulated_unit *unit, uint64_t address);
void unit_branches(struct emulated_unit *unit, const struct traced_branch *branch);
void unit_takes_exception(struct emulated_unit *unit, unsigned type, uint64_t resume);
void unit_changes_level(struct emulated_unit *unit, uint64_t address);
void unit_close_slice(struct emulated_unit *unit);

#endif
