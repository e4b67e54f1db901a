/* Branches that seldom repeat a pattern, and calls nested deeper than a return stack, some of which
 * go through a pointer. */
#include <stdint.h>

static uint64_t state = 1;
static volatile uint64_t sink;

static inline uint64_t next(void)
{
	state = state * 6364136223846793005U + 1442695040888963407U;
	return state >> 32;
}

static void descend(unsigned depth);
static void (*volatile pointer)(unsigned) = descend;

static __attribute__((noinline)) void descend(unsigned depth)
{
	if (depth && next() % 4)
		descend(depth - 1);
	else if (depth)
		pointer(depth - 1);
	sink = depth;
}

/* Each third jump goes to one of two places. Where that is the same as the last time, the trace
 * names it only as the oldest of three addresses, in a byte that is the same for both. */
static __attribute__((noinline)) void jump_around(unsigned rounds)
{
	static void *volatile const places[] = {&&one, &&other, &&second, &&third};

one:
	sink = 1;
	goto *places[2];
other:
	sink = 2;
	goto *places[2];
second:
	sink = 3;
	goto *places[3];
third:
	if (--rounds)
		goto *places[next() % 2];
}

int main(void)
{
	jump_around(5000);
	for (unsigned round = 0; round < 200000; round++) {
		const uint64_t bits = next();

#pragma GCC unroll 32
		for (unsigned bit = 0; bit < 32; bit++)
			if (bits >> bit & 1)
				sink = bit;
		if (round % 64 == 0)
			descend((unsigned)(next() % 40));
	}
	return 0;
}
