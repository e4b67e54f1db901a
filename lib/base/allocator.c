/* Ends the command with a message when any allocation fails, a library's too. Left to themselves,
 * libdw and OpenCSD crash, or go on with part of the answer. These definitions stand in front of
 * the C library's allocator, or of one that was preloaded. */
#include "base/error.h"

#include <dlfcn.h>
#include <stdlib.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* Sanitizers bring an allocator of their own, which never fails quietly. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&                             \
	!__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

static struct {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *old, size_t size);
} next;

/* The first allocation comes before the first thread. */
static void find_next(void)
{
	if (next.malloc)
		return;
	next.malloc = dlsym(RTLD_NEXT, "malloc");
	next.calloc = dlsym(RTLD_NEXT, "calloc");
	next.realloc = dlsym(RTLD_NEXT, "realloc");
}

static void *checked(void *memory, size_t size)
{
	if (!memory && size)
		fatal("out of memory");
	return memory;
}

__attribute__((used)) void *malloc(size_t size)
{
	find_next();
	return checked(next.malloc(size), size);
}

__attribute__((used)) void *calloc(size_t nmemb, size_t size)
{
	find_next();
	return checked(next.calloc(nmemb, size), nmemb && size);
}

__attribute__((used)) void *realloc(void *ptr, size_t size)
{
	find_next();
	return checked(next.realloc(ptr, size), size);
}

#endif
