/* Branches that mostly go the way that a compiler does not expect, a jump table, and code that
 * never runs. */
#include <stdio.h>

#define APART __attribute__((noinline))

volatile int sink;

APART void note(int x)
{
	sink += x;
}

APART int classify(int x)
{
	if (x % 50 > 48)
		note(1);
	if (x % 20 > 18)
		note(2);
	if (x > 1000000) {
		note(3);
		note(4);
	}
	return sink & 7;
}

APART int dispatch(int kind)
{
	switch (kind) {
	case 0:
		note(5);
		break;
	case 1:
		sink ^= 3;
		break;
	case 2:
		sink *= 5;
		break;
	case 3:
		return classify(sink & 1);
	case 4:
		note(sink);
		return 4;
	case 5:
		sink -= 9;
		break;
	default:
		sink = 0;
	}
	return sink & 3;
}

APART int never(int x)
{
	return x ? classify(x) + 1 : sink;
}

int main(void)
{
	int total = 0;

	for (int i = 0; i < 20000; i++) {
		total += classify(i);
		if (i % 100 == 0)
			total += dispatch(i / 100 % 3);
	}
	printf("%d\n", total);
	return 0;
}
