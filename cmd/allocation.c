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

#ifdef STATIC_BUILD

/* With no loader to put us in front, the linker does it: see --wrap in the Makefile. */
#define WRAPPER(name) __wrap_##name
#define NEXT(name) __real_##name

__typeof__(malloc) __real_malloc;
__typeof__(calloc) __real_calloc;
__typeof__(realloc) __real_realloc;

#else

#define WRAPPER(name) name
#define NEXT(name) (find_next(), next.name)

static struct {
	__typeof__(malloc) *malloc;
	__typeof__(calloc) *calloc;
	__typeof__(realloc) *realloc;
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

#endif

static void *checked(void *memory, size_t size)
{
	if (!memory && size)
		fatal("out of memory");
	return memory;
}

__attribute__((used)) void *WRAPPER(malloc)(size_t size)
{
	return checked(NEXT(malloc)(size), size);
}

__attribute__((used)) void *WRAPPER(calloc)(size_t nmemb, size_t size)
{
	return checked(NEXT(calloc)(nmemb, size), nmemb && size);
}

__attribute__((used)) void *WRAPPER(realloc)(void *ptr, size_t size)
{
	return checked(NEXT(realloc)(ptr, size), size);
}

#endif
