/* The kinds of AUX data, and the chunks that are made of it. */
#ifndef SPLIT_PERF_AUX_H
#define SPLIT_PERF_AUX_H

#include "split/perf/rings.h"

struct perf_hw_id {
	uint64_t word;
	int32_t cpu;
	struct file_extent place;
};

struct perf_aux {
	struct perf_rings rings;

	bool described; /* there was an AUXTRACE_INFO record */
	uint32_t type;
	struct buffer info; /* the words of that record */
	struct file_extent info_place;
	VEC(struct perf_hw_id) hw_ids;
	struct unit_clock clock;

	/* Set by the kind's `read_units`. */
	VEC(struct unit) units;
	struct table first_units; /* by CPU */
	bool snapshot;
};

/* A row of the table of kinds. One that we cannot decode has only a name. */
struct perf_aux_kind {
	const char *name;
	int (*read_units)(struct perf_aux *aux, struct error *error);
	/* Sets the piece's format, and its unit or sink. False if no unit can have made it. */
	bool (*place_chunk)(const struct perf_aux *aux, const struct perf_mark *mark,
			    struct piece *piece);
};

extern const struct perf_aux_kind perf_coresight;

struct perf_aux perf_aux_new(void);
void perf_aux_free(struct perf_aux *aux);

/* Takes an AUXTRACE_INFO, AUX_OUTPUT_HW_ID or TIME_CONV record. */
void perf_aux_read(struct perf_aux *aux, const struct perf_events *events,
		   struct perf_record *record);

void perf_aux_add_unit(struct perf_aux *aux, const struct unit *unit);
/* The first unit of a CPU, or NULL. */
struct unit *perf_aux_unit(const struct perf_aux *aux, int32_t cpu);

/* NULL without an AUXTRACE_INFO record. */
const struct perf_aux_kind *perf_aux_kind(const struct perf_aux *aux);

/* After the last record: finds the units, and pairs the chunks with their bytes. */
int perf_aux_prepare(struct perf_aux *aux, const struct perf_events *events, struct error *error);

#endif
