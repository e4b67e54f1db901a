/* The reference engine, and the only one for ETMv3 and PTM. It takes no shared state. */
#ifndef OPENCSD_ENGINE_H
#define OPENCSD_ENGINE_H

#include "strand/engine.h"

extern const struct engine opencsd_engine;

#endif
