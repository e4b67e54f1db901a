/* The etm-frames stage: aux records in, trace records out. */
#ifndef FRAME_STAGE_H
#define FRAME_STAGE_H

#include "record/stream.h"

/* Takes no options. */
extern const struct filter frame_stage;

#endif
