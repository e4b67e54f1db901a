/* The kernel rewrites its own branches: as it boots, for each capability of the CPU, and at any
 * time, for each static key. Both are switches here. vmlinux shows none of their states, and kcore
 * only those of the moment when it was copied, so the trace has to tell.
 *
 *   patches.c    the instructions that each switch changes, and what is believed of it
 *   atom_runs.c  cuts trace into runs of atoms between two addresses
 *   fit.c        finds the states under which the code can make a run
 *   learning.c   settles switches on the first megabytes, before anything is decoded
 *   checker.c    fits each run ahead of the follower, which then sees the code that ran, or none
 *
 * Beliefs change only while no worker runs, and a run's verdict depends on them and on its own
 * trace stream alone. So the result is the same for any number of threads. */
#ifndef DECODE_PATCHING_PATCHES_H
#define DECODE_PATCHING_PATCHES_H

#include "maps/maps.h"
#include "record/stream.h"

#include <stdatomic.h>

struct patch_switch {
	bool is_key;
	bool in_kcore; /* then "on" means that it has flipped since */
	bool known;    /* `on` is the best guess; until then, code is as its file has it */
	bool settled;  /* only a run that fits no other way puts the guess in doubt */
	bool on;
	uint32_t votes[2];    /* runs that proved it off, and on */
	uint32_t hints[2];    /* runs that proved nothing, but are simplest that way */
	atomic_bool inferred; /* a run that was counted depends on what the trace told of it */
};

struct patch {
	uint32_t at; /* bytes into the code */
	uint32_t opcode;
	uint32_t order;
	bool when; /* the state of the switch that writes the opcode */
	struct patch_switch *owner;
};

/* A stretch of the kernel's code, as a file or kcore has it. */
struct patchable {
	const uint8_t *bytes;
	uint64_t size;
	bool from_kcore;
	VEC(struct patch) patches; /* by `at`; only those that change the flow */
	uint8_t *sites;		   /* a bit for each instruction that has one */
	uint8_t *believed;	   /* see patchable_believed() */
};

static inline bool patchable_has_site(const struct patchable *code, uint64_t at)
{
	return code->sites[at / 32] >> (at / 4 % 8) & 1;
}

/* The first patch of a site. Any others follow it. */
const struct patch *patchable_site(const struct patchable *code, uint64_t at);

/* A copy with the known switches applied, made once. Needs the decode context's lock. */
const uint8_t *patchable_believed(struct patchable *code);

struct kernel_patches;

struct kernel_patches *kernel_patches_new(struct maps *maps);
void kernel_patches_free(struct kernel_patches *patches);

/* NULL for code that the kernel does not patch. Needs the lock. */
struct patchable *kernel_patches_find(struct kernel_patches *patches, const struct code *code);

/* Counts a run that proved a state. False if that puts a settled switch in doubt. */
bool patch_switch_vote(struct patch_switch *owner, bool on);
/* Whether one run that contradicts it is more likely damaged than right. */
bool patch_switch_is_fixed(const struct patch_switch *owner);
/* After the last vote. */
void kernel_patches_settle(struct kernel_patches *patches);

/* Code with patches was followed in trace that cannot be checked. Needs the lock. */
void kernel_patches_note_unchecked(struct kernel_patches *patches);

/* Writes the inference records for what was decoded since the last call. */
void kernel_patches_report(struct kernel_patches *patches, struct stream *stream);

#endif
