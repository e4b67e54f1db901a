#include "base/huge_pages.h"

#include "base/memory.h"

#include <stdint.h>
#include <sys/mman.h>

/* Clearing a huge page takes about as long as the faults on this much of small ones. */
enum { WORTH_A_HUGE_PAGE = 256 << 10 };

static size_t whole_pages(size_t size)
{
	return size + -size % HUGE_PAGE_SIZE;
}

void *huge_pages_new(size_t size)
{
	size_t whole = whole_pages(size);
	char *wide = mmap(NULL, whole + HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t before = -(uintptr_t)wide % HUGE_PAGE_SIZE;

	if (wide == MAP_FAILED)
		return NULL;
	if (before)
		munmap(wide, before);
	munmap(wide + before + whole, HUGE_PAGE_SIZE - before);
	madvise(wide + before, whole, MADV_HUGEPAGE);
	return wide + before;
}

void huge_pages_free(void *memory, size_t size)
{
	munmap(memory, whole_pages(size));
}

void *large_table_new(size_t size)
{
	void *memory = size < WORTH_A_HUGE_PAGE ? must_calloc(size, 1) : huge_pages_new(size);

	if (!memory)
		fatal("out of memory");
	return memory;
}

void large_table_free(void *memory, size_t size)
{
	if (size < WORTH_A_HUGE_PAGE)
		free(memory);
	else if (memory)
		huge_pages_free(memory, size);
}
