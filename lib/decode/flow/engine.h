/* Our own decoder for ETMv4 and ETE. It walks A64 itself, and asks OpenCSD about A32 and T32. */
#ifndef DECODE_FLOW_ENGINE_H
#define DECODE_FLOW_ENGINE_H

#include "decode/count/counters.h"
#include "decode/engine.h"

extern const struct engine fast_engine;

/* What the engine keeps for one thread: the `shared` of its open(). */
struct fast_state;

/* With a set of counters, most ranges and branches are counted in the state, and reach no sink. */
struct fast_state *fast_state_new(struct counters *counters, struct statistics *stats);
/* Once, after the last trace stream: brings the statistics up to date, and returns the counts that
 * the counters lacks. They last as long as the state. */
struct count_source fast_state_finish(struct fast_state *state);
void fast_state_free(struct fast_state *state);

#endif
