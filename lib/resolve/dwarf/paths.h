/* The source files that DWARF refers to by number, as tidy paths. */
#ifndef RESOLVE_DWARF_PATHS_H
#define RESOLVE_DWARF_PATHS_H

#include "base/names.h"

#include <elfutils/libdw.h>

struct paths {
	struct names *names; /* which hold the results */
	Dwarf_Die unit;	     /* has the line table */
	Dwarf_CU *full_unit; /* uses the same numbers: the unit itself, or its split half */
	struct table known;
};

struct paths paths_of_unit(Dwarf_Die *unit, Dwarf_Die *full_unit, struct names *names);
void paths_free(struct paths *paths);

/* Both give NULL for no file. */
const char *paths_numbered(struct paths *paths, uint64_t number);
const char *paths_attribute(struct paths *paths, Dwarf_Die *die, unsigned name);

/* Removes ".", "dir/.." and doubled slashes, in place. */
void path_tidy(char *path);

#endif
