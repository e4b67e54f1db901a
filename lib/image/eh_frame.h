/* Function bounds and C++ landing pads from .eh_frame and .gcc_except_table, which stripping leaves
 * in place. Addresses are link-time. What cannot be read is taken to be absent. */
#ifndef IMAGE_EH_FRAME_H
#define IMAGE_EH_FRAME_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct eh_frame;

/* `elf` may be NULL, and must outlive the result. */
struct eh_frame *eh_frame_read(Elf *elf);
void eh_frame_free(struct eh_frame *eh_frame);

bool eh_frame_function(const struct eh_frame *eh_frame, uint64_t address, uint64_t *start,
		       uint64_t *size);

/* Where an exception that passes through the call at `site` lands, or 0. */
uint64_t eh_frame_landing_pad(const struct eh_frame *eh_frame, uint64_t site);

#endif
