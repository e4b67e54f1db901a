/* One place where the kernel or a module was loaded. Private to the kernel's maps. */
#ifndef MAPS_KERNEL_LOAD_H
#define MAPS_KERNEL_LOAD_H

#include "image/module.h"
#include "maps/kernel.h"

struct kernel_load {
	struct {
		struct image *image;
		uint64_t base;
	} key;
	const char *anchor;
	struct span map;

	bool placed, remarked;
	uint64_t slide; /* run-time address less link-time address; or less offset, with no ELF */
	struct module_placement module; /* in place of `slide`, if it has segments */
	struct linked_module linked;
	struct symbol_table *stubs; /* those that were asked for */
};

static inline bool load_is_module(const struct kernel_load *load)
{
	return image_name(load->key.image)->kind == IMAGE_MODULE;
}

struct kernel_load *kernel_main_load(const struct kernel *kernel); /* or NULL */

/* These may be NULL. */
const struct symbol_table *kernel_kallsyms(struct kernel *kernel);
const struct symbol_table *load_recorded_symbols(struct kernel *kernel,
						 const struct kernel_load *load);

/* A kallsyms file may be from another boot, with the kernel elsewhere: how much higher. */
uint64_t kernel_kallsyms_shift(struct kernel *kernel);

/* Opens the image and finds where its file went, the first time only. */
void load_locate(struct kernel *kernel, struct kernel_load *load);

/* For a load that is placed. MODULE_UNPLACED if the address is not known. */
uint64_t load_segment_address(const struct kernel_load *load, const struct segment *segment);
uint64_t load_address(const struct kernel_load *load, uint64_t offset);

/* Narrows `*span` to what lies in one piece with the address, and gives its code. */
struct code load_code(struct kernel *kernel, struct kernel_load *load, uint64_t address,
		      struct span *span);

/* For a placed load of a relocatable file. */
const struct linked_module *load_link(struct kernel *kernel, struct kernel_load *load);

void load_free(struct kernel_load *load);

#endif
