/* Split DWARF that dwp has gathered into one .dwp file. */
#ifndef RESOLVE_DWARF_PACKAGE_H
#define RESOLVE_DWARF_PACKAGE_H

#include "base/error.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct dwarf_package;

/* `skeletons` is the file whose units the package completes, and must outlast it. */
struct dwarf_package *dwarf_package_open(const char *path, Elf *skeletons, struct error *error);
void dwarf_package_close(struct dwarf_package *package); /* accepts NULL */

/* Finds the full unit of a skeleton. It is valid until the next call. */
bool dwarf_package_find(struct dwarf_package *package, Dwarf_Die *skeleton, Dwarf_Die *split);

#endif
