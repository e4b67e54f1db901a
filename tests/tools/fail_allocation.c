/* Preloaded into a command, makes its FAIL_ALLOCATION'th allocation fail. Without that variable,
 * prints at exit how many there were. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static atomic_long allocations;
static long failing = -1;

/* The loader's and the libraries' own start-up is not the command's to survive. */
__attribute__((constructor)) static void start(void)
{
	const char *text = getenv("FAIL_ALLOCATION");

	failing = text ? strtol(text, NULL, 10) : 0;
}

__attribute__((destructor)) static void report(void)
{
	if (failing == 0)
		fprintf(stderr, "allocations: %ld\n", (long)allocations);
}

static bool fails(void)
{
	if (failing < 0 || ++allocations != failing)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : __libc_realloc(ptr, size);
}
