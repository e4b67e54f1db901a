/* The sink that writes trace as the entries of a branch list. An entry is checked against the
 * binary's file as it grows, so replaying it gives what ran. It runs on one thread. */
#ifndef DECODE_REPLAY_BRANCH_LIST_SINK_H
#define DECODE_REPLAY_BRANCH_LIST_SINK_H

#include "decode/element.h"
#include "record/writer.h"

enum {
	BRANCH_LIST_ENTRY_LIMIT = 256,	   /* atoms, so that long loops give entries that repeat */
	BRANCH_LIST_TABLE_LIMIT = 1 << 18, /* distinct entries held before they are written out */
};

struct branch_list_sink;

struct branch_list_sink *branch_list_sink_new(struct writer *out);
void branch_list_sink_free(struct branch_list_sink *list);

struct sink branch_list_sink(struct branch_list_sink *list);

/* Writes what is still held. Returns how many instructions no entry could describe. */
uint64_t branch_list_sink_finish(struct branch_list_sink *list);

#endif
