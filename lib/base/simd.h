/* Which vector instructions the hot loops use. Every choice gives the same bytes. */
#ifndef BASE_SIMD_H
#define BASE_SIMD_H

#include <stdbool.h>

#if defined(__x86_64__)
#define SIMD_AVX2 1
/* Marks a function that may be called only when simd_enabled(). */
#define SIMD_FUNCTION __attribute__((target("avx2,bmi,bmi2,popcnt")))
#elif defined(__aarch64__) && defined(__ARM_NEON) && !defined(__AARCH64EB__)
#define SIMD_NEON 1
#define SIMD_FUNCTION
#endif

/* False if the processor lacks the instructions, or the environment has ETM_SIMD=scalar. */
bool simd_enabled(void);

/* Overrides the environment, so that one test can compare both paths. */
void simd_allow(bool allow);

/* "avx2", "neon" or "scalar". */
const char *simd_name(void);

#endif
