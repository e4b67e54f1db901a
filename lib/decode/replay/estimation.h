/* Estimates counts from samples that hold no path: SPE's branches or, failing those, PCs. */
#ifndef DECODE_REPLAY_ESTIMATION_H
#define DECODE_REPLAY_ESTIMATION_H

#include "base/names.h"
#include "base/table.h"

struct estimation {
	struct table branches; /* struct count, with `not_taken` */
	struct table pcs;      /* by event */
	struct names events;
	uint64_t branch_samples;
};

struct estimation estimation_new(void);
void estimation_free(struct estimation *estimation);

#endif
