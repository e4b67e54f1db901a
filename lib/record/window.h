/* The round and window records, by which a stream marks the passing of time. */
#ifndef RECORD_WINDOW_H
#define RECORD_WINDOW_H

#include "record/writer.h"

struct round {
	uint64_t time;		  /* all that ends by then has been written */
	uint64_t next_start_time; /* no later chunk or sample starts before it */
};

/* Also flushes the writer. */
void round_write(struct writer *writer, const struct round *round);
int round_read(const struct record *record, struct round *round, struct error *error);

/* Times, both included. */
struct time_window {
	uint64_t start_time, time;
};

/* Starts the record. */
void window_begin(struct writer *writer, const struct time_window *window);
int window_read(const struct record *record, struct time_window *window, struct error *error);

#endif
