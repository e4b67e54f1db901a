/* Puts counts in the order of the records: by image and offset. */
#ifndef DECODE_COUNT_SORT_H
#define DECODE_COUNT_SORT_H

#include "decode/count/count.h"

int compare_counts(const void *left, const void *right);

/* Gives each key once, with its sum. */
void counts_sort(struct count_source source, enum count_kind kind, struct count_listener listener);

#endif
