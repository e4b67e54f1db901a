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

#define CHOOSE(bit)                                                                                \
	if (bits >> (bit) & 1)                                                                     \
		sink = (bit);
#define FOUR(bit) CHOOSE(bit) CHOOSE((bit) + 1) CHOOSE((bit) + 2) CHOOSE((bit) + 3)

int main(void)
{
	for (unsigned round = 0; round < 200000; round++) {
		const uint64_t bits = next();

		FOUR(0)
		FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20) FOUR(24) FOUR(28) if (round % 64 == 0)
			descend((unsigned)(next() % 40));
	}
	return 0;
}
