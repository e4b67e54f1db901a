/* Writes a branch list as one bare message, the container that every simpleperf reads. */
#ifndef AGGREGATE_FORMAT_BRANCH_LIST_WRITER_H
#define AGGREGATE_FORMAT_BRANCH_LIST_WRITER_H

#include "record/atoms.h"

struct branchlist_writer;

struct branchlist_writer *branchlist_writer_new(void);

/* Entries come summed, with those of one binary together, and of one start. */
void branchlist_writer_add(struct branchlist_writer *writer, const struct atoms_record *entry);

/* Appends the list, and frees the writer. */
void branchlist_writer_finish(struct branchlist_writer *writer, struct buffer *out);

#endif
