/* etm-decode as a filter. Its options are a struct decode_options. */
#ifndef DECODE_STAGE_H
#define DECODE_STAGE_H

#include "decode/options.h"
#include "record/stream.h"

extern const struct filter decode_stage;

#endif
