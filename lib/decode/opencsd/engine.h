/* The reference engine, and the only one for ETMv3 and PTM. It takes no shared state. */
#ifndef DECODE_OPENCSD_ENGINE_H
#define DECODE_OPENCSD_ENGINE_H

#include "decode/engine.h"

extern const struct engine opencsd_engine;

#endif
