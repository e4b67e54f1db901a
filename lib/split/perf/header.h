/* The head of a perf.data file: where its events, records and features are. */
#ifndef SPLIT_PERF_HEADER_H
#define SPLIT_PERF_HEADER_H

#include "split/perf/features.h"

struct perf_header {
	enum perf_layout layout;
	bool rebuilt; /* there was none, which only simpleperf leaves */
	struct file_extent records;
};

bool perf_header_has_magic(const uint8_t *head, size_t size);
bool perf_header_is_of_pipe(struct cursor head);
/* Also true of a file that simpleperf left without a header. */
bool perf_header_recognise(const struct file_extent *file);

int perf_header_read(struct perf_header *header, const struct file_extent *file,
		     struct perf_events *events, struct perf_features *features,
		     struct error *error);

#endif
