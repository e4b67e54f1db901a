/* The element records of --emit elements. */
#ifndef DECODE_LISTING_ELEMENTS_H
#define DECODE_LISTING_ELEMENTS_H

#include "decode/element.h"
#include "decode/image_ids.h"

struct sink element_listing(struct image_ids *image_ids, bool with_times);

#endif
