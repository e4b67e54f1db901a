/* What GCC's later passes do to the counts. Each mark is a store that the tests look for. */
#define APART __attribute__((noipa))

volatile int mark, limit = 1000;

APART static void often(void)
{
	mark = 1;
}

APART static void seldom(void)
{
	mark = 2;
}

APART static void arms(void)
{
	for (int i = 0; i < limit; i++)
		i % 100 == 0 ? seldom() : often();
}

/* The test of the loop is copied before it, and each copy sees only some of the passes. */
APART static int short_loop(int count)
{
	int total = 0;

	while (count > mark) {
		total += limit;
		count--;
	}
	return total;
}

/* Too large for the early inliner, and inlined later because it has one caller. */
static void called_once(int i)
{
	often(), often(), often(), often(), often(), often(), often(), often();
	if (i % 4 == 0)
		mark = 250;
}

/* Its first test is inlined, and the rest becomes split.part.0. */
static void split(int i)
{
	if (i % 5 != 0)
		return;
	often(), often(), often(), often(), often(), often(), often(), often();
	often(), often(), often(), often(), often(), often(), often(), often();
	mark = 200;
}

APART static void first_caller(int i)
{
	split(i);
	mark = 3;
}

APART static void second_caller(int i)
{
	split(i);
	mark = 4;
}

int main(void)
{
	arms();
	for (int i = 0; i < limit; i++) {
		mark = 0;
		short_loop(2);
		called_once(i);
		first_caller(i);
		second_caller(5 * i);
	}
	return 0;
}
