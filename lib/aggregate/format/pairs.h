/* One binary's ranges and taken branches as pairs of addresses, in a consumer's convention. */
#ifndef AGGREGATE_FORMAT_PAIRS_H
#define AGGREGATE_FORMAT_PAIRS_H

#include "aggregate/profile/format.h"

struct pair {
	uint64_t from, to, count;
};

enum pair_addresses {
	PAIR_OFFSETS,
	PAIR_VADDRS,
	PAIR_VADDRS_FROM_BASE, /* less the address of the first segment */
};

struct pair_rules {
	enum pair_addresses addresses;
	uint64_t outside;   /* stands for any address in another binary */
	bool entries;	    /* add calls and jumps from other binaries */
	bool fall_throughs; /* with `entries`: add branches not taken, and fill `returns` */
};

typedef TALLY(struct pair) pair_list;

struct pairs {
	pair_list ranges, branches; /* sorted */
	pair_list mispredictions;   /* of those of the branches that have any */
	pair_list returns;	    /* the addresses returned to, each as a range of its own */
};

/* Call pairs_free() whatever the result. */
int pairs_collect(struct pairs *pairs, const struct format_job *job,
		  const struct profile_image *image, struct pair_rules rules, struct error *error);
void pairs_free(struct pairs *pairs);

/* Their number, then a line for each: "10c->2f0:7". */
void pairs_print(struct writer *out, const pair_list *list, const char *joint);

#endif
