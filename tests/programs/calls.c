/* usage: calls [tail] [plt] [recursion] [longjmp] [nested] [signal] */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

static volatile unsigned result;
static jmp_buf outer_landing, inner_landing;

static OUTLINED unsigned is_odd(unsigned n);

static OUTLINED unsigned is_even(unsigned n)
{
	return n ? is_odd(n - 1) : work(3);
}

static OUTLINED unsigned is_odd(unsigned n)
{
	return n ? is_even(n - 1) : 0;
}

static OUTLINED unsigned through_pointer(unsigned (*next)(unsigned), unsigned n)
{
	return next(n + 1);
}

static OUTLINED void tail_calls(void)
{
	for (unsigned i = 0; i < 40; i++)
		result += through_pointer(i % 3 ? is_even : is_odd, i);
}

static OUTLINED int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* The library calls back, and the callback makes a tail call through the PLT. */
static OUTLINED void library_calls(void)
{
	char words[60][4] = {0};

	for (int i = 0; i < 60; i++)
		words[i][0] = 'a' + i * 7 % 26;
	qsort(words, 60, sizeof *words, compare);
	result += strtoul(words[0], NULL, 16);
}

static OUTLINED unsigned fibonacci(unsigned n)
{
	return n < 2 ? n : fibonacci(n - 1) ^ (result += fibonacci(n - 2));
}

static OUTLINED void descend(unsigned depth, jmp_buf landing)
{
	if (depth)
		descend(depth - 1, landing);
	else if (landing)
		longjmp(landing, 1);
	result++;
}

static OUTLINED void recursion(void)
{
	result += fibonacci(10);
	descend(500, NULL);
	result++;
}

/* Each level can catch, and the last throws to one that the trace does not name. */
static OUTLINED void nest(unsigned level, unsigned catcher)
{
	static jmp_buf landings[4];

	if (level == 4)
		descend(2, landings[catcher]);
	else if (setjmp(landings[level]))
		result += fibonacci(3);
	else
		nest(level + 1, catcher);
	result++;
}

static OUTLINED void nested_jumps(void)
{
	for (unsigned catcher = 0; catcher < 4; catcher++)
		nest(0, catcher);
}

static OUTLINED void jump_inside(unsigned depth)
{
	if (!setjmp(inner_landing))
		descend(depth, inner_landing);
	work(4);
	if (depth % 2)
		descend(depth, outer_landing);
}

static OUTLINED void long_jumps(void)
{
	for (volatile unsigned depth = 0; depth < 6; depth++) {
		if (!setjmp(outer_landing))
			jump_inside(depth);
		work(5);
	}
}

static OUTLINED void handler(int number)
{
	result += work(number);
	if (number == SIGUSR1)
		result += kill(getpid(), SIGUSR2);
}

/* QEMU's own way back from a handler lies in memory that no file backs. */
void return_from_handler(void);
#ifdef __aarch64__
__asm__(".pushsection .text\n"
	".type return_from_handler, %function\n"
	"return_from_handler: mov x8, 139; svc 0\n"
	".size return_from_handler, 8\n"
	".popsection");
#endif

static OUTLINED void signals(void)
{
	enum { HAS_RESTORER = 0x04000000 };
	struct {
		void (*handler)(int);
		unsigned long flags;
		void (*restorer)(void);
		unsigned long mask;
	} action = {handler, HAS_RESTORER, return_from_handler, 0};

	syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof action.mask);
	syscall(SYS_rt_sigaction, SIGUSR2, &action, NULL, sizeof action.mask);
	for (int i = 0; i < 3; i++)
		result += kill(getpid(), SIGUSR1) + work(6);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {{"tail", tail_calls},    {"plt", library_calls},	{"recursion", recursion},
		     {"longjmp", long_jumps}, {"nested", nested_jumps}, {"signal", signals}};

	for (int i = 1; i < argc; i++)
		for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++)
			if (strcmp(argv[i], modes[mode].name) == 0)
				modes[mode].run();
	return 0;
}
