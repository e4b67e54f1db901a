/* Ways into a function that are calls, and ways that are not. */
#include <stdlib.h>

#define APART __attribute__((noinline))

volatile int left;
static int compared;

/* Its loop goes back to its first instruction. */
APART void spin(volatile int *counter)
{
	do
		--*counter;
	while (*counter);
}

/* Only the C library calls it. */
static int compare(const void *key, const void *item)
{
	compared++;
	return *(const int *)key - *(const int *)item;
}

APART int fibonacci(int n)
{
	if (n < 2)
		return left + n;
	left = fibonacci(n - 1) + fibonacci(n - 2);
	return left;
}

/* What it does depends on its caller. */
APART void choose(int which)
{
	if (which)
		left = 1;
	else
		spin((left = 3, &left));
}

APART void first(void)
{
	choose(1);
	left = 0;
}

APART void second(void)
{
	choose(left);
	left = 0;
}

int main(void)
{
	int pair[] = {2, 1};

	for (int i = 0; i < 300; i++) {
		first();
		if (i % 3 == 0)
			second();
	}
	for (int i = 0; i < 7; i++)
		qsort(pair, 2, sizeof *pair, compare);
	fibonacci(15);
	return compared != 7;
}
