/* The kernel and its modules, whose maps do not show a file from an offset: their code is found
 * by link-time address, which KASLR has moved, or in kcore. */
#ifndef MAPS_KERNEL_H
#define MAPS_KERNEL_H

#include "base/names.h"
#include "maps/maps.h"
#include "maps/timeline.h"

struct kernel {
	struct symbols *symbols;
	struct table loads;
	struct table decoded; /* the same, under the names that image records give */
	struct names names;
	struct table exports;
	size_t exporters; /* the loads that `exports` was made from */
	bool knows_shift;
	uint64_t shift; /* how much higher kallsyms has the kernel */
	const struct image *anchored;
	const struct symbol *anchor; /* that image's, in kallsyms; or NULL */
};

/* One place where an image was loaded. */
struct load_site {
	struct image *image;
	const char *anchor; /* NULL if the recording has none */
	uint64_t base;	    /* the anchor's run-time address, or else that of offset 0 */
	uint64_t map_start;
};

void kernel_init(struct kernel *kernel, struct symbols *symbols);
void kernel_free(struct kernel *kernel);

void kernel_add(struct kernel *kernel, const struct load_site *site);

/* Where a module's branches lead when their targets cannot be known. No code is found there. */
struct span kernel_nowhere(uint64_t map_start);

/* Narrows `*span` to what lies in one piece with the address, and gives its code. */
struct code kernel_code(struct kernel *kernel, struct image *image, uint64_t base, uint64_t address,
			struct span *span);

const struct symbol *kernel_symbol(struct kernel *kernel, struct image *image, uint64_t address,
				   uint64_t map_start);
const struct symbol *kernel_symbol_at(struct kernel *kernel, struct image *image, uint64_t offset);

#endif
