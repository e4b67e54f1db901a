#include "decode/patching/checker.h"

#include "base/number.h"
#include "decode/lookahead.h"
#include "maps/timeline.h"

/* How the engine sees the code from a position on. */
struct code_mark {
	uint64_t position;
	enum verdict verdict;
	size_t first_override, override_count;
};

struct checker {
	struct trace_stream *trace;
	struct fit_cache *cache;
	const struct engine *engine;
	void *decoder;
	bool fed;

	struct fitter *fitter; /* NULL until the trace enters the kernel */
	struct run_reader reader;
	VEC(struct code_mark) marks;
	size_t next_mark;
	VEC(struct override) overrides;
	struct code_mark in_force;
};

struct checker *checker_new(struct trace_stream *trace, struct fit_cache *cache,
			    const struct engine *engine, void *decoder)
{
	const struct checker checker = {trace, cache, engine, decoder, .fed = false};

	if (!trace->decode->kernel_generation || !run_reader_suits(&trace->unit))
		return NULL;
	trace->checker = must_memdup(&checker, sizeof checker);
	return trace->checker;
}

void checker_free(struct checker *checker)
{
	if (!checker)
		return;
	checker->trace->checker = NULL;
	trace_stream_forget_regions(checker->trace);
	fitter_free(checker->fitter);
	run_reader_free(&checker->reader);
	VEC_FREE(&checker->marks);
	VEC_FREE(&checker->overrides);
	free(checker);
}

static void take_run(void *self, const struct atom_run *run)
{
	struct checker *checker = self;
	const struct fit *fit = fitter_fit(checker->fitter, run);
	struct code_mark mark = {run->first_position, .first_override = checker->overrides.count};

	if (!fit)
		return;
	for (size_t i = 0; i < fit->proved.count; i++) {
		const struct switch_state *state = &fit->proved.items[i];
		struct patch_switch *owner = state->owner;

		if (owner->settled && state->on != owner->on)
			fitter_doubt(checker->fitter, owner);
		if (!owner->in_kcore || state->on)
			owner->inferred = true;
	}
	mark.verdict = fit->verdict;
	mark.override_count = fit->verdict == FITS_ONE_WAY ? fit->override_count : 0;
	if (fit->verdict == FITS_ONE_WAY && !mark.override_count)
		return;
	for (size_t i = 0; i < mark.override_count; i++)
		VEC_PUSH(&checker->overrides, fit->overrides[i]);
	VEC_PUSH(&checker->marks, mark);
	VEC_PUSH(&checker->marks, (struct code_mark){.position = run->end_position});
}

/* The bytes of one call, of which the engine has used some. */
struct feeding {
	const uint8_t *bytes;
	size_t size, used;
	uint64_t position;
};

/* The engine gets all the bytes, since it looks ahead for timestamps. */
static void feed_until(struct checker *checker, struct feeding *fed, uint64_t until, bool last)
{
	const uint64_t reached = fed->position + fed->used;

	if (until <= reached && !last)
		return;
	checker->trace->feed_limit = last ? 0 : until - reached;
	fed->used += checker->engine->feed(checker->decoder, fed->bytes + fed->used,
					   fed->size - fed->used, reached, last);
	checker->trace->feed_limit = 0;
}

/* Keeps the marks that the engine has not come to, and the overrides that are still needed. */
static void drop_passed_marks(struct checker *checker)
{
	size_t passed = checker->in_force.override_count ? checker->in_force.first_override
							 : checker->overrides.count;

	checker->marks.count -= checker->next_mark;
	for (size_t i = 0; i < checker->marks.count; i++) {
		checker->marks.items[i] = checker->marks.items[checker->next_mark + i];
		if (checker->marks.items[i].override_count)
			passed = min_u64(passed, checker->marks.items[i].first_override);
	}
	checker->next_mark = 0;
	checker->overrides.count -= passed;
	for (size_t i = 0; i < checker->overrides.count; i++)
		checker->overrides.items[i] = checker->overrides.items[passed + i];
	checker->in_force.first_override -= passed;
	VEC_EACH (mark, &checker->marks)
		mark->first_override -= passed;
}

static size_t feed_checked(struct checker *checker, struct feeding *fed, bool last)
{
	struct run_reader *reader = &checker->reader;
	uint64_t until = fed->position + lookahead_usable(checker->trace, fed->size, last);

	run_reader_read(reader, fed->bytes, fed->size, fed->position, last, take_run, checker);
	until = min_u64(until, reader->in_run ? reader->run.first_position : reader->position);
	for (; checker->next_mark < checker->marks.count; checker->next_mark++) {
		const struct code_mark *mark = &checker->marks.items[checker->next_mark];

		if (mark->position > until)
			break;
		feed_until(checker, fed, mark->position, false);
		checker->in_force = *mark;
		trace_stream_forget_regions(checker->trace);
	}
	feed_until(checker, fed, until, last);
	drop_passed_marks(checker);
	return fed->used;
}

size_t checker_feed(struct checker *checker, const uint8_t *bytes, size_t size, uint64_t position,
		    bool last)
{
	struct trace_stream *trace = checker->trace;
	size_t used;

	if (!checker->fitter && trace_may_enter_kernel(bytes, size)) {
		checker->fitter = fitter_new(trace->decode, checker->cache, &trace->unit,
					     &trace->chunk, false);
		checker->reader = run_reader_new(&trace->unit, position, checker->fed);
	}
	if (checker->fitter) {
		/* The engine may have skipped bytes that the reader still waits on. */
		checker->reader.position = max_u64(checker->reader.position, position);
		return feed_checked(checker, &(struct feeding){bytes, size, 0, position}, last);
	}
	used = checker->engine->feed(checker->decoder, bytes, size, position, last);
	checker->fed |= used != 0;
	return used;
}

/* Makes an override a region of its own, and ends other regions at it. */
static void apply_override(const struct override *override, uint64_t address, struct code *code)
{
	struct span span = {code->start, code->start + code->size - 1};

	span_cut(&span, address, (struct span){override->address, override->address + 3});
	code->offset += span.first - code->start;
	code->bytes += span.first - code->start;
	code->start = span.first;
	code->size = span.last - span.first + 1;
	if (code->start == override->address)
		code->bytes = override->bytes;
}

void checker_patch_region(const struct trace_stream *trace, uint64_t address, struct region *region)
{
	const struct checker *checker = trace->checker;
	struct patchable *code = kernel_patches_find(trace->decode->patches, &region->code);
	const struct code_mark *mark = checker ? &checker->in_force : NULL;

	if (code)
		region->code.bytes = patchable_believed(code);
	if (code && !checker && !code->from_kcore && code->patches.count)
		kernel_patches_note_unchecked(trace->decode->patches);
	if (!mark || !region->code.bytes)
		return;
	for (size_t i = 0; i < mark->override_count; i++)
		apply_override(&checker->overrides.items[mark->first_override + i], address,
			       &region->code);
	if (mark->verdict == FITS_ONE_WAY)
		return;
	region->code.bytes = NULL;
	region->reason = mark->verdict == FITS_NO_WAY ? GAP_MISMATCH : GAP_UNDECIDED;
	region->detail = mark->verdict == FITS_NO_WAY
				 ? "the trace does not fit the code, however the kernel patched it"
				 : NULL;
}
