/* Our own decoder for ETMv4 and ETE. It walks A64 itself, and asks OpenCSD about A32 and T32. */
#ifndef FAST_ENGINE_H
#define FAST_ENGINE_H

#include "count/census.h"
#include "strand/engine.h"

extern const struct engine fast_engine;

/* What the engine keeps for one thread: the `shared` of its open(). */
struct fast_state;

/* With a census, most ranges and branches go there and not to the strand's sink. */
struct fast_state *fast_state_new(struct census *census, struct ledger *ledger);
/* Moves the counts that it still holds to a census, which may be another, and to its ledger. */
void fast_state_harvest(struct fast_state *state, struct census *census);
void fast_state_free(struct fast_state *state);

#endif
