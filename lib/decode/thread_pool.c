#include "decode/thread_pool.h"

#include "base/number.h"

/* Room for a usual AUX buffer for each member, so that the next can be begun meanwhile. */
enum { QUEUE_BYTES_EACH = 2 << 20, QUEUE_BYTES_LIMIT = 32 << 20 };

/* A small chunk costs more than its bytes. */
enum { JOB_OVERHEAD = 1 << 10 };

enum { THREAD_STACK_SIZE = 1 << 20, CACHE_LINE = 64 };

struct member {
	struct worker worker;
	char apart[CACHE_LINE];
	struct crew *crew;
	pthread_t thread;
	pthread_cond_t has_work;
	bool started;
	struct job *first, *last;
	size_t load; /* of the jobs that it has, and is running */
};

struct crew {
	pthread_mutex_t lock;
	pthread_cond_t has_room;
	size_t load, load_limit;
	size_t awaited_load; /* the caller sleeps until the load is down to this */
	bool dismissed;
	struct job *spare; /* done, with buffers to use again */
	size_t size;
	struct member members[];
};

struct crew *crew_new(size_t size, struct world *world, struct census_options counting,
		      const struct sink *sink)
{
	struct crew *crew = must_calloc(1, sizeof *crew + size * sizeof *crew->members);

	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->has_room, NULL);
	crew->load_limit = min_u64(size * QUEUE_BYTES_EACH, QUEUE_BYTES_LIMIT);
	crew->size = size;
	for (struct member *member = crew->members; member < crew->members + size; member++) {
		member->crew = crew;
		pthread_cond_init(&member->has_work, NULL);
		worker_init(&member->worker, world, counting, sink);
	}
	return crew;
}

static size_t load_of(const struct job *job)
{
	return job->bytes.capacity + JOB_OVERHEAD;
}

static void retire_first(struct member *member)
{
	struct crew *crew = member->crew;
	struct job *job = member->first;

	member->first = job->next;
	member->load -= load_of(job);
	crew->load -= load_of(job);
	job->next = crew->spare;
	crew->spare = job;
	if (crew->load <= crew->awaited_load)
		pthread_cond_signal(&crew->has_room);
}

static void *work(void *argument)
{
	struct member *member = argument;
	struct crew *crew = member->crew;

	pthread_mutex_lock(&crew->lock);
	while (member->first || !crew->dismissed) {
		const struct job *job = member->first;

		if (!job) {
			pthread_cond_wait(&member->has_work, &crew->lock);
			continue;
		}
		pthread_mutex_unlock(&crew->lock);
		worker_run(&member->worker, job);
		pthread_mutex_lock(&crew->lock);
		retire_first(member);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

/* False if there is no thread to be had, as under a limit on processes. */
static bool start(struct member *member)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	member->started = pthread_create(&member->thread, &attributes, work, member) == 0;
	pthread_attr_destroy(&attributes);
	return member->started;
}

size_t crew_choose(struct crew *crew)
{
	size_t best = 0;

	pthread_mutex_lock(&crew->lock);
	for (size_t i = 1; i < crew->size; i++)
		if (crew->members[i].load < crew->members[best].load)
			best = i;
	pthread_mutex_unlock(&crew->lock);
	return best;
}

static void await_load(struct crew *crew, size_t load)
{
	crew->awaited_load = load;
	while (crew->load > load)
		pthread_cond_wait(&crew->has_room, &crew->lock);
	crew->awaited_load = 0;
}

static void enqueue(struct member *member, struct job *given)
{
	struct crew *crew = member->crew;
	struct job *job = crew->spare ? crew->spare : must_calloc(1, sizeof *job);
	struct buffer emptied = job->bytes;

	crew->spare = job->next;
	*job = *given;
	job->next = NULL;
	given->bytes = emptied;
	*(member->first ? &member->last->next : &member->first) = job;
	member->last = job;
	member->load += load_of(job);
	crew->load += load_of(job);
}

void crew_give(struct crew *crew, size_t member, struct job *job)
{
	struct member *chosen = &crew->members[member];

	if (crew->size == 1 || !(chosen->started || start(chosen))) {
		worker_run(&chosen->worker, job);
	} else {
		pthread_mutex_lock(&crew->lock);
		enqueue(chosen, job);
		pthread_cond_signal(&chosen->has_work);
		await_load(crew, crew->load_limit);
		pthread_mutex_unlock(&crew->lock);
	}
	job->bytes.size = 0;
}

void crew_drain(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	await_load(crew, 0);
	pthread_mutex_unlock(&crew->lock);
}

void crew_hand_in(struct crew *crew, count_sources *counts, struct ledger *ledger)
{
	crew_drain(crew);
	for (size_t i = 0; i < crew->size; i++)
		worker_hand_in(&crew->members[i].worker, counts, ledger);
}

void crew_free(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	crew->dismissed = true;
	for (size_t i = 0; i < crew->size; i++)
		pthread_cond_signal(&crew->members[i].has_work);
	pthread_mutex_unlock(&crew->lock);
	for (struct member *member = crew->members; member < crew->members + crew->size; member++) {
		if (member->started)
			pthread_join(member->thread, NULL);
		worker_free(&member->worker);
		pthread_cond_destroy(&member->has_work);
	}
	while (crew->spare) {
		struct job *job = crew->spare;

		crew->spare = job->next;
		buffer_free(&job->bytes);
		free(job);
	}
	pthread_cond_destroy(&crew->has_room);
	pthread_mutex_destroy(&crew->lock);
	free(crew);
}
