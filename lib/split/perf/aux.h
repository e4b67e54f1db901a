/* The kinds of AUX data, and the chunks that are made of it. */
#ifndef SPLIT_PERF_AUX_H
#define SPLIT_PERF_AUX_H

#include "split/perf/rings.h"
#include "split/perf/spe.h"

struct perf_hw_id {
	struct {
		uint64_t word;
		int64_t cpu;
	} key;
	struct file_extent place;
};

struct perf_aux {
	struct perf_rings rings;

	bool described; /* there was an AUXTRACE_INFO record */
	uint32_t type;
	struct buffer info; /* the words of that record */
	struct file_extent info_place;
	struct table hw_ids;
	struct unit_clock clock;

	/* Set by the kind's `read_units`. */
	VEC(struct unit) units;
	struct table first_units; /* by CPU */
	bool snapshot;
	struct perf_spe spe;

	bool units_are_read;		/* and no record since has changed them */
	VEC(struct unit) written_units; /* by id */
};

/* An unbroken stretch of a chunk. */
struct perf_stretch {
	const struct perf_mark *mark;
	const struct chunk *chunk;
	const struct file_extent *extents;
	size_t extent_count;
	bool starts_chunk;
};

/* A row of the table of kinds. One that we cannot decode has only a name. */
struct perf_aux_kind {
	const char *name;
	int (*read_units)(struct perf_aux *aux, struct error *error);
	/* Sets the piece's format, and its unit or sink. False if no unit can have made it. */
	bool (*place_chunk)(const struct perf_aux *aux, const struct perf_mark *mark,
			    struct piece *piece);

	/* In place of that, for data that becomes samples and not chunks. */
	int (*write_samples)(struct perf_aux *aux, const struct perf_stretch *stretch,
			     struct input *input, struct perf_sums *sums, struct error *error);
	void (*report)(const struct perf_aux *aux, struct input *input);
};

extern const struct perf_aux_kind perf_coresight, perf_arm_spe;

struct perf_aux perf_aux_new(const struct perf_events *events,
			     const struct perf_features *features);
void perf_aux_free(struct perf_aux *aux);

/* Takes an AUXTRACE_INFO, AUX_OUTPUT_HW_ID or TIME_CONV record. */
void perf_aux_read(struct perf_aux *aux, const struct perf_events *events,
		   struct perf_record *record);

void perf_aux_add_unit(struct perf_aux *aux, const struct unit *unit);
/* The first unit of a CPU, or NULL. */
struct unit *perf_aux_unit(const struct perf_aux *aux, int32_t cpu);

/* NULL without an AUXTRACE_INFO record. */
const struct perf_aux_kind *perf_aux_kind(const struct perf_aux *aux);

/* Finds the units, as far as the records have told of them. */
int perf_aux_prepare(struct perf_aux *aux, const struct perf_events *events, struct error *error);

/* After that: pairs the chunks up to a time with their bytes. See perf_rings_pair(). */
int perf_aux_pair(struct perf_aux *aux, uint64_t until, struct error *error);

/* Writes the units that are new or have changed: `all`, or those that can have made trace yet. */
void perf_aux_write_units(struct perf_aux *aux, struct writer *out, bool all);

#endif
