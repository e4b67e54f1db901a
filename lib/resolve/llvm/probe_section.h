/* Reads the sections that clang -fpseudo-probe-for-profiling writes. U and S are LEB128 numbers,
 * and a GUID is the first 8 bytes of the MD5 of a function's name.
 *
 *   .pseudo_probe_desc = { u64 GUID, u64 checksum, U length, name }...
 *   .pseudo_probe      = body...
 *   body  = u64 GUID, U probes, U inlined, probe..., { U id of the call, body }...
 *   probe = U id, u8 flags, (S delta or u64), [U discriminator]
 *
 * A delta counts from the probe before it in the section, and the first one from the symbol that
 * has the body's GUID. In a clone, such as f.llvm.7, a sentinel gives that of the symbol instead.
 */
#ifndef RESOLVE_LLVM_PROBE_SECTION_H
#define RESOLVE_LLVM_PROBE_SECTION_H

#include "base/bytes.h"
#include "record/probes.h"

/* Of one function, so that its record fits a line. */
enum { PROBE_LIMIT = 1 << 17, PROBE_NAME_BYTES_LIMIT = 1 << 20 };

struct probe_descriptor {
	uint64_t key; /* the GUID */
	uint64_t checksum;
	const char *name;
};

uint64_t probe_guid(const char *name);

/* Adds a struct probe_descriptor for each function. False if the section is damaged. */
bool probe_descriptors_read(struct cursor section, struct table *descriptors, struct names *names);

/* Moves past one outermost body. Gives its GUID and that of the symbol that holds its code. False
 * if the section is damaged. */
bool probe_body_skip(struct cursor *section, uint64_t *guid, uint64_t *symbol_guid);

/* Adds the scopes and probes of a body that probe_body_skip() accepted to a function that has only
 * its `start` and `size`, and begins at the link-time address `vaddr`. Probes outside it, or of
 * functions without a descriptor, are left out. */
void probe_body_read(struct cursor body, const struct table *descriptors, uint64_t vaddr,
		     struct probed_function *function);

#endif
