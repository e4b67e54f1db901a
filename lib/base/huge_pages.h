/* Zeroed memory on transparent huge pages, where the system gives them. A table that is read at
 * random then misses the TLB seldom, and takes one page fault instead of 512. */
#ifndef BASE_HUGE_PAGES_H
#define BASE_HUGE_PAGES_H

#include <stddef.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

/* Whole huge pages. NULL if there is no memory. */
void *huge_pages_new(size_t size);
void huge_pages_free(void *memory, size_t size);

/* Asks for them in a block from the heap. */
void huge_pages_advise(void *memory, size_t size);

/* Zeroed memory for a table of any size: a small one comes from the heap. Never NULL. */
void *large_table_new(size_t size);
/* For one of several huge pages that fills from its start, and mostly not far. */
void large_table_start_small(void *memory);
void large_table_free(void *memory, size_t size); /* accepts NULL */

#endif
