/* What samples say of single instructions, and the two ways to make counts of it. Only this folder
 * uses this. */
#ifndef DECODE_REPLAY_ESTIMATOR_H
#define DECODE_REPLAY_ESTIMATOR_H

#include "decode/count/counters.h"
#include "image/function_bounds.h"

struct sampled_place {
	struct sampled_place_key {
		struct image *image;
		uint64_t offset;
		int32_t pid, tid;
	} key;
	uint64_t samples;		     /* of the PC */
	uint64_t arrivals, taken, not_taken; /* of SPE's branches */
};

/* Those of one image and one owner, by offset. */
struct sampled_places {
	const struct sampled_place *items;
	size_t count;
};

struct range_estimator {
	struct counters *counters;
	struct function_finder *functions;
};

/* Both add to the counters. */
void estimate_from_branches(const struct range_estimator *estimator, struct sampled_places places);
void estimate_from_pcs(const struct range_estimator *estimator, struct sampled_places places);

/* A count of the place's image and owner, with nothing else set. */
static inline struct count count_like(const struct sampled_place *place)
{
	return (struct count){
		.key = {.image = place->key.image, .pid = place->key.pid, .tid = place->key.tid}};
}

/* Adds a range of A64 code, unless its count is 0. */
void estimate_add_range(const struct range_estimator *estimator, const struct sampled_place *like,
			uint64_t start, uint64_t last, uint64_t count, uint64_t not_taken);

/* amount * part / whole, to the nearest, for a part that is at most the whole; 0 if that is 0. */
static inline uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it has no 128 bits */
	return whole ? (uint64_t)(((unsigned __int128)amount * part + whole / 2) / whole) : 0;
}

#endif
