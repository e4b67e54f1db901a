/* The etm-frames stage: aux records in, trace records out. */
#ifndef FRAMES_STAGE_H
#define FRAMES_STAGE_H

#include "record/stream.h"

/* Takes no options. */
extern const struct filter frame_stage;

#endif
