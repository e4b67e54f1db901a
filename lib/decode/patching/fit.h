/* Finds the states of the kernel's switches under which its code can make a run of atoms. */
#ifndef DECODE_PATCHING_FIT_H
#define DECODE_PATCHING_FIT_H

#include "decode/flow/flow.h"
#include "decode/patching/atom_runs.h"
#include "decode/patching/kernel_reader.h"

enum { FIT_CHOICE_LIMIT = 48, FIT_OVERRIDE_LIMIT = 32 };

struct switch_state {
	struct patch_switch *owner;
	bool on;
	bool rewrites; /* the code is then not as it was compiled */
};

struct switch_states {
	struct switch_state items[FIT_CHOICE_LIMIT];
	size_t count;
};

/* Leaves only those that `other` has too. */
void switch_states_intersect(struct switch_states *states, const struct switch_states *other);

/* One path through the code that makes the run. */
struct fitting_way {
	struct switch_states states; /* of the switches that were not simply believed */
	size_t conditionals;	     /* its conditional branches */
	uint64_t link;		     /* where its last call is yet to return to, or 0 */
};

/* An instruction that was not the one believed. The bytes last as long as the patches. */
struct override {
	uint64_t address;
	const uint8_t *bytes;
};

enum verdict { FITS_ONE_WAY, FITS_SEVERAL_WAYS, FITS_NO_WAY };

struct fit {
	enum verdict verdict;
	VEC(struct fitting_way) ways; /* none if there were too many to try */
	struct switch_states proved;  /* what they all agree on */
	struct override overrides[FIT_OVERRIDE_LIMIT];
	size_t override_count;
};

/* What one thread remembers from one trace stream to the next. Zeroed, it is empty. */
struct fit_cache {
	uint64_t *hashes; /* of runs that fit as believed */
	struct scanned_block *blocks;
};

void fit_cache_free(struct fit_cache *cache);

/* For the runs of one trace stream, in order. */
struct fitter;

/* While `learning`, no switch is fixed, and the caller is to vote. */
struct fitter *fitter_new(struct decode_context *decode, struct fit_cache *cache,
			  const struct unit *unit, const struct chunk *chunk, bool learning);
void fitter_free(struct fitter *fitter); /* accepts NULL */

/* NULL if the run fits as believed, or is not the kernel's to patch. Valid until the next call. */
const struct fit *fitter_fit(struct fitter *fitter, const struct atom_run *run);

/* The trace stream's later runs must prove the switch's state, each for itself. */
void fitter_doubt(struct fitter *fitter, const struct patch_switch *owner);

#endif
