/* usage: tasks [threads | fork [COMMAND...] | exec COMMAND... | reload LIBRARY...] */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

enum { THREAD_COUNT = 3 };

static void *thread_main(void *amount)
{
	work(*(unsigned *)amount);
	return NULL;
}

static int run_threads(void)
{
	pthread_t threads[THREAD_COUNT];
	unsigned amounts[THREAD_COUNT] = {100, 200, 300};
	int status = 0;

	for (int i = 0; i < THREAD_COUNT; i++)
		status |= pthread_create(&threads[i], NULL, thread_main, &amounts[i]);
	work(50);
	for (int i = 0; i < THREAD_COUNT; i++)
		status |= pthread_join(threads[i], NULL);
	return status;
}

/* The child runs `command`, if there is one. */
static int run_child(char **command)
{
	int status = 1;

	if (fork() == 0) {
		work(100);
		_exit(*command ? execv(*command, command) : 0);
	}
	work(150);
	wait(&status);
	work(20);
	return status != 0;
}

/* Fails unless all the libraries come to lie at one address. */
static int reload(char **paths)
{
	void *base = NULL;

	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);
		unsigned (*entry)(void) = library ? dlsym(library, "entry") : NULL;
		Dl_info where;

		if (!entry || !dladdr(entry, &where) || (base && base != where.dli_fbase))
			return 1;
		base = where.dli_fbase;
		entry();
		dlclose(library);
	}
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "work";

	work(30);
	if (strcmp(mode, "threads") == 0)
		return run_threads();
	if (strcmp(mode, "fork") == 0)
		return run_child(argv + 2);
	if (strcmp(mode, "exec") == 0)
		return execv(argv[2], argv + 2);
	if (strcmp(mode, "reload") == 0)
		return reload(argv + 2);
	return 0;
}
