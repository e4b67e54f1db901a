#include "decode/callstack/event_log.h"

#include "decode/callstack/branch_runs.h"

/* Enough for the branches of a usual chunk, so that a thread can finish one out of turn. */
enum { WRITER_BLOCK_LIMIT = 64, WRITER_BLOCK_MINIMUM = 4, TOTAL_BLOCK_LIMIT = 256 };

struct log_block {
	struct log_block *next;
	uint64_t job;
	size_t size;
	bool ends_job;
	uint64_t words[LOG_BLOCK_WORDS];
};

/* One writer's part of the log. */
struct log_channel {
	struct log_writer writer; /* first, so that a writer leads to its channel */
	struct event_log *log;
	struct log_block *filling;

	/* Under the log's lock. */
	struct log_block *first, *last;
	size_t queued;
	pthread_cond_t has_room;

	/* The reader's. */
	struct stack_stream *stream;
	struct branch_reader branches;
};

struct event_log {
	struct sink stacks;
	struct shared_finder finder;
	struct table known_branches;
	VEC(struct log_channel *) channels;
	size_t block_limit;

	pthread_mutex_t lock;
	pthread_cond_t has_block, is_drained;
	struct log_block *spare;
	size_t queued;
	uint64_t next_job;
	bool has_thread, dismissed;
	pthread_t thread;
};

/* What a writer's sink opens. */
struct logged_stream {
	struct log_writer *writer;
	void *stream;
};

static void apply_entry(struct log_channel *channel, enum log_tag tag, const uint64_t *words,
			size_t count)
{
	const struct sink *stacks = &channel->log->stacks;
	struct element element;

	if (tag == LOG_ELEMENT) {
		memcpy(&element, words, min_u64(8 * count, sizeof element));
		stacks->element(channel->stream, &element);
	} else if (tag == LOG_STREAM) {
		memcpy((void *)&channel->stream, words, sizeof(void *));
	} else if (tag == LOG_CLOSE) {
		stacks->close(channel->stream);
	} else {
		branch_reader_take(&channel->branches, channel->stream, tag, words);
	}
}

static void apply_block(struct log_channel *channel, const struct log_block *block)
{
	const uint64_t *end = block->words + block->size;

	for (const uint64_t *at = block->words; at < end;) {
		if (log_tag(*at) >= LOG_FIRST_BRANCH) {
			at = branch_reader_follow(&channel->branches, channel->stream, at, end);
		} else {
			apply_entry(channel, log_tag(*at), at + 1, log_value(*at));
			at += 1 + log_value(*at);
		}
	}
}

/* With the lock held, which it lets go of meanwhile. False if the next block has not come. */
static bool read_next_block(struct event_log *log)
{
	struct log_channel *channel = NULL;
	struct log_block *block;

	for (size_t i = 0; log->queued && i < log->channels.count && !channel; i++)
		if (log->channels.items[i]->first &&
		    log->channels.items[i]->first->job == log->next_job)
			channel = log->channels.items[i];
	if (!channel)
		return false;
	block = channel->first;
	pthread_mutex_unlock(&log->lock);
	apply_block(channel, block);
	pthread_mutex_lock(&log->lock);
	log->next_job += block->ends_job;
	channel->first = block->next;
	block->next = log->spare;
	log->spare = block;
	if (--channel->queued == log->block_limit / 2)
		pthread_cond_signal(&channel->has_room);
	if (!--log->queued)
		pthread_cond_signal(&log->is_drained);
	return true;
}

static void *read_log(void *self)
{
	struct event_log *log = self;

	pthread_mutex_lock(&log->lock);
	while (!log->dismissed)
		if (!read_next_block(log))
			pthread_cond_wait(&log->has_block, &log->lock);
	pthread_mutex_unlock(&log->lock);
	return NULL;
}

static void start_block(struct log_channel *channel, struct log_block *block, uint64_t job)
{
	channel->filling = block ? block : must_malloc(sizeof *block);
	channel->filling->job = job;
	channel->writer.at = channel->filling->words;
	channel->writer.end = channel->filling->words + LOG_BLOCK_WORDS;
}

static void publish(struct log_channel *channel, bool ends_job)
{
	struct event_log *log = channel->log;
	struct log_block *block = channel->filling;
	uint64_t job = block->job;

	block->next = NULL;
	block->size = (size_t)(channel->writer.at - block->words);
	block->ends_job = ends_job;
	pthread_mutex_lock(&log->lock);
	*(channel->first ? &channel->last->next : &channel->first) = block;
	channel->last = block;
	channel->queued++;
	log->queued++;
	if (!log->has_thread)
		read_next_block(log);
	else if (job == log->next_job)
		pthread_cond_signal(&log->has_block);
	while (channel->queued >= log->block_limit)
		pthread_cond_wait(&channel->has_room, &log->lock);
	block = log->spare;
	log->spare = block ? block->next : NULL;
	pthread_mutex_unlock(&log->lock);
	start_block(channel, block, job);
}

void log_writer_next_block(struct log_writer *writer)
{
	publish((struct log_channel *)writer, false);
}

static void begin_job(void *channel, uint64_t number)
{
	((struct log_channel *)channel)->filling->job = number;
}

static void end_job(void *channel)
{
	publish(channel, true);
}

void log_writer_choose_stream(struct log_writer *writer, void *state)
{
	const struct logged_stream *logged = state;

	if (writer->stream != logged->stream)
		log_writer_add(writer, LOG_STREAM, (const void *)&logged->stream, sizeof(void *));
	writer->stream = logged->stream;
}

static void *open_stream(void *self, const struct unit *unit, const struct chunk *chunk)
{
	struct log_channel *channel = self;
	const struct sink *stacks = &channel->log->stacks;
	struct logged_stream logged = {&channel->writer, stacks->open(stacks->self, unit, chunk)};

	return must_memdup(&logged, sizeof logged);
}

static void log_element(void *state, const struct element *element)
{
	struct log_writer *writer = ((struct logged_stream *)state)->writer;
	size_t head = offsetof(struct element, range);

	if (!stacks_want_element(element->kind))
		return;
	log_writer_choose_stream(writer, state);
	if (element->kind == ELEMENT_RANGE)
		log_writer_add(writer, LOG_ELEMENT, element, head + sizeof element->range);
	else if (element->kind == ELEMENT_TARGET)
		log_writer_add(writer, LOG_ELEMENT, element, offsetof(struct element, target.isa));
	else
		log_writer_add(writer, LOG_ELEMENT, element, sizeof *element);
}

static void close_stream(void *state)
{
	struct log_writer *writer = ((struct logged_stream *)state)->writer;

	log_writer_choose_stream(writer, state);
	log_writer_add(writer, LOG_CLOSE, "", 0);
	writer->stream = NULL;
	free(state);
}

struct sink event_log_add_writer(struct event_log *log)
{
	struct log_channel *channel = must_calloc(1, sizeof *channel);
	struct sink sink = log->stacks;

	channel->log = log;
	channel->branches.known = &log->known_branches;
	channel->writer.next_tag = LOG_FIRST_BRANCH;
	channel->writer.functions = functions_new(&log->finder);
	pthread_cond_init(&channel->has_room, NULL);
	start_block(channel, NULL, 0);
	pthread_mutex_lock(&log->lock);
	VEC_PUSH(&log->channels, channel);
	pthread_mutex_unlock(&log->lock);
	sink.self = channel;
	sink.open = open_stream;
	sink.element = log_element;
	sink.close = close_stream;
	sink.begin_job = begin_job;
	sink.end_job = end_job;
	sink.branch_log = stacks_want_every_range(log->stacks.self) ? NULL : &channel->writer;
	return sink;
}

struct event_log *event_log_new(struct stacks *stacks, const struct shared_finder *finder,
				size_t *threads)
{
	struct event_log *log = must_calloc(1, sizeof *log);

	log->stacks = stacks_sink(stacks);
	log->finder = *finder;
	log->known_branches = known_branches_new();
	log->block_limit = max_u64(min_u64(TOTAL_BLOCK_LIMIT / *threads, WRITER_BLOCK_LIMIT),
				   WRITER_BLOCK_MINIMUM);
	pthread_mutex_init(&log->lock, NULL);
	pthread_cond_init(&log->has_block, NULL);
	pthread_cond_init(&log->is_drained, NULL);
	log->has_thread = *threads > 1 && pthread_create(&log->thread, NULL, read_log, log) == 0;
	*threads = log->has_thread ? *threads : 1;
	return log;
}

void event_log_drain(struct event_log *log)
{
	pthread_mutex_lock(&log->lock);
	while (log->queued)
		pthread_cond_wait(&log->is_drained, &log->lock);
	pthread_mutex_unlock(&log->lock);
}

static void free_channel(struct log_channel *channel)
{
	functions_free(&channel->writer.functions);
	VEC_FREE(&channel->writer.steps);
	branch_reader_free(&channel->branches);
	pthread_cond_destroy(&channel->has_room);
	free(channel->filling);
	free(channel);
}

void event_log_free(struct event_log *log)
{
	event_log_drain(log);
	pthread_mutex_lock(&log->lock);
	log->dismissed = true;
	pthread_cond_signal(&log->has_block);
	pthread_mutex_unlock(&log->lock);
	if (log->has_thread)
		pthread_join(log->thread, NULL);
	VEC_EACH (channel, &log->channels)
		free_channel(*channel);
	VEC_FREE(&log->channels);
	table_free(&log->known_branches);
	for (struct log_block *block = log->spare, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	pthread_cond_destroy(&log->has_block);
	pthread_cond_destroy(&log->is_drained);
	pthread_mutex_destroy(&log->lock);
	free(log);
}
