/* What the engines keep for one thread, from one trace stream to the next. */
#ifndef DECODE_FLOW_ENGINE_STATE_H
#define DECODE_FLOW_ENGINE_STATE_H

#include "decode/count/count_lists.h"
#include "decode/count/counters.h"
#include "decode/flow/walk.h"

struct engine_state {
	struct graph graph;
	struct count_lists packed;
	struct counters *counters;
	struct statistics *stats;
	uint64_t atoms_since_room;	      /* at most */
	struct opencsd_walker *opencsd[2][2]; /* by `wfx_is_p0` and `m_profile`; or NULL */
	VEC(struct etmv3_ptm *) etmv3_ptm;    /* open or idle */
};

/* With counters, most ranges and branches are counted in the graph, and reach no sink. */
struct engine_state *engine_state_new(struct counters *counters, struct statistics *stats);
/* Brings the statistics up to date and, with counters, moves the graph's counts to `packed`. No
 * node outlasts that. */
void engine_state_pack(struct engine_state *state);
void engine_state_free(struct engine_state *state);

/* Before counting this many bytes of trace. It may clear the graph, so no node outlasts it. */
void engine_state_make_room(struct engine_state *state, size_t bytes);

struct walker engine_state_walker(struct engine_state *state, struct trace_stream *trace);

#endif
