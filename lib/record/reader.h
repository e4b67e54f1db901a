/* Reads record streams from a descriptor, and checks their framing. */
#ifndef RECORD_READER_H
#define RECORD_READER_H

#include "record/record.h"

struct reader;

/* `name` is for messages and must outlive the reader. The descriptor stays the caller's.
 * A terminal is wrong usage, and ends the program. */
struct reader *reader_new(int fd, const char *name, bool unframed);
void reader_free(struct reader *reader);

/* 1 with a record, 0 after the last, -1 on failure. Every record comes between a begin and an end,
 * which are `implied` where the input lacks them. Unless the reader is `unframed`, such input
 * then fails in place of that end. */
int reader_next(struct reader *reader, struct record *record, struct error *error);

/* For record/scan.h: the whole lines that have arrived and are not yet read, which start at the
 * result and stop at `end`. There are none outside a stream. */
const char *reader_waiting(const struct reader *reader, const char **end);
/* Goes on at `next`, which is `lines` lines into those. */
void reader_skip(struct reader *reader, const char *next, uint64_t lines);

#endif
