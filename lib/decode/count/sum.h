/* Writes the sum of counts as range and branch records, by image and offset. */
#ifndef DECODE_COUNT_SUM_H
#define DECODE_COUNT_SUM_H

#include "decode/count/count_lists.h"
#include "decode/image_ids.h"
#include "record/weight.h"

void sum_write(const struct count_lists *counts, enum weight weight, struct image_ids *image_ids);

#endif
