/* Arm SPE's AUX data, which becomes sample records. */
#ifndef SPLIT_PERF_SPE_H
#define SPLIT_PERF_SPE_H

#include "arm/spe.h"
#include "split/perf/features.h"
#include "split/perf/rings.h"
#include "split/perf/sample_sum.h"
#include "split/perf/spe_tasks.h"

struct perf_aux;

struct perf_spe {
	const struct perf_events *events;
	const struct perf_features *features;
	struct spe_tasks tasks;
	struct table cpus;
	uint32_t pmu_type;
	bool unreadable; /* its metadata is, so only the rest of the recording is read */

	struct buffer bytes;
	struct spe_parser parser;
	uint64_t written, damaged, unfinished, without_thread;
};

struct perf_spe perf_spe_new(const struct perf_events *events,
			     const struct perf_features *features);
void perf_spe_free(struct perf_spe *spe);

/* Takes any record, and learns from those that say which thread ran. */
void perf_spe_note(struct perf_aux *aux, const struct perf_record *record);

#endif
