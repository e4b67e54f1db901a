#include "base/interrupt.h"

#include "base/file.h"
#include "base/output.h"

#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t deferring, deferred;
static const char *volatile first_notice;

static void on_interrupt(int number)
{
	if (deferring && !deferred) {
		deferred = true;
		if (first_notice)
			file_write_all(STDERR_FILENO, first_notice, strlen(first_notice));
		return;
	}
	output_remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

void interrupt_defer(const char *notice)
{
	const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
	struct sigaction old;

	first_notice = notice;
	deferring = true;
	if (sigaction(SIGINT, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
		sigaction(SIGINT, &action, NULL);
}

void interrupt_allow(void)
{
	deferring = false;
	if (deferred)
		raise(SIGINT);
}
