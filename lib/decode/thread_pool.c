#include "decode/thread_pool.h"

#include "base/number.h"

/* Room for a usual AUX buffer for each member, so that the next can be begun meanwhile. */
enum { QUEUE_BYTES_EACH = 2 << 20, QUEUE_BYTES_LIMIT = 32 << 20 };

/* A small chunk costs more than its bytes. */
enum { JOB_OVERHEAD = 1 << 10 };

/* Each pause holds twice as much trace as the last, up to what keeps some tens of threads busy. */
enum { FIRST_HOLD_BYTES = 1 << 20, HOLD_BYTES_LIMIT = 16 << 20 };

enum { THREAD_STACK_SIZE = 1 << 20, CACHE_LINE = 64 };

struct member {
	struct worker worker;
	char apart[CACHE_LINE];
	struct thread_pool *pool;
	pthread_t thread;
	pthread_cond_t has_work;
	bool started;
	struct job *first, *last;
	size_t load; /* of the jobs that it has, and is running */
};

struct thread_pool {
	pthread_mutex_t lock;
	pthread_cond_t has_room;
	size_t load, load_limit;
	size_t awaited_load; /* the caller sleeps until the load is down to this */
	bool dismissed, holding;
	size_t held_bytes, hold_limit; /* the first also counts what came after the last hold */
	struct job *spare;	       /* done, with buffers to use again */
	size_t size;
	struct member members[];
};

struct thread_pool *thread_pool_new(size_t size, struct decode_context *decode,
				    struct count_options counting, const struct sink *sink)
{
	struct thread_pool *pool = must_calloc(1, sizeof *pool + size * sizeof *pool->members);

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->has_room, NULL);
	pool->load_limit = min_u64(size * QUEUE_BYTES_EACH, QUEUE_BYTES_LIMIT);
	pool->size = size;
	for (struct member *member = pool->members; member < pool->members + size; member++) {
		member->pool = pool;
		pthread_cond_init(&member->has_work, NULL);
		worker_init(&member->worker, decode, counting, sink);
	}
	return pool;
}

static size_t load_of(const struct job *job)
{
	return job->bytes.capacity + JOB_OVERHEAD;
}

static void retire_first(struct member *member)
{
	struct thread_pool *pool = member->pool;
	struct job *job = member->first;

	member->first = job->next;
	member->load -= load_of(job);
	pool->load -= load_of(job);
	job->next = pool->spare;
	pool->spare = job;
	if (pool->load <= pool->awaited_load)
		pthread_cond_signal(&pool->has_room);
}

static void *work(void *argument)
{
	struct member *member = argument;
	struct thread_pool *pool = member->pool;

	pthread_mutex_lock(&pool->lock);
	while (member->first || !pool->dismissed) {
		const struct job *job = member->first;

		if (!job || pool->holding) {
			pthread_cond_wait(&member->has_work, &pool->lock);
			continue;
		}
		pthread_mutex_unlock(&pool->lock);
		worker_run(&member->worker, job);
		pthread_mutex_lock(&pool->lock);
		retire_first(member);
	}
	pthread_mutex_unlock(&pool->lock);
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

size_t thread_pool_choose(struct thread_pool *pool)
{
	size_t best = 0;

	pthread_mutex_lock(&pool->lock);
	for (size_t i = 1; i < pool->size; i++)
		if (pool->members[i].load < pool->members[best].load)
			best = i;
	pthread_mutex_unlock(&pool->lock);
	return best;
}

static void await_load(struct thread_pool *pool, size_t load)
{
	pool->awaited_load = load;
	while (pool->load > load)
		pthread_cond_wait(&pool->has_room, &pool->lock);
	pool->awaited_load = 0;
}

static void enqueue(struct member *member, struct job *given)
{
	struct thread_pool *pool = member->pool;
	struct job *job = pool->spare ? pool->spare : must_calloc(1, sizeof *job);
	struct buffer emptied = job->bytes;

	pool->spare = job->next;
	*job = *given;
	job->next = NULL;
	given->bytes = emptied;
	*(member->first ? &member->last->next : &member->first) = job;
	member->last = job;
	member->load += load_of(job);
	pool->load += load_of(job);
}

static bool has_thread(struct member *member)
{
	return member->pool->size > 1 && (member->started || start(member));
}

/* Needs the lock. The jobs of a member without a thread run here. */
static void stop_holding(struct thread_pool *pool)
{
	if (!pool->holding)
		return;
	pool->holding = false;
	for (struct member *member = pool->members; member < pool->members + pool->size; member++) {
		for (; member->first && !has_thread(member); retire_first(member))
			worker_run(&member->worker, member->first);
		pthread_cond_signal(&member->has_work);
	}
}

void thread_pool_submit(struct thread_pool *pool, size_t member, struct job *job)
{
	struct member *chosen = &pool->members[member];

	pool->held_bytes += job->bytes.size + JOB_OVERHEAD;
	if (!pool->holding && !has_thread(chosen)) {
		worker_run(&chosen->worker, job);
	} else {
		pthread_mutex_lock(&pool->lock);
		enqueue(chosen, job);
		if (pool->held_bytes >= pool->hold_limit)
			stop_holding(pool);
		if (!pool->holding) {
			pthread_cond_signal(&chosen->has_work);
			await_load(pool, pool->load_limit);
		}
		pthread_mutex_unlock(&pool->lock);
	}
	job->bytes.size = 0;
}

void thread_pool_drain(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	stop_holding(pool);
	await_load(pool, 0);
	pthread_mutex_unlock(&pool->lock);
}

void thread_pool_pause(struct thread_pool *pool)
{
	if (pool->holding || !pool->held_bytes)
		return;
	pthread_mutex_lock(&pool->lock);
	await_load(pool, 0);
	pool->holding = true;
	pool->held_bytes = 0;
	pool->hold_limit = pool->hold_limit ? min_u64(2 * pool->hold_limit, HOLD_BYTES_LIMIT)
					    : FIRST_HOLD_BYTES;
	pthread_mutex_unlock(&pool->lock);
}

void thread_pool_collect(struct thread_pool *pool, struct count_lists *counts,
			 struct statistics *stats)
{
	pthread_mutex_lock(&pool->lock);
	stop_holding(pool);
	for (struct member *member = pool->members; member < pool->members + pool->size; member++) {
		struct job last = {0};

		if (member->started)
			enqueue(member, &last);
		else
			worker_run(&member->worker, &last);
		buffer_free(&last.bytes);
		pthread_cond_signal(&member->has_work);
	}
	await_load(pool, 0);
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 0; i < pool->size; i++)
		worker_collect(&pool->members[i].worker, counts, stats);
}

void thread_pool_free(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	stop_holding(pool);
	pool->dismissed = true;
	for (size_t i = 0; i < pool->size; i++)
		pthread_cond_signal(&pool->members[i].has_work);
	pthread_mutex_unlock(&pool->lock);
	for (struct member *member = pool->members; member < pool->members + pool->size; member++) {
		if (member->started)
			pthread_join(member->thread, NULL);
		worker_free(&member->worker);
		pthread_cond_destroy(&member->has_work);
	}
	while (pool->spare) {
		struct job *job = pool->spare;

		pool->spare = job->next;
		buffer_free(&job->bytes);
		free(job);
	}
	pthread_cond_destroy(&pool->has_room);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}
