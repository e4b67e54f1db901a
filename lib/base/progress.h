/* A line of progress on stderr, when that is a terminal and the run is long. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	uint64_t total, done; /* bytes; a total of 0 is unknown */
	double started, shown;
	bool enabled, visible;
};

void progress_start(struct progress *progress, uint64_t total);
void progress_add(struct progress *progress, uint64_t bytes);
/* Erases the line. */
void progress_stop(struct progress *progress);

#endif
