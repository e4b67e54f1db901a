/* ETMv3 and PTM, through OpenCSD's whole decoder, with its ranges checked. */
#ifndef OPENCSD_ETMV3_H
#define OPENCSD_ETMV3_H

#include "strand/engine.h"

extern const struct engine opencsd_etmv3_engine;

#endif
