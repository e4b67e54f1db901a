/* Items of one size, kept in a temporary file and given back in order, in little memory. */
#ifndef AGGREGATE_FORMAT_SORTER_H
#define AGGREGATE_FORMAT_SORTER_H

#include "base/error.h"

#include <stddef.h>

struct sorter;

/* `compare` must order all items; NULL keeps the order in which they were added. */
struct sorter *sorter_new(size_t item_size, int (*compare)(const void *, const void *));
void sorter_free(struct sorter *sorter); /* accepts NULL */

/* A failure is reported by sorter_replay(). */
void sorter_add(struct sorter *sorter, const void *item);

/* Leaves the sorter empty. */
int sorter_replay(struct sorter *sorter, void (*take)(void *context, const void *item),
		  void *context, struct error *error);

#endif
