/* A depth-first search. It walks the code from a run's first address, spending an atom on each
 * branch, and forks at each patched instruction whose switch is not settled. A path fits if it
 * takes every unconditional branch, and spends the last atom where the run's end says it must.
 *
 * A wrong state adds or removes atoms, so it seldom fits. When several paths do, those are
 * preferred that end in a return exactly if the run ends after a call, and in ERET if it ends in
 * user space. When none does, one static key may have flipped; that is believed only of a path that
 * is checked to its end. */
#include "decode/patching/fit.h"

#include "arm/registers.h"
#include "base/bytes.h"
#include "base/number.h"

enum { CACHE_BITS = 16, PATH_LIMIT = 512, DOUBT_LIMIT = 64 };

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
	struct kernel_reader reader;
	uint64_t *fitted; /* the cache's */
	uint64_t seed;
	bool learning, has_return_stack;
	VEC(const struct patch_switch *) doubts;
	struct return_stack returns;
	bool knows_returns; /* the trace unit has no others */

	/* The search for one run. */
	const struct atom_run *run;
	VEC(bool) atoms;
	bool may_flip, unseen, gave_up;
	size_t paths;
	struct switch_state choices[FIT_CHOICE_LIMIT];
	struct override overrides[FIT_OVERRIDE_LIMIT];
	enum rating best;
	struct fit fit;
};

void fit_cache_free(struct fit_cache *cache)
{
	free(cache->hashes);
	free(cache->blocks);
	*cache = (struct fit_cache){0};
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

	if (!cache->hashes) {
		cache->hashes = must_calloc((size_t)1 << CACHE_BITS, sizeof *cache->hashes);
		cache->blocks = must_calloc((size_t)1 << SCANNED_BLOCK_BITS, sizeof *cache->blocks);
	}
	fitter->reader = (struct kernel_reader){decode,
						cache->blocks,
						{chunk->start_time, chunk->time},
						.wfx_is_p0 = parser_for(unit).wfx_is_p0};
	fitter->fitted = cache->hashes;
	fitter->seed = mix(1, 2U * fitter->reader.wfx_is_p0);
	fitter->learning = learning;
	fitter->has_return_stack = unit->configr & TRCCONFIGR_RS;
	return fitter;
}

void fitter_free(struct fitter *fitter)
{
	if (!fitter)
		return;
	VEC_FREE(&fitter->doubts);
	kernel_reader_free(&fitter->reader);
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
	const uint8_t *before;

	if (!(target >> 63))
		return kind == BRANCH_EXCEPTION_RETURN ? GOOD_FIT : ODD_TARGET;
	if (kind == BRANCH_RETURN && path->link)
		return target == path->link ? GOOD_FIT : ODD_TARGET;
	before = kernel_reader_reach(&fitter->reader, target - 4);
	if (kind == BRANCH_EXCEPTION_RETURN || !before)
		return GOOD_FIT;
	return a64_is_call(load_u32(before)) == (kind == BRANCH_RETURN) ? GOOD_FIT : ODD_TARGET;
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

/* Moves to the end of the block, and gives the instruction there. */
static struct a64_instruction end_of_block(struct fitter *fitter, struct path *path,
					   struct scanned_block block)
{
	const struct kernel_stretch *here = &fitter->reader.here;

	path->address += 4 * (uint64_t)block.plain;
	if (!block.is_site)
		return (struct a64_instruction){block.class, block.branch,
						.displacement = block.displacement};
	return a64_classify(
		opcode_at_site(fitter, path, here->patchable, path->address - here->code.start),
		block.wfx_is_p0);
}

static void walk(struct fitter *fitter, struct path path)
{
	while (!fitter->gave_up && goes_on(fitter, &path)) {
		const uint8_t *first = kernel_reader_reach(&fitter->reader, path.address);
		struct scanned_block block;
		struct a64_instruction found;

		if (!first) {
			accept_unseen(fitter, &path);
			return;
		}
		block = kernel_reader_block(&fitter->reader, first);
		if (path.atom == fitter->atoms.count &&
		    fitter->run->end - path.address <= 4 * (uint64_t)block.plain) {
			path.address = fitter->run->end;
			continue;
		}
		found = end_of_block(fitter, &path, block);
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
	fitter->may_flip = fitter->unseen = fitter->gave_up = false;
	fitter->reader.met_patchable = fitter->reader.met_changing = false;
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
	uint64_t hash = mix(mix(fitter->seed + fitter->reader.generation, run->start),
			    run->end + run->ending + 4U * run->pauses);

	for (size_t i = 0; i < run->atoms.size; i += 8)
		hash = mix(hash, load_u64(run->atoms.bytes + i));
	return hash;
}

const struct fit *fitter_fit(struct fitter *fitter, const struct atom_run *run)
{
	const struct fit *fit = &fitter->fit;
	uint64_t hash, *slot;

	kernel_reader_refresh(&fitter->reader);
	hash = fitter->has_return_stack ? 0 : hash_of(fitter, run);
	slot = &fitter->fitted[hash >> (64 - CACHE_BITS)];
	if (hash && *slot == hash)
		return NULL;
	if (run->returns != RETURNS_AS_LEFT) {
		fitter->returns.depth = 0;
		fitter->knows_returns = run->returns == RETURNS_EMPTY;
	}
	search(fitter, run);
	conclude(fitter);
	if (hash && !fitter->reader.met_changing && fit->verdict == FITS_ONE_WAY &&
	    !fit->override_count && !(fitter->learning && fit->proved.count))
		*slot = hash;
	return fitter->reader.met_patchable ? fit : NULL;
}
