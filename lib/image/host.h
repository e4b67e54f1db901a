/* This machine's kernel, which can stand in for the one that a recording does not carry. */
#ifndef IMAGE_HOST_H
#define IMAGE_HOST_H

#include "image/binary.h"

/* Both as uname(1) prints them; either may be NULL. */
bool host_runs_kernel(const char *arch, const char *release);

bool host_kernel_has_build_id(const char *build_id);

/* A copy of this process's vdso, for the caller to free; or NULL. */
struct binary *host_vdso(void);

#endif
