#include "decode/flow/engine_state.h"

#include "arm/batch.h"
#include "arm/registers.h"
#include "decode/flow/edge_counts.h"
#include "decode/opencsd/etmv3_ptm.h"

enum { MANY_VIEWS = 64, MANY_BLOCKS = 128 << 10 };

struct engine_state *engine_state_new(struct counters *counters, struct statistics *stats)
{
	struct engine_state *state = must_calloc(1, sizeof *state);

	graph_init(&state->graph);
	state->graph.like_simpleperf = counters && counters->options.like_simpleperf;
	state->counters = counters;
	state->stats = stats;
	return state;
}

void engine_state_pack(struct engine_state *state)
{
	run_table_flush(&state->graph);
	state->stats->instructions += graph_instructions(&state->graph);
	state->stats->newer_branches |= state->graph.followed_newer;
	count_lists_add(&state->packed, graph_counts(&state->graph));
	if (state->counters)
		graph_clear(&state->graph);
}

void engine_state_free(struct engine_state *state)
{
	for (int i = 0; i < 4; i++)
		opencsd_walker_free(state->opencsd[i / 2][i % 2]);
	VEC_EACH (decoder, &state->etmv3_ptm)
		etmv3_ptm_free(*decoder);
	VEC_FREE(&state->etmv3_ptm);
	count_lists_free(&state->packed);
	graph_free(&state->graph);
	free(state);
}

/* With views for each traced thread, the graph would grow with the threads times the code. */
static void pack_if_crowded(struct engine_state *state)
{
	if (!state->counters->options.per_thread || state->graph.views.count < MANY_VIEWS ||
	    state->graph.block_count < MANY_BLOCKS)
		return;
	engine_state_pack(state);
}

void engine_state_make_room(struct engine_state *state, size_t bytes)
{
	uint64_t atoms = ATOMS_IN_BYTE_LIMIT * (uint64_t)bytes;

	if (!state->counters)
		return;
	pack_if_crowded(state);
	state->atoms_since_room += atoms;
	if (state->atoms_since_room <= GRAPH_ROOM)
		return;
	state->stats->instructions += graph_make_room(&state->graph, state->counters);
	state->atoms_since_room = atoms;
}

struct walker engine_state_walker(struct engine_state *state, struct trace_stream *trace)
{
	const struct unit *unit = &trace->unit;
	struct parser parser = parser_for(unit);
	struct opencsd_walker **opencsd = &state->opencsd[parser.wfx_is_p0][parser.m_profile];

	if (!*opencsd)
		*opencsd = opencsd_walker_new(unit);
	return (struct walker){
		.trace = trace,
		.graph = &state->graph,
		.opencsd = *opencsd,
		.style = {.wfx_is_p0 = parser.wfx_is_p0,
			  .return_stack = unit->configr & TRCCONFIGR_RS},
		.per_thread = state->counters && state->counters->options.per_thread,
	};
}
