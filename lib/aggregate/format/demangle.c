#include "aggregate/format/demangle.h"

#include "base/memory.h"
#include "base/text.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

/* A short name can refer to its own parts so often that its meaning would fill any memory, or take
 * years to work out. The demangler's callback form allocates nothing, so we may jump out of it. */
enum { DEMANGLED_LIMIT = 64 << 10, DEMANGLE_MICROSECONDS_LIMIT = 100000 };

#define LINKER_PREFIX "__dl_"

static char text[DEMANGLED_LIMIT];
static size_t length;
static sigjmp_buf give_up;

static void collect(const char *piece, size_t size, void *unused)
{
	(void)unused;
	if (size > sizeof text - length)
		siglongjmp(give_up, 1);
	memcpy(text + length, piece, size);
	length += size;
}

static void on_timeout(int signal_number)
{
	(void)signal_number;
	siglongjmp(give_up, 1);
}

static void set_timeout(long microseconds)
{
	sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_timeout, .sa_flags = SA_NODEFER},
		  NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

/* Rust's older names are also valid C++ names, so Rust goes first. */
static bool try_demanglers(const char *symbol)
{
	if (sigsetjmp(give_up, 0))
		return false;
	set_timeout(DEMANGLE_MICROSECONDS_LIMIT);
	length = 0;
	if (!rust_demangle_callback(symbol, DMGL_PARAMS, collect, NULL)) {
		length = 0;
		if (!cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, collect, NULL))
			length = 0;
	}
	set_timeout(0);
	return length > 0;
}

char *demangle(const char *symbol)
{
	/* Android's linker puts this before all its symbols. simpleperf shows the same label. */
	bool of_linker = text_starts_with(symbol, LINKER_PREFIX);
	char *bare, *result = NULL;
	size_t end;

	symbol += of_linker ? strlen(LINKER_PREFIX) : 0;
	end = strcspn(symbol, "@"); /* a version, or @plt */
	if (!text_starts_with(symbol, "_Z") && !text_starts_with(symbol, "_R"))
		return NULL;
	bare = must_strndup(symbol, end);
	if (try_demanglers(bare))
		result = must_asprintf("%s%.*s%s", of_linker ? "[linker]" : "", (int)length, text,
				       symbol + end);
	else
		set_timeout(0);
	free(bare);
	return result;
}
