/* workload window COMMAND...   opens the plugin's window around a command
 * workload run N               N rounds each of system calls, pipes, faults, signals, threads...
 * workload seccomp N           the same under a JIT-compiled filter */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP static __attribute__((noinline)) void
#define MARK(n) __asm__ volatile("isb\n\tmov xzr, #" #n) /* the ISB makes it start a block */

static volatile int signals;
static int rounds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void on_signal(int number)
{
	signals += number;
}
static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

STEP spawn(char **argv)
{
	if (!fork())
		execv(argv[0], argv), _exit(127);
	wait(NULL);
}

STEP system_calls(void)
{
	struct stat s;
	struct timespec t;
	for (int i = 0; i < 4 * rounds; i++)
		getppid(), stat("/usr/bin/perf", &s), clock_gettime(CLOCK_MONOTONIC, &t);
}

STEP ping_pong(void)
{
	int there[2], back[2];
	char data[256] = {0};
	if (pipe(there) || socketpair(AF_UNIX, SOCK_STREAM, 0, back))
		abort();
	if (!fork()) {
		close(there[1]);
		while (read(there[0], data, sizeof data) > 0 &&
		       write(back[1], data, sizeof data) > 0) {
		}
		_exit(0);
	}
	for (int i = 0; i < rounds && write(there[1], data, sizeof data) > 0 &&
			read(back[0], data, sizeof data) > 0;
	     i++) {
	}
	close(there[1]), wait(NULL);
}

STEP page_faults(void)
{
	char *pages = mmap(NULL, 4096 * rounds, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	for (int i = 0; i < rounds; i++)
		pages[4096 * i] = 1;
	munmap(pages, 4096 * rounds);
}

STEP compute(void)
{
	int numbers[100];
	for (int i = 0; i < rounds; i++) {
		for (int j = 0; j < 100; j++)
			numbers[j] = (i + 7) * j * 7919 % 1009;
		qsort(numbers, 100, sizeof *numbers, by_value);
	}
}

STEP take_signals(void)
{
	struct itimerval often = {{0, 700}, {0, 700}}, never = {0};
	signal(SIGUSR1, on_signal), signal(SIGALRM, on_signal);
	for (int i = 0; i < rounds; i++)
		raise(SIGUSR1);
	setitimer(ITIMER_REAL, &often, NULL), compute(), setitimer(ITIMER_REAL, &never, NULL);
}

static void *contend(void *result)
{
	for (int i = 0; i < rounds / 4; i++)
		pthread_mutex_lock(&lock), usleep(20), pthread_mutex_unlock(&lock);
	return result;
}

STEP threads(void)
{
	pthread_t t[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&t[i], NULL, contend, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(t[i], NULL);
}

STEP filter_system_calls(void)
{
	struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
				     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){2, code}))
		abort();
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (!strcmp(argv[1], "window")) {
		MARK(0xe701);
		spawn(argv + 2);
		MARK(0xe702);
		return 0;
	}
	if (!strcmp(argv[1], "seccomp"))
		filter_system_calls();
	rounds = atoi(argv[2]);
	system_calls(), ping_pong(), page_faults(), take_signals(), threads();
	for (int i = 0; i < rounds / 50; i++)
		spawn((char *[]){"/bin/true", NULL});
	return 0;
}
