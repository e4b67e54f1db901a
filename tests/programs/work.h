/* Something to do, with calls and branches that depend on the data. */
#ifndef PROGRAMS_WORK_H
#define PROGRAMS_WORK_H

/* Keeps a function, and each call of it, as written. */
#ifdef __clang__
#define OUTLINED __attribute__((noinline))
#else
#define OUTLINED __attribute__((noipa))
#endif

static OUTLINED unsigned collatz_step(unsigned n)
{
	return n % 2 ? 3 * n + 1 : n / 2;
}

static OUTLINED unsigned work(unsigned amount)
{
	unsigned steps = 0;

	for (unsigned start = 1; start <= amount; start++)
		for (unsigned n = start; n != 1; n = collatz_step(n))
			steps++;
	return steps;
}

#endif
