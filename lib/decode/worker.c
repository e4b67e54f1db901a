#include "decode/worker.h"

#include "base/number.h"

struct course {
	struct engine_use use;
	struct unit unit;
	struct chunk chunk;
	struct strand *strand;
	void *decoder;
	uint64_t position;     /* of the first byte that the engine has not used */
	struct buffer carried; /* those bytes */
};

void worker_init(struct worker *worker, struct world *world, struct census_options counting,
		 const struct sink *sink)
{
	bool counts_in_graph = !sink && !counting.like_simpleperf;

	*worker = (struct worker){.world = world};
	census_init(&worker->census, counting);
	worker->sink = sink ? *sink : census_sink(&worker->census);
	worker->fast = fast_state_new(counts_in_graph ? &worker->census : NULL, &worker->ledger);
}

void worker_hand_in(struct worker *worker, count_sources *counts, struct ledger *ledger)
{
	VEC_PUSH(counts, fast_state_finish(worker->fast));
	VEC_PUSH(counts, census_counts(&worker->census));
	ledger_merge(ledger, &worker->ledger);
}

void worker_free(struct worker *worker)
{
	fast_state_free(worker->fast);
	census_free(&worker->census);
	ledger_free(&worker->ledger);
}

struct course *course_new(struct engine_use use, const struct unit *unit, const struct chunk *chunk,
			  uint64_t position)
{
	struct course course = {.use = use, .unit = *unit, .chunk = *chunk, .position = position};

	return must_memdup(&course, sizeof course);
}

static void feed(struct course *course, const uint8_t *bytes, size_t size, bool last)
{
	struct buffer *carried = &course->carried;
	bool joins = carried->size;
	size_t used;

	if (joins) {
		buffer_append(carried, bytes, size);
		bytes = carried->bytes;
		size = carried->size;
	}
	used = course->use.engine->feed(course->decoder, bytes, size, course->position, last);
	course->position += used;
	if (joins)
		buffer_drop_front(carried, used);
	else if (used < size)
		buffer_append(carried, bytes + used, size - used);
}

static void conclude(struct course *course, enum job_ending ending)
{
	course->use.engine->close(course->decoder);
	course->decoder = NULL;
	if (ending == JOB_MEETS_BARRIER) {
		strand_gap(course->strand, course->position, GAP_BARRIER, NULL, NULL);
		return;
	}
	if (ending == JOB_IS_CUT)
		strand_gap(course->strand, course->position, GAP_TRUNCATED, NULL,
			   "the chunk's last trace record is missing");
	strand_close(course->strand, course->position);
	buffer_free(&course->carried);
	free(course);
}

void worker_run(struct worker *worker, const struct job *job)
{
	struct course *course = job->course;
	const struct engine *engine = course->use.engine;
	const uint8_t *bytes = job->bytes.size ? job->bytes.bytes : (const uint8_t *)"";
	size_t left = job->bytes.size;

	if (!course->strand)
		course->strand = strand_open(worker->world, &worker->ledger, &worker->sink,
					     &course->unit, &course->chunk);
	if (!course->decoder)
		course->decoder = engine->open(
			engine == &fast_engine ? worker->fast : course->use.shared, course->strand);
	for (; left >= ENGINE_WINDOW; bytes += ENGINE_WINDOW, left -= ENGINE_WINDOW)
		feed(course, bytes, ENGINE_WINDOW, false);
	if (left || job->ending != JOB_GOES_ON)
		feed(course, bytes, left, job->ending != JOB_GOES_ON);
	if (job->ending != JOB_GOES_ON)
		conclude(course, job->ending);
}
