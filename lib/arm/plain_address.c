#include "arm/plain_address.h"

#define BOTH(header) [2 * (header)... 2 * (header) + 1]
#define LONG_FORM(mask, bytes)                                                                     \
	{(mask) & ~UINT64_C(0x8080), {.newest = ~(uint64_t)(mask)}, .size = (bytes)}

const struct address_form address_forms[512] = {
	BOTH(0x90) = {.kept.newest = UINT64_MAX, .size = 1},
	BOTH(0x91) = {.kept.older = UINT64_MAX, .size = 1, .match = 1},
	BOTH(0x92) = {.kept.oldest = UINT64_MAX, .size = 1, .match = 2},
	[2 * 0x95] = {0x7f, {.newest = ~UINT64_C(0x1ff)}, .size = 2},
	[2 * 0x95 + 1] = {0xff7f, {.newest = ~UINT64_C(0x1ffff)}, .size = 3},
	BOTH(0x9a) = LONG_FORM(UINT32_MAX, 5),
	BOTH(0x9d) = LONG_FORM(UINT64_MAX, 9),
};
