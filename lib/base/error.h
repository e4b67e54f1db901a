/* Failures for the caller to report, and remarks for the user. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* A function that takes one of these returns 0, or -1 with the message set. */
struct error {
	char message[4096];
};

/* All three return -1. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Appends ": " and the text for errno. */
int error_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts a place, and ": ", before the message that is there. */
int error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

void remark_set_program(const char *name);
void remark_set_quiet(bool quiet);
const char *remark_program(void);
bool remark_is_quiet(void);

/* "program: text" on stderr, unless --quiet. Newlines pass; other controls are escaped. */
void remark(const char *format, ...) PRINTF_LIKE(1);
/* The same, unless it has been said: for what each of many recordings would repeat. */
void remark_once(const char *format, ...) PRINTF_LIKE(1);
/* The same as remark(), even with --quiet. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* For the two faults that no caller can mend: no memory, and a stream that cannot be written.
 * Removes unfinished output files and exits with status 1. */
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1);

/* Runs before fatal() exits. */
void fatal_set_cleanup(void (*cleanup)(void));

#endif
