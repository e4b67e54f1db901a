/* The packet records of --emit packets. */
#ifndef DECODE_LISTING_PACKETS_H
#define DECODE_LISTING_PACKETS_H

#include "decode/engine.h"

/* Its `shared` is the `self` of the sink below. */
extern const struct engine packet_lister;

/* A sink that writes nothing, since no code is followed. free() its `self`. */
struct sink packet_listing_open(struct writer *out, bool by_opencsd);

#endif
