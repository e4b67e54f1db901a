/* Kernel modules: where the kernel puts their code, and where their branches then lead. */
#ifndef IMAGE_MODULE_H
#define IMAGE_MODULE_H

#include "image/binary.h"

#define MODULE_UNPLACED UINT64_MAX

enum { MODULE_PLT_ENTRY_SIZE = 12 };

/* Gives each section of code a segment, whose link-time address counts from .text. */
void module_lay_out(struct binary *module);

/* The segment of a section of code, or NULL. */
const struct segment *module_segment(const struct binary *module, size_t section);

/* Run-time addresses, each of which may be MODULE_UNPLACED. */
struct module_placement {
	uint64_t base, text, plt;
	uint64_t *segments; /* one for each of the module's */
};

/* Nothing is known but the start of its map. The caller frees `segments`. */
struct module_placement module_unplaced(const struct binary *module, uint64_t base);

/* Completes a placement from the addresses that it has. The loader decides the size of a PLT, so
 * what follows one stays unplaced unless it was given. */
void module_place(const struct binary *module, struct module_placement *placement);

struct module_links {
	uint64_t nowhere; /* outside the module, for branches whose target cannot be known */
	const struct module_placement *placement; /* NULL: link-time addresses, no PLT */
	bool (*locate)(void *context, const char *name, uint64_t *address); /* may be NULL */
	void *context;
};

struct plt_entry {
	const char *name;
	uint64_t target;
};

struct linked_module {
	uint8_t *bytes; /* the file as far as its last code, with the branches relocated */
	VEC(struct plt_entry) plt;
	struct buffer plt_code; /* its branches are right, but it loads no address */
};

struct linked_module module_link(const struct binary *module, const struct module_links *links);
void linked_module_free(struct linked_module *linked);

/* Where the PLT entry with this code and address leads. False if it is no entry. */
bool module_plt_target(const uint8_t *code, uint64_t address, uint64_t *target);

/* Whether the path ends in .ko, compressed or not. */
bool module_is_named(const char *path);

#endif
