#include "base/interrupt.h"

#include "base/output.h"

#include <signal.h>

static volatile sig_atomic_t deferring, deferred;

static void on_interrupt(int number)
{
	if (deferring && !deferred) {
		deferred = true;
		return;
	}
	output_remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

void interrupt_defer(void)
{
	const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
	struct sigaction old;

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

bool interrupt_is_deferred(void)
{
	return deferred;
}
