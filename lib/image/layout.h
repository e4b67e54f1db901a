/* The segments of ELF files whose program headers do not give them. */
#ifndef IMAGE_LAYOUT_H
#define IMAGE_LAYOUT_H

#include "image/binary.h"

/* For a file that holds only debug information: the segments of the binary that it was split from.
 * They do not describe its own bytes. */
void layout_restore_stripped(struct binary *binary);

/* Adds the sections of code that no segment holds whole. `perf inject --jit` and other tools for
 * generated code write files with no program header, or with one that is too short. */
void layout_add_code_sections(struct binary *binary);

#endif
