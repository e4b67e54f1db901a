/* The sink that writes trace as the entries of a branch list. An entry is checked against the
 * binary's file as it grows, so replaying it gives what ran. It runs on one thread. */
#ifndef DECODE_REPLAY_BRANCH_LIST_SINK_H
#define DECODE_REPLAY_BRANCH_LIST_SINK_H

#include "decode/element.h"
#include "record/writer.h"

enum {
	LISTER_ENTRY_LIMIT = 256,     /* atoms, so that long loops give entries that repeat */
	LISTER_TABLE_LIMIT = 1 << 18, /* distinct entries held before they are written out */
};

struct lister;

struct lister *lister_new(struct writer *out);
void lister_free(struct lister *lister);

struct sink lister_sink(struct lister *lister);

/* Writes what is still held. Returns how many instructions no entry could describe. */
uint64_t lister_finish(struct lister *lister);

#endif
