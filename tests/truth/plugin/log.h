/* The one file to which all threads and processes of a command append, read by execution.py.
 * An entry is three u32 (kind, tid, size) and a payload. */
#ifndef PLUGIN_LOG_H
#define PLUGIN_LOG_H

#include <stddef.h>
#include <stdint.h>

enum log_kind {
	LOG_SLICE = 'S',  /* packets that decode alone */
	LOG_MAP = 'M',	  /* "start end offset path" */
	LOG_FORK = 'F',	  /* "pid parent_tid" */
	LOG_EXEC = 'X',	  /* "path" */
	LOG_EXIT = 'E',	  /* the thread's end */
	LOG_SAMPLE = 'P', /* see sampler.c */
	LOG_COUNTS = 'C', /* lines from maps_print_binaries() and tally_print() */
};

void log_open(const char *stem);
void log_bytes(enum log_kind kind, uint32_t tid, const void *payload, size_t size);
void log_text(enum log_kind kind, uint32_t tid, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* 1, 2, 3... over all the command's processes. */
uint32_t log_next_task_number(void);

_Noreturn void die(const char *why);
void *allocate(size_t count, size_t size); /* zeroed */

#endif
