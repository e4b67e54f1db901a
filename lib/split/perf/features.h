/* The feature sections that describe a recording: machine, recorder, event names. */
#ifndef SPLIT_PERF_FEATURES_H
#define SPLIT_PERF_FEATURES_H

#include "split/perf/events.h"
#include "split/perf/scan.h"

struct perf_section {
	bool present;
	struct file_extent place;
	struct buffer bytes; /* empty for a feature that is not read whole */
};

/* Zeroed, it is empty. */
struct perf_features {
	struct perf_section sections[PERF_FEATURES];
};

/* Takes a section from its place in a file. */
int perf_features_load(struct perf_features *features, unsigned feature,
		       const struct file_extent *place, struct error *error);
/* Takes one from a FEATURE record. */
void perf_features_read_record(struct perf_features *features, struct perf_record *record);
void perf_features_free(struct perf_features *features);

struct cursor perf_feature(const struct perf_features *features, enum perf_feature feature);
/* The value of a feature that is one string, or NULL. */
const char *perf_feature_text(const struct perf_features *features, enum perf_feature feature);
/* A value from simpleperf's META_INFO, or NULL. */
const char *perf_feature_meta(const struct perf_features *features, const char *key);

bool perf_features_are_simpleperf(const struct perf_features *features);
void perf_features_name_events(const struct perf_features *features, struct perf_events *events);
/* Appends the recorder's command line, if it is known. */
void perf_features_command(const struct perf_features *features, struct buffer *text);

#endif
