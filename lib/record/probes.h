/* The `probes` record: the pseudo-probes that clang put in the code of one ELF symbol. It holds no
 * counts. */
#ifndef RECORD_PROBES_H
#define RECORD_PROBES_H

#include "base/names.h"
#include "record/writer.h"

/* The first three have LLVM's numbers. */
enum probe_kind {
	PROBE_BLOCK,
	PROBE_INDIRECT_CALL,
	PROBE_DIRECT_CALL,
	PROBE_RECOVERED_CALL, /* not in .pseudo_probe, but found in the line table */
	PROBE_KINDS,
};

enum { PROBE_ENTRY_ID = 1 }; /* of the first block of every function */

/* A function, or one inlined copy of a function. */
struct probe_scope {
	const char *name;
	uint64_t checksum; /* of its control flow graph */
	uint32_t parent;   /* an index, less than this scope's own */
	uint32_t site;	   /* the id of the parent's call that was inlined */
};

struct probe {
	uint32_t at; /* in bytes, from the record's start */
	uint32_t scope;
	uint32_t id, discriminator;
	enum probe_kind kind;
};

struct probed_function {
	uint64_t start; /* a file offset */
	uint32_t size;
	VEC(struct probe_scope) scopes; /* the first is the function itself */
	VEC(struct probe) probes;
};

/* Names are shared through `names`. The function needs freeing after a failure too. */
int probed_function_read(const struct record *record, struct names *names,
			 struct probed_function *function, struct error *error);
void probed_function_write(const struct probed_function *function, uint64_t image,
			   struct writer *writer);
void probed_function_free(struct probed_function *function);

/* How many scopes enclose this one. */
size_t probe_scope_depth(const struct probed_function *function, uint32_t scope);

#endif
