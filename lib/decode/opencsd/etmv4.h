/* ETMv4 and ETE. OpenCSD parses the packets and decodes the instructions. Its own joining of the
 * two is not used, since 1.3.3 gets the return stack, speculation and exceptions wrong. */
#ifndef DECODE_OPENCSD_ETMV4_H
#define DECODE_OPENCSD_ETMV4_H

#include "decode/engine.h"

extern const struct engine opencsd_etmv4_engine;

#endif
