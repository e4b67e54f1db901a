/* The element records of --emit elements. */
#ifndef LISTING_ELEMENTS_H
#define LISTING_ELEMENTS_H

#include "count/catalog.h"
#include "strand/element.h"

struct sink element_listing(struct catalog *catalog);

#endif
