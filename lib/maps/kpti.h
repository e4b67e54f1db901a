/* With kernel page table isolation, the kernel is entered and left through a trampoline: a few
 * pages of its text, mapped a second time at a fixed address that no recorder announces. */
#ifndef MAPS_KPTI_H
#define MAPS_KPTI_H

#include "image/binary.h"

struct trampoline {
	uint64_t alias;	  /* where it runs */
	uint64_t address; /* where `binary` has it */
	uint64_t size;
};

/* In an arm64 vmlinux or kcore, which need no symbols. False if it has none. */
bool kpti_find_trampoline(const struct binary *binary, struct trampoline *trampoline);

#endif
