/* The kernel and its modules, whose maps do not show a file from an offset: their code is found
 * by link-time address, which KASLR has moved, or in kcore. */
#ifndef MAPS_KERNEL_H
#define MAPS_KERNEL_H

#include "base/names.h"
#include "maps/kpti.h"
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
	bool sought_trampoline;
	struct trampoline trampoline; /* at run-time addresses; its size is 0 if there is none */
	const struct image *anchored;
	const struct symbol *anchor; /* that image's, in kallsyms; or NULL */
};

/* One place where an image was loaded. */
struct load_site {
	struct image *image;
	const char *anchor; /* NULL if the recording has none */
	uint64_t base;	    /* the anchor's run-time address, or else that of offset 0 */
	struct span map;
};

void kernel_init(struct kernel *kernel, struct symbols *symbols);
void kernel_free(struct kernel *kernel);

void kernel_add(struct kernel *kernel, const struct load_site *site);

/* The kernel's own, not a module's; or NULL. */
struct image *kernel_image(const struct kernel *kernel);

/* Where a module's branches lead when their targets cannot be known. No code is found there. */
struct span kernel_nowhere(uint64_t map_start);

/* Narrows `*span` to what lies in one piece with the address, and gives its code. */
struct code kernel_code(struct kernel *kernel, struct image *image, uint64_t base, uint64_t address,
			struct span *span);

/* The same for the alias of KPTI's trampoline. For any other address it returns false, and narrows
 * the span to leave the alias out. */
bool kernel_trampoline_code(struct kernel *kernel, uint64_t address, struct span *span,
			    struct code *code);

const struct symbol *kernel_symbol(struct kernel *kernel, struct image *image, uint64_t address,
				   uint64_t map_start);
const struct symbol *kernel_symbol_at(struct kernel *kernel, struct image *image, uint64_t offset);

#endif
