#include "base/simd.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum choice { UNDECIDED, SCALAR, VECTOR };

/* Threads that race to decide all store the same answer. */
static _Atomic enum choice choice;

/* NULL if this processor has nothing that we use. */
static const char *supported_instructions(void)
{
#if defined(SIMD_AVX2)
	bool supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
			 __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");

	return supported ? "avx2" : NULL;
#elif defined(SIMD_NEON)
	return "neon";
#else
	return NULL;
#endif
}

void simd_allow(bool allow)
{
	choice = allow && supported_instructions() ? VECTOR : SCALAR;
}

bool simd_enabled(void)
{
	if (choice == UNDECIDED) {
		const char *wish = getenv("ETM_SIMD");

		simd_allow(!wish || strcmp(wish, "scalar") != 0);
	}
	return choice == VECTOR;
}

const char *simd_name(void)
{
	return simd_enabled() ? supported_instructions() : "scalar";
}
