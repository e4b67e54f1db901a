/* Hands memory to a pipe without copying it. With 320 MB of trace, that takes a fifth off the CPU
 * time of perf-split and etm-frames together.
 *
 * A reader can hold the pages for any time, so bytes that were sent must never change: a block is
 * filled once, and freed. */
#ifndef BASE_SPLICE_H
#define BASE_SPLICE_H

#include "base/huge_pages.h"

enum { SPLICE_BLOCK_SIZE = HUGE_PAGE_SIZE };

/* NULL unless the block is one huge page, as faults on small ones cost more than the copy. */
char *splice_block_new(void);
void splice_block_free(char *block);

/* Like file_write_all(), for bytes in a block. */
int splice_write_all(int fd, char *bytes, size_t size);

#endif
