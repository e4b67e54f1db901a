/* For AArch64, clang writes no probes for calls, so no profile made from its sections has call
 * targets. But it does number the calls, in the discriminators of the line table. */
#ifndef RESOLVE_LLVM_CALL_PROBES_H
#define RESOLVE_LLVM_CALL_PROBES_H

#include "record/probes.h"
#include "resolve/dwarf/dwarf.h"

struct call_probe_sources {
	struct image *image; /* of A64 code */
	const struct symbol_table *symbols;
	struct debug_info *dwarf;
	const struct table *descriptors; /* struct probe_descriptor */
};

/* Adds a probe for each call that has a number, unless the function has call probes already. */
void call_probes_recover(const struct call_probe_sources *sources,
			 struct probed_function *function);

#endif
