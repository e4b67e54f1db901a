/* The best order for the blocks of each function that ran. */
#ifndef AGGREGATE_PROPELLER_CLUSTERS_H
#define AGGREGATE_PROPELLER_CLUSTERS_H

#include "aggregate/profile/profile.h"
#include "record/blocks.h"

struct cluster {
	const struct block_range *entry; /* which has the function's symbols */
	VEC(uint32_t) ids;		 /* of its blocks, in their new order */
	bool has_cold_part;		 /* of the blocks that `ids` leaves out */
	uint64_t size;			 /* of the blocks that ran */
	uint64_t bytes;			 /* that ran, counting every pass */
};

typedef VEC(struct cluster) cluster_list;

/* The image must have a `debug` record. The densest function comes first. */
cluster_list clusters_of_image(const struct profile_image *image);
void clusters_free(cluster_list *clusters);

#endif
