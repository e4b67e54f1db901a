#include "base/huge_pages.h"

#include "base/memory.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* A smaller table comes from the heap. */
enum { LARGE = 256 << 10 };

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

void huge_pages_advise(void *memory, size_t size)
{
	const size_t before = (uintptr_t)memory % (size_t)getpagesize();

	madvise((char *)memory - before, before + size, MADV_HUGEPAGE);
}

void huge_pages_free(void *memory, size_t size)
{
	munmap(memory, whole_pages(size));
}

/* A virtual machine may have given its free huge pages back to the host, and then takes 3.6 ms to
 * clear one. So none is spent on a table that would fill half of it or less. */
void *large_table_new(size_t size)
{
	void *memory;

	if (size < LARGE)
		return must_calloc(size, 1);
	if (size > HUGE_PAGE_SIZE / 2)
		memory = huge_pages_new(size);
	else
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (!memory || memory == MAP_FAILED)
		fatal("out of memory");
	return memory;
}

void large_table_start_small(void *memory)
{
	madvise(memory, HUGE_PAGE_SIZE, MADV_NOHUGEPAGE);
}

void large_table_free(void *memory, size_t size)
{
	if (size < LARGE)
		free(memory);
	else if (memory)
		munmap(memory, size > HUGE_PAGE_SIZE / 2 ? whole_pages(size) : size);
}
