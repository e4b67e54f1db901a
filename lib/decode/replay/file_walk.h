/* The way through a binary's own file that atoms describe, by link-time address. Whoever writes a
 * branch list and whoever reads one must find the same. */
#ifndef DECODE_REPLAY_FILE_WALK_H
#define DECODE_REPLAY_FILE_WALK_H

#include "decode/opencsd/walker.h"

struct file_location {
	struct image *image;
	uint64_t vaddr;
	enum isa isa;
};

/* A branch list has no atoms for WFI and its kin, whatever the unit was. */
struct opencsd_walker *file_walker_new(void);

/* False unless the image is an Arm ELF file. */
bool file_walk_isa(struct image *image, bool thumb, enum isa *isa);

/* The block at a location, and its file offset. False if the file has nothing there. */
bool file_walk_block(struct opencsd_walker *walker, const struct file_location *at,
		     struct opencsd_block *block, uint64_t *offset);

/* Moves past a block. False after a taken indirect branch, which ends the way. */
bool file_walk_pass(struct file_location *at, const struct opencsd_block *block, bool taken);

#endif
