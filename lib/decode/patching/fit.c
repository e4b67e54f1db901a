/* A depth-first search. It walks the code from a run's first address, spending an atom on each
 * branch, and forks at each patched instruction whose switch is not settled. A path fits if it
 * takes every unconditional branch, and spends the last atom where the run's end says it must.
 *
 * A wrong state adds or removes atoms, so it seldom fits. When several paths do, those are
 * preferred that end in a return exactly if the run ends after a call, and in ERET if it ends in
 * user space. When none does, one static key may have flipped; that is believed only of a path that
 * is checked to its end. */
#include "decode/patching/fit.h"

#include "arm/a64.h"
#include "arm/registers.h"
#include "base/bytes.h"
#include "base/number.h"

enum { CACHE_BITS = 17, PATH_LIMIT = 512, DOUBT_LIMIT = 64 };

struct kernel_stretch {
	struct code code;
	const struct patchable *patchable; /* or NULL */
	bool lasts;			   /* it is the same at all times */
};

/* How far one path has come. Its choices and overrides are the first of the fitter's. */
struct path {
	uint64_t address;
	size_t atom, conditionals, choice_count, override_count;
	uint64_t link; /* of the last call, until a return */
	bool flipped;
	struct return_stack returns;
};

/* From worst to best. */
enum rating { NO_FIT, ODD_TARGET, GOOD_FIT };

struct fitter {
	struct decode_context *decode;
	struct fit_cache *cache;
	struct interval when;
	bool learning, wfx_is_p0, has_return_stack;
	uint64_t generation, seed;
	VEC(const struct patch_switch *) doubts;
	VEC(struct kernel_stretch) stretches;
	struct kernel_stretch here;
	struct return_stack returns;
	bool knows_returns; /* the trace unit has no others */

	/* The search for one run. */
	const struct atom_run *run;
	VEC(bool) atoms;
	bool may_flip, met_patchable, cacheable, unseen, gave_up;
	size_t paths;
	struct switch_state choices[FIT_CHOICE_LIMIT];
	struct override overrides[FIT_OVERRIDE_LIMIT];
	enum rating best;
	struct fit fit;
};

void fit_cache_free(struct fit_cache *cache)
{
	free(cache->hashes);
	cache->hashes = NULL;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 29;
}

struct fitter *fitter_new(struct decode_context *decode, struct fit_cache *cache,
			  const struct unit *unit, const struct chunk *chunk, bool learning)
{
	struct fitter *fitter = must_calloc(1, sizeof *fitter);

	if (!cache->hashes)
		cache->hashes = must_calloc((size_t)1 << CACHE_BITS, sizeof *cache->hashes);
	fitter->decode = decode;
	fitter->cache = cache;
	fitter->when = (struct interval){chunk->start_time, chunk->time};
	fitter->learning = learning;
	fitter->wfx_is_p0 = parser_for(unit).wfx_is_p0;
	fitter->has_return_stack = unit->configr & TRCCONFIGR_RS;
	fitter->seed = mix(1, 2U * fitter->wfx_is_p0);
	return fitter;
}

void fitter_free(struct fitter *fitter)
{
	if (!fitter)
		return;
	VEC_FREE(&fitter->doubts);
	VEC_FREE(&fitter->stretches);
	VEC_FREE(&fitter->atoms);
	VEC_FREE(&fitter->fit.ways);
	free(fitter);
}

static bool is_doubted(const struct fitter *fitter, const struct patch_switch *owner)
{
	VEC_EACH (doubt, &fitter->doubts)
		if (*doubt == owner)
			return true;
	return false;
}

void fitter_doubt(struct fitter *fitter, const struct patch_switch *owner)
{
	if (is_doubted(fitter, owner) || fitter->doubts.count == DOUBT_LIMIT)
		return;
	VEC_PUSH(&fitter->doubts, owner);
	fitter->seed = mix(fitter->seed, (uintptr_t)owner);
}

static struct kernel_stretch look_up(struct fitter *fitter, uint64_t address)
{
	struct decode_context *decode = fitter->decode;
	struct kernel_stretch found = {0};
	struct interval lasts;

	VEC_EACH (known, &fitter->stretches)
		if (address - known->code.start < known->code.size)
			return *known;
	pthread_mutex_lock(&decode->lock);
	if (maps_code(decode->maps, NO_TASK, fitter->when, address, &found.code, &lasts) !=
	    MAPS_FOUND)
		found.code.bytes = NULL;
	found.patchable = kernel_patches_find(decode->patches, &found.code);
	pthread_mutex_unlock(&decode->lock);
	found.lasts = !lasts.from && lasts.until == UINT64_MAX;
	VEC_PUSH(&fitter->stretches, found);
	return found;
}

/* Makes `here` the stretch with the address. False if it has no instruction there. */
static bool reach(struct fitter *fitter, uint64_t address)
{
	const struct code *code = &fitter->here.code;

	if (address - code->start >= code->size)
		fitter->here = look_up(fitter, address);
	fitter->cacheable &= fitter->here.lasts;
	return code->bytes && code->size - (address - code->start) >= 4;
}

void switch_states_intersect(struct switch_states *states, const struct switch_states *other)
{
	size_t kept = 0;

	for (size_t i = 0; i < states->count; i++)
		for (size_t j = 0; j < other->count; j++)
			if (other->items[j].owner == states->items[i].owner &&
			    other->items[j].on == states->items[i].on)
				states->items[kept++] = other->items[j];
	states->count = kept;
}

static void accept(struct fitter *fitter, const struct path *path, enum rating rating)
{
	struct fit *fit = &fitter->fit;
	struct fitting_way *way;

	if ((rating < fitter->best && !fitter->unseen) || (path->flipped && rating != GOOD_FIT))
		return;
	if (rating > fitter->best && !fitter->unseen)
		fit->ways.count = 0;
	fitter->best = rating;
	fitter->returns = path->returns;
	fit->override_count = path->override_count;
	memcpy(fit->overrides, fitter->overrides, path->override_count * sizeof *fit->overrides);
	VEC_RESERVE(&fit->ways, 1);
	way = &fit->ways.items[fit->ways.count++];
	way->conditionals = path->conditionals;
	way->link = path->link;
	way->states.count = path->choice_count;
	memcpy(way->states.items, fitter->choices, path->choice_count * sizeof *fitter->choices);
}

/* For a path that nothing more can be checked of. No other is preferred to it, nor it to any. */
static void accept_unseen(struct fitter *fitter, struct path *path)
{
	if (path->flipped)
		return;
	path->returns.depth = 0;
	fitter->unseen = true;
	accept(fitter, path, GOOD_FIT);
}

static enum rating rate_target(struct fitter *fitter, const struct path *path,
			       enum branch_kind kind)
{
	const uint64_t target = fitter->run->end;
	const struct code *code = &fitter->here.code;

	if (!(target >> 63))
		return kind == BRANCH_EXCEPTION_RETURN ? GOOD_FIT : ODD_TARGET;
	if (kind == BRANCH_RETURN && path->link)
		return target == path->link ? GOOD_FIT : ODD_TARGET;
	if (kind == BRANCH_EXCEPTION_RETURN || !reach(fitter, target - 4))
		return GOOD_FIT;
	return a64_is_call(load_u32(code->bytes + (target - 4 - code->start))) ==
			       (kind == BRANCH_RETURN)
		       ? GOOD_FIT
		       : ODD_TARGET;
}

/* These return whether the path goes on. */

static bool take_indirect(struct fitter *fitter, struct path *path, enum branch_kind kind)
{
	const uint64_t after = path->address + 4;
	const bool is_last = path->atom == fitter->atoms.count;
	/* A pause after an indirect branch is taken for a return to user space, at address 0. */
	const bool given =
		is_last && (fitter->run->ending == RUN_ENDS_AT_ADDRESS || fitter->run->pauses);
	const bool predicted = !given && path->returns.depth;
	const enum rating rating = given ? rate_target(fitter, path, kind) : NO_FIT;

	if (predicted)
		path->address = return_stack_pop(&path->returns);
	if (branch_links(kind) && fitter->has_return_stack)
		return_stack_push(&path->returns, after);
	if (branch_links(kind) || kind == BRANCH_RETURN)
		path->link = branch_links(kind) ? after : 0;
	if (given)
		accept(fitter, path, rating);
	else if (!predicted && ((fitter->has_return_stack && !fitter->knows_returns) ||
				(is_last && fitter->run->ending == RUN_ENDS_UNSEEN)))
		accept_unseen(fitter, path);
	return predicted;
}

static bool take_atom(struct fitter *fitter, struct path *path, struct a64_instruction found)
{
	const bool taken = fitter->atoms.items[path->atom++];

	path->conditionals += found.branch == BRANCH_CONDITIONAL;
	if (found.class == A64_WAYPOINT || (!taken && found.branch == BRANCH_CONDITIONAL)) {
		path->address += 4;
		return true;
	}
	if (!taken || branch_is_indirect(found.branch))
		return taken && take_indirect(fitter, path, found.branch);
	if (branch_links(found.branch))
		path->link = path->address + 4;
	if (branch_links(found.branch) && fitter->has_return_stack)
		return_stack_push(&path->returns, path->link);
	path->address += (uint64_t)(int64_t)found.displacement;
	return true;
}

/* With its atoms spent, only an exception lets a path go on, as far as the next branch. */
static bool goes_on(struct fitter *fitter, struct path *path)
{
	const struct atom_run *run = fitter->run;

	if (path->atom < fitter->atoms.count)
		return true;
	if (run->ending == RUN_ENDS_UNSEEN)
		accept_unseen(fitter, path);
	else if (path->address == run->end)
		accept(fitter, path, GOOD_FIT);
	return run->ending == RUN_ENDS_IN_EXCEPTION && path->address != run->end;
}

static void walk(struct fitter *fitter, struct path path);

static void fork_with(struct fitter *fitter, struct path path, struct switch_state state)
{
	path.flipped |= state.owner->settled && !is_doubted(fitter, state.owner);
	fitter->choices[path.choice_count++] = state;
	walk(fitter, path);
}

/* The state that the path takes, after trying the other one if that may be so. */
static bool choose(struct fitter *fitter, struct path *path, const struct patch *patch)
{
	struct patch_switch *owner = patch->owner;
	const bool believed = owner->settled && !is_doubted(fitter, owner);
	const bool flips = fitter->may_flip && !path->flipped &&
			   (fitter->learning || !patch_switch_is_fixed(owner));

	for (size_t i = 0; i < path->choice_count; i++)
		if (fitter->choices[i].owner == owner)
			return fitter->choices[i].on;
	if (believed && !owner->in_kcore && !owner->inferred)
		owner->inferred = true;
	if (believed && !flips)
		return owner->on;
	fitter->gave_up |= path->choice_count == FIT_CHOICE_LIMIT || ++fitter->paths > PATH_LIMIT;
	if (!fitter->gave_up) {
		fork_with(fitter, *path,
			  (struct switch_state){owner, !owner->on, owner->on != patch->when});
		fitter->choices[path->choice_count++] =
			(struct switch_state){owner, owner->on, owner->on == patch->when};
	}
	return owner->on;
}

static void note_override(struct fitter *fitter, struct path *path, const uint8_t *bytes)
{
	for (size_t i = 0; i < path->override_count; i++)
		if (fitter->overrides[i].address == path->address)
			return;
	fitter->gave_up |= path->override_count == FIT_OVERRIDE_LIMIT;
	if (!fitter->gave_up)
		fitter->overrides[path->override_count++] = (struct override){path->address, bytes};
}

static uint32_t opcode_at_site(struct fitter *fitter, struct path *path,
			       const struct patchable *code, uint64_t at)
{
	const struct patch *end = code->patches.items + code->patches.count;
	const uint8_t *chosen = code->bytes + at, *believed = chosen;

	for (const struct patch *patch = patchable_site(code, at); patch < end && patch->at == at;
	     patch++) {
		if (patch->owner->known && patch->owner->on == patch->when)
			believed = (const uint8_t *)&patch->opcode;
		if (choose(fitter, path, patch) == patch->when)
			chosen = (const uint8_t *)&patch->opcode;
	}
	if (chosen != believed)
		note_override(fitter, path, chosen);
	return load_u32(chosen);
}

/* Moves to the next instruction that may matter, and gives its opcode. */
static uint32_t next_opcode(struct fitter *fitter, struct path *path)
{
	const struct kernel_stretch *here = &fitter->here;
	const struct patchable *code = here->patchable;
	uint64_t at = path->address - here->code.start, last = here->code.size - 4;

	if (path->atom == fitter->atoms.count)
		last = min_u64(last, fitter->run->end - 4 - here->code.start);
	while (at + 4 <= last && !a64_may_end_block(load_u32(here->code.bytes + at)) &&
	       !(code && patchable_has_site(code, at)))
		at += 4;
	path->address = here->code.start + at;
	fitter->met_patchable |= code != NULL;
	if (code && patchable_has_site(code, at))
		return opcode_at_site(fitter, path, code, at);
	return load_u32(here->code.bytes + at);
}

static void walk(struct fitter *fitter, struct path path)
{
	while (!fitter->gave_up && goes_on(fitter, &path)) {
		struct a64_instruction found;

		if (!reach(fitter, path.address)) {
			accept_unseen(fitter, &path);
			return;
		}
		found = a64_classify(next_opcode(fitter, &path), fitter->wfx_is_p0);
		if (found.class == A64_PLAIN)
			path.address += 4;
		else if (found.class == A64_UNDEFINED || path.atom == fitter->atoms.count ||
			 !take_atom(fitter, &path, found))
			return;
	}
}

static void search(struct fitter *fitter, const struct atom_run *run)
{
	const struct path path = {.address = run->start, .returns = fitter->returns};

	fitter->run = run;
	fitter->atoms.count = fitter->paths = 0;
	for (size_t i = 0; i < run->atoms.size; i++)
		for (uint32_t atoms = packet_atoms[run->atoms.bytes[i] - FIRST_ATOM_HEADER];
		     atoms != NO_ATOMS; atoms >>= 1)
			VEC_PUSH(&fitter->atoms, atoms & 1);
	fitter->may_flip = fitter->met_patchable = fitter->unseen = fitter->gave_up = false;
	fitter->cacheable = !fitter->has_return_stack;
	fitter->best = NO_FIT;
	fitter->fit.ways.count = 0;
	walk(fitter, path);
	fitter->may_flip = true;
	if (fitter->best == NO_FIT)
		walk(fitter, path);
}

static void conclude(struct fitter *fitter)
{
	struct fit *fit = &fitter->fit;

	fit->verdict = fit->ways.count ? FITS_ONE_WAY : FITS_NO_WAY;
	if (fitter->gave_up || fit->ways.count > 1)
		fit->verdict = FITS_SEVERAL_WAYS;
	if (fitter->gave_up)
		fit->ways.count = 0;
	fit->proved.count = 0;
	VEC_EACH (way, &fit->ways)
		if (way != fit->ways.items)
			switch_states_intersect(&fit->proved, &way->states);
		else if (way->states.count)
			fit->proved = way->states;
	if (fit->verdict == FITS_ONE_WAY && !fitter->unseen)
		return;
	fitter->returns.depth = 0;
	fitter->knows_returns = false;
}

static uint64_t hash_of(const struct fitter *fitter, const struct atom_run *run)
{
	uint64_t hash = mix(mix(fitter->seed + fitter->generation, run->start),
			    run->end + run->ending + 4U * run->pauses);

	for (size_t i = 0; i < run->atoms.size; i++)
		hash = mix(hash, run->atoms.bytes[i]);
	return hash;
}

const struct fit *fitter_fit(struct fitter *fitter, const struct atom_run *run)
{
	const struct fit *fit = &fitter->fit;
	uint64_t hash, *slot;

	if (fitter->generation != fitter->decode->kernel_generation)
		fitter->stretches.count = fitter->here.code.size = 0;
	fitter->generation = fitter->decode->kernel_generation;
	hash = hash_of(fitter, run);
	slot = &fitter->cache->hashes[hash_word(hash, CACHE_BITS)];
	if (*slot == hash && !fitter->has_return_stack)
		return NULL;
	if (run->returns != RETURNS_AS_LEFT) {
		fitter->returns.depth = 0;
		fitter->knows_returns = run->returns == RETURNS_EMPTY;
	}
	search(fitter, run);
	conclude(fitter);
	if (fitter->cacheable && fit->verdict == FITS_ONE_WAY && !fit->override_count &&
	    !(fitter->learning && fit->proved.count))
		*slot = hash;
	return fitter->met_patchable ? fit : NULL;
}
