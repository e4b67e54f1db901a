/* Compared with gcov, line by line. */
#include <stdlib.h>

int unused(int x);

static int classify(int x)
{
	if (x < 0)
		return -1;
	if (x % 2 == 0 && x > 4)
		return 2;
	switch (x) {
	case 1:
		x += 5;
		break;
	case 100:
		x = unused(x);
		break;
	default:
		x--;
	}
	return x;
}

static void never(int *x)
{
	while (*x > 3)
		*x /= 2;
}

static void add(int *total, int x)
{
	*total += x;
}

static int finish(int status)
{
	exit(status);
}

int main(void)
{
	int total = 0;

	for (int i = 0; i < 10; i++) {
		if (i == 3)
			continue;
		add(&total, classify(i));
	}
	if (total > 1000) {
		never(&total);
		abort();
	}
	return finish(0);
}
