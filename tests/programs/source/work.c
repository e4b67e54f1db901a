/* What profiles are about: nested inlining, an indirect call, a switch, a tail call, a vectorised
 * loop, a loop back to a function's entry, a callback, and code that never runs. */
#include <stdlib.h>

#define APART __attribute__((noinline))

volatile int sink;
int numbers[1000];

APART int hot(int x)
{
	return x * 3 + 1;
}

APART int rare(int x)
{
	return x / 7 - 2;
}

int (*handlers[2])(int) = {hot, rare};

static inline int leaf(int x)
{
	if (x % 10 == 0)
		sink = x;
	return x ^ 5;
}

static inline int middle(int x)
{
	int y = leaf(x);

	return y + leaf(x + y);
}

APART int pick(int x)
{
	switch (x % 4) {
	case 0:
		sink = 1;
		return hot(x);
	case 1:
		return sink + 2;
	default:
		sink = x;
		return 9;
	}
}

APART int sum(int count)
{
	int total = 0;

	for (int i = 0; i < count; i++)
		total += numbers[i];
	return total;
}

APART int work(int count)
{
	int total = 0;

	for (int i = 0; i < count; i++) {
		total += middle(i);
		total += handlers[i % 20 == 0](i);
		if (total == -1)
			abort();
		total += pick(i);
	}
	return total;
}

APART int never(int x)
{
	return x ? rare(x) + 1 : sink;
}

int main(int argc, char **argv)
{
	sink = work(1000 * argc) + sum(1000 * argc);
	return !argv;
}
