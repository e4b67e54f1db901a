/* Kernel modules: where the kernel puts their code, and where their branches then lead. */
#ifndef IMAGE_MODULE_H
#define IMAGE_MODULE_H

#include "image/binary.h"

/* Gives each section of code a segment. */
void module_lay_out(struct binary *module);

/* Addresses here are link-time ones, so they count from .text and may wrap. */
struct module_links {
	uint64_t nowhere; /* outside the module, for branches whose target cannot be known */
	uint64_t limit;	  /* the module's own sections from here on are not known either */
	bool (*locate)(void *context, const char *name, uint64_t *vaddr); /* may be NULL */
	void *context;
};

/* A copy of the file as far as its last code, with the branches relocated. To be freed. */
uint8_t *module_relocate(const struct binary *module, const struct module_links *links);

/* Whether the path ends in .ko, compressed or not. */
bool module_is_named(const char *path);

#endif
