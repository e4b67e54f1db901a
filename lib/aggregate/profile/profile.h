/* The sum of any number of record streams. After profile_finish() everything in it is in an order
 * that does not depend on the order of the input, and equal texts are equal pointers. */
#ifndef AGGREGATE_PROFILE_PROFILE_H
#define AGGREGATE_PROFILE_PROFILE_H

#include "aggregate/profile/tally.h"
#include "aggregate/profile/thread_names.h"
#include "aggregate/profile/tree.h"
#include "aggregate/profile/weights.h"
#include "base/names.h"
#include "base/number.h"
#include "record/atoms.h"
#include "record/code.h"
#include "record/counted.h"
#include "record/inference.h"
#include "record/losses.h"
#include "record/segments.h"

#include <regex.h>

#define NO_VADDR UINT64_MAX

/* What is kept of the input, so that a format pays only for what it uses. */
enum profile_keeps {
	KEEP_COUNTS = 1 << 0,	/* ranges and branches */
	KEEP_PLACES = 1 << 1,	/* link-time addresses and symbols */
	KEEP_LINES = 1 << 2,	/* function and debug records */
	KEEP_STACKS = 1 << 3,	/* the call tree from trace */
	KEEP_CONTEXTS = 1 << 4, /* counts stay apart by owner.stack; needs KEEP_STACKS */
	KEEP_THREADS = 1 << 5,	/* counts stay apart by owner.pid and owner.tid */
	KEEP_SAMPLES = 1 << 6,
	KEEP_ATOMS = 1 << 7,
	KEEP_SITES = 1 << 8, /* calls stay apart by where they were made, as with KEEP_CONTEXTS */
	KEEP_CALLS = 1 << 9, /* call records, which only a streamer sees */
	KEEP_LISTINGS = 1 << 10,  /* packet and element records, likewise */
	KEEP_HOT_PATHS = 1 << 11, /* with KEEP_CONTEXTS: cold ones merge, as the options say */
	KEEP_CODE = 1 << 12,
	KEEP_SAMPLED_THREADS = 1 << 13, /* samples stay apart by pid and tid */
};

struct profile_range {
	uint64_t start, last;
	uint64_t count, not_taken;
	struct owner owner; /* `stack` is a node of profile.stacks */
	uint32_t insns;	    /* 0 if unknown */
	uint64_t cycles, nanoseconds;
};

struct profile_branch {
	uint64_t from, to;
	struct profile_image *to_image; /* NULL, with `to` 0, if unknown */
	uint64_t count;
	struct owner owner;
	enum branch_kind kind;
	uint64_t mispredicted;
};

struct profile_atoms {
	uint64_t kernel_start, vaddr;
	const char *atoms;
	uint64_t count;
	bool thumb, has_kernel_start;
};

/* What va-resolve said of an offset. */
struct profile_place {
	uint64_t key; /* the offset */
	uint64_t vaddr;
	const char *symbol; /* or NULL */
};

/* Calls and jumps to an offset from other images. */
struct profile_arrival {
	uint64_t key;
	uint64_t count;
};

/* Where the linker's stub at an offset led, in the same image. */
struct profile_stub {
	uint64_t key;
	uint64_t target;
};

struct profile_image {
	uint32_t index;	      /* in profile.images */
	const char *identity; /* equal for the same binary */
	const char *path;     /* the first of `paths` */
	VEC(const char *) paths;
	const char *build_id, *file, *kind, *anchor; /* or NULL */
	segment_list segments;
	bool mixed_builds; /* files that differ were taken for it, having no build id */
	bool excluded;	   /* here only because other images refer to it */
	TALLY(struct profile_range) ranges;    /* by start, last and owner */
	TALLY(struct profile_branch) branches; /* by from, to_image, to, kind and owner */
	TALLY(struct profile_atoms) atoms;
	struct table places;
	struct table arrivals, stubs; /* with KEEP_PLACES or KEEP_LINES: see arrivals.h */
	struct lines *lines;	      /* NULL if no function or debug record came */
	struct code_list *code;	      /* NULL if no code record came */
};

struct profile_sample {
	struct {
		const char *event, *unit; /* or NULL */
		uint32_t node;		  /* of profile.sampled */
		int32_t pid, tid;	  /* -1 without KEEP_SAMPLED_THREADS */
		uint16_t has_period;
		uint16_t subset; /* these are among the samples of another event too */
	} key;
	uint64_t count, period, latency;
};

struct profile_gap {
	struct {
		const char *reason, *path, *build_id;
	} key;
	const char *detail;
	uint64_t count, bytes;
};

/* What carries weight in the input, and in what units. */
enum input_kind {
	INPUT_RANGES,	    /* instructions in ranges that name no stack */
	INPUT_STACK_RANGES, /* instructions in those that do, which the stacks hold too */
	INPUT_BRANCHES,	    /* taken branches */
	INPUT_STACKS,	    /* instructions */
	INPUT_SAMPLES,
	INPUT_ATOMS,	/* runs of the entries of a branch list */
	INPUT_CALLS,	/* records */
	INPUT_LISTINGS, /* records */
	INPUT_KINDS,
};

/* What came in, kept or not, to explain an empty or a short profile. */
struct profile_contents {
	uint64_t records[RECORD_END + 1];
	uint64_t unresolved_samples;
	uint64_t weights[INPUT_KINDS];
	uint64_t partial_profiles;
	bool decoded_bytes_unknown; /* a stream had counts or gaps, and no such total */
	const char *first_unknown;  /* the place and type of a RECORD_OTHER, or NULL */
	struct table totals;	    /* of the end records: struct profile_total */
};

struct profile_total {
	const char *key;
	uint64_t amount;
};

/* What counts rest on, the best last. See basis.h. */
enum count_basis { BASIS_NONE, BASIS_PC_SAMPLES, BASIS_BRANCH_SAMPLES, BASIS_PATHS };

struct profile {
	unsigned keeps;
	VEC(struct profile_image *) images; /* by path */
	struct frames frames;
	struct tree stacks;		       /* from trace */
	struct context_counts *context_counts; /* if set, cold contexts merge in profile_finish() */
	struct tree sampled;  /* the stacks of the samples, each under its thread; no counts */
	struct table samples; /* struct profile_sample */
	struct table gaps;    /* struct profile_gap */
	struct losses losses; /* the gaps again, by reason */
	struct inferences inferences;
	struct profile_weights weights;
	struct thread_names thread_names; /* with KEEP_THREADS */
	enum count_basis basis;
	struct inference estimate;  /* the samples behind the counts, unless they rest on paths */
	uint64_t outranked_samples; /* whose counts gave way to those of a better basis */
	uint64_t gap_count;	    /* also of gaps whose records a filter dropped */
	const char *arch;	    /* if all streams agree */
	bool saturated;
	struct profile_contents contents;
	struct names names;
	struct table identities, known_paths;
};

struct profile_image_name {
	const char *path, *build_id, *file, *kind, *anchor;
	bool excluded;
};

struct profile *profile_new(unsigned keeps);
void profile_free(struct profile *profile);

/* The image with this identity, which learns what is new in the name. */
struct profile_image *profile_image(struct profile *profile, const struct profile_image_name *name);
void profile_add_path(struct profile *profile, struct profile_image *image, const char *path);
/* Takes the list. */
void profile_set_segments(struct profile_image *image, segment_list *segments);
void profile_add_place(struct profile_image *image, const struct profile_place *place);
void profile_add_range(struct profile *profile, struct profile_image *image,
		       const struct profile_range *range);
void profile_add_branch(struct profile *profile, struct profile_image *image,
			const struct profile_branch *branch);
void profile_add_atoms(struct profile *profile, const struct atoms_record *entry);

/* Notes weight that was read, whether or not it is kept. */
static inline void profile_weigh(struct profile *profile, enum input_kind kind, uint64_t weight)
{
	profile->contents.weights[kind] = add_saturating(profile->contents.weights[kind], weight);
}

/* `tree` is the profile's `stacks` or `sampled`. */
static inline const struct frame *profile_frame(const struct profile *profile,
						const struct tree *tree, uint32_t node)
{
	return frames_at(&profile->frames, tree_at(tree, node)->key.frame);
}

/* Nothing may be added afterwards. */
void profile_finish(struct profile *profile);

/* For the start of a range, an end of a branch, or a stack's function or site; else NULL. */
const struct profile_place *profile_place(const struct profile_image *image, uint64_t offset);
const char *profile_symbol(const struct profile_image *image, uint64_t offset); /* or NULL */
/* The last range that starts at or before the offset, or NULL. */
const struct profile_range *profile_range_before(const struct profile_image *image,
						 uint64_t offset);
/* For any offset if the image has segments or resolved ranges; NO_VADDR if unknown. */
uint64_t profile_vaddr(const struct profile_image *image, uint64_t offset);

struct atoms_record profile_atoms_record(const struct profile_image *image,
					 const struct profile_atoms *atoms);

/* True if the pattern matches in one of the paths, or is the build id. */
bool profile_image_matches(const struct profile_image *image, const regex_t *pattern);

/* Instructions in one pass. Where their number is unknown they are taken for 4 bytes each. */
uint64_t profile_range_length(const struct profile_range *range);
/* Instructions in all the passes; or their cycles or time. */
uint64_t profile_range_weight(const struct profile_range *range);
uint64_t profile_image_weight(const struct profile_image *image); /* of all its ranges */
uint64_t profile_range_weight_by(const struct profile_range *range, enum weight weight);

uint64_t profile_total(const struct profile *profile, const char *name);

/* The trace behind the counts, in bytes; 0 if some stream did not say. */
uint64_t profile_decoded_bytes(const struct profile *profile);

#endif
