/* The places where an arm64 kernel rewrites its own code, as vmlinux or a module lists them in
 * .altinstructions and __jump_table. */
#ifndef IMAGE_PATCH_TABLES_H
#define IMAGE_PATCH_TABLES_H

#include "base/names.h"
#include "image/binary.h"

enum patch_kind {
	PATCH_ALTERNATIVE, /* a CPU capability puts other instructions in its place */
	PATCH_CALLBACK,	   /* a function rewrites it; those that change a branch write NOPs */
	PATCH_STATIC_KEY,  /* a NOP or a branch */
};

/* A static key or a callback: an address in vmlinux, a place in a module, or an imported name. */
struct patch_cause {
	uint64_t value;
	const char *import; /* if not NULL, `value` is added to its address */
};

struct patch_site {
	enum patch_kind kind;
	uint64_t offset; /* in the file */
	uint64_t other;	 /* that of the replacement, or of a static key's target */
	uint32_t size;
	uint32_t order; /* in its table: a later alternative overwrites an earlier one */
	uint16_t capability;
	bool branches_when_off;
	struct patch_cause cause;
};

typedef VEC(struct patch_site) patch_sites;

/* The addresses of vmlinux's global symbols, data too. Zeroed, it has none. */
struct kernel_globals {
	struct names names;
	VEC(uint64_t) addresses; /* by the number of a name, less one */
};

void kernel_globals_read(struct kernel_globals *globals, struct image *vmlinux);
bool kernel_globals_find(const struct kernel_globals *globals, const char *name, uint64_t *vaddr);
void kernel_globals_free(struct kernel_globals *globals);

/* In order of offset. Entries that lead outside the file's code are left out. */
patch_sites patch_tables_read(struct image *image, const struct kernel_globals *globals);

#endif
