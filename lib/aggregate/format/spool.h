/* Items of one size, kept in a temporary file and given back in order, in little memory. */
#ifndef AGGREGATE_FORMAT_SPOOL_H
#define AGGREGATE_FORMAT_SPOOL_H

#include "base/error.h"

#include <stddef.h>

struct spool;

/* `compare` must order all items; NULL keeps the order in which they were added. */
struct spool *spool_new(size_t item_size, int (*compare)(const void *, const void *));
void spool_free(struct spool *spool); /* accepts NULL */

/* A failure is reported by spool_replay(). */
void spool_add(struct spool *spool, const void *item);

/* Leaves the spool empty. */
int spool_replay(struct spool *spool, void (*take)(void *context, const void *item), void *context,
		 struct error *error);

#endif
