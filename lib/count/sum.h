/* Writes the sum of counts as range and branch records, by image and offset. */
#ifndef COUNT_SUM_H
#define COUNT_SUM_H

#include "count/catalog.h"
#include "count/count.h"

typedef VEC(struct count_source) count_sources;

void sum_write(const count_sources *sources, struct catalog *catalog);

#endif
