/* Address spaces against a model that keeps every page of every process at every time. */
#include "maps/maps.h"
#include "maps/timeline.h"
#include "record/reader.h"
#include "support/container.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum { SEEDS = 150, QUERIES = 400, TIMES = 80, TASKS = 6, PAGES = 24, PAGE = 4096, FILES = 3 };
enum { BASE = 0x10000, DEAD = 0, REUSED = 2 };
/* More names than it takes for forgetting to be worth its cost. */
enum { PADDING = 14000 };

struct page {
	int file; /* from 1; 0 if unmapped */
	bool data;
	uint64_t offset;
};

/* Tasks count from 1. A process's pages are under its pid. */
struct instant {
	int pid_of[TASKS + 1];
	struct page pages[TASKS + 1][PAGES];
};

struct history {
	uint64_t seed, random;
	int youngest;		  /* the end of the chain of forks */
	struct instant at[TIMES]; /* one event at each time but the first */
	char *records[TIMES];
};

static int pick(struct history *history, int limit)
{
	return (int)random_below(&history->random, (uint64_t)limit);
}

static char *task_record(const char *event, int time, int pid, int tid, int parent)
{
	return must_asprintf("{\"type\":\"task\",\"event\":\"%s\",\"time\":\"%d\",\"pid\":%d,"
			     "\"tid\":%d,\"parent_pid\":%d}\n",
			     event, time, pid, tid, parent);
}

static char *add_map(struct history *history, int time, int tid)
{
	struct instant *now = &history->at[time];
	const int first = pick(history, PAGES), count = 1 + pick(history, PAGES - first) % 8;
	/* Often a map shows again what an earlier one did. */
	const int shown = pick(history, 2) ? first : pick(history, 4);
	const struct page page = {1 + pick(history, FILES), !pick(history, 5),
				  (uint64_t)shown * PAGE};

	for (int i = 0; i < count; i++) {
		now->pages[now->pid_of[tid]][first + i] = page;
		now->pages[now->pid_of[tid]][first + i].offset += (uint64_t)i * PAGE;
	}
	return must_asprintf(
		"{\"type\":\"mmap\",\"time\":\"%d\",\"pid\":%d,\"tid\":%d,\"addr\":"
		"\"0x%x\",\"size\":%d,\"offset\":\"0x%x\",\"path\":\"[%d]\",\"data\":%s}\n",
		time, now->pid_of[tid], tid, BASE + first * PAGE, count * PAGE, shown * PAGE,
		page.file, page.data ? "true" : "false");
}

static int threads_of(const struct instant *now, int pid)
{
	int count = 0;

	for (int tid = 1; tid <= TASKS; tid++)
		count += now->pid_of[tid] == pid;
	return count;
}

static bool can_join_chain(const struct history *history, const struct instant *now, int pid)
{
	const bool is_alone = now->pid_of[pid] == pid && threads_of(now, pid) == 1;

	return pid != 1 && pid != history->youngest &&
	       now->pid_of[history->youngest] == history->youngest &&
	       (is_alone || now->pid_of[pid] == DEAD);
}

/* If the pid is in use, its exit went unrecorded. */
static char *lengthen_chain(struct history *history, int time, int pid)
{
	struct instant *now = &history->at[time];
	const int parent = history->youngest;

	now->pid_of[pid] = history->youngest = pid;
	memcpy(now->pages[pid], now->pages[parent], sizeof now->pages[parent]);
	return task_record("fork", time, pid, pid, parent);
}

/* One thread id lives again and again, as a process or as a thread of the first. */
static char *reuse_id(struct history *history, int time)
{
	struct instant *now = &history->at[time];
	const int pid = now->pid_of[REUSED];

	if (pid == DEAD) {
		now->pid_of[REUSED] = pick(history, 4) ? REUSED : 1;
		if (now->pid_of[REUSED] == REUSED)
			memcpy(now->pages[REUSED], now->pages[1], sizeof now->pages[1]);
		return task_record("fork", time, now->pid_of[REUSED], REUSED, 1);
	}
	if (pid == REUSED && pick(history, 2)) {
		memset(now->pages[pid], 0, sizeof now->pages[pid]);
		return task_record("exec", time, pid, pid, pid);
	}
	now->pid_of[REUSED] = DEAD;
	return task_record("exit", time, pid, REUSED, pid);
}

static char *add_reuse_event(struct history *history, int time)
{
	const bool lives = history->at[time].pid_of[REUSED] != DEAD;

	if (pick(history, 4))
		return reuse_id(history, time);
	return add_map(history, time, lives && pick(history, 3) ? REUSED : 1);
}

static char *add_event(struct history *history, int time)
{
	struct instant *now = &history->at[time];
	const int other = 1 + pick(history, TASKS), choice = pick(history, 12);
	int tid, pid;

	do
		tid = 1 + pick(history, TASKS);
	while ((pid = now->pid_of[tid]) == DEAD);
	if (history->seed % 3 == 0 && choice > 7 && can_join_chain(history, now, other))
		return lengthen_chain(history, time, other);
	if (choice < 3 && now->pid_of[other] == DEAD) {
		now->pid_of[other] = choice ? other : pid;
		if (choice)
			memcpy(now->pages[other], now->pages[pid], sizeof now->pages[pid]);
		return task_record("fork", time, now->pid_of[other], other, pid);
	}
	if (choice == 3 && threads_of(now, pid) == 1) {
		memset(now->pages[pid], 0, sizeof now->pages[pid]);
		return task_record("exec", time, pid, tid, pid);
	}
	if ((choice == 4 || choice == 5) && tid != 1 && (tid != pid || threads_of(now, pid) == 1)) {
		now->pid_of[tid] = DEAD;
		return task_record("exit", time, pid, tid, pid);
	}
	return add_map(history, time, tid);
}

static void make_history(struct history *history, uint64_t seed,
			 char *(*add)(struct history *, int))
{
	*history = (struct history){seed, seed, 1, .at[0].pid_of[1] = 1};
	history->records[0] = task_record("comm", 0, 1, 1, 1);
	for (int time = 1; time < TIMES; time++) {
		history->at[time] = history->at[time - 1];
		history->records[time] = add(history, time);
	}
}

static void apply_text(struct maps *maps, const char *text, int repeats)
{
	const int fd = file_holding(text, strlen(text));
	struct reader *reader = reader_new(fd, "history", true);
	struct record record;
	struct error error;

	while (reader_next(reader, &record, &error) > 0)
		for (int i = 0; i < repeats; i++)
			assert_int_equal(maps_apply(maps, &record, &error), 0);
	reader_free(reader);
	close(fd);
}

/* In order of time for even seeds, and in any order for odd ones. */
static void apply_history(struct history *history, struct maps *maps)
{
	for (int i = 0; i < TIMES; i++) {
		char **next =
			&history->records[i + (history->seed % 2 ? pick(history, TIMES - i) : 0)];
		struct map_location ignored;

		apply_text(maps, *next, 1);
		free(*next);
		*next = history->records[i];
		/* What this makes the maps remember must give way to records that come late. */
		maps_locate(maps, 1 + pick(history, TASKS), TIMES, 0, &ignored);
	}
}

static uint64_t address_of(int page)
{
	return BASE + (uint64_t)page * PAGE;
}

static int file_of(const struct image *image)
{
	return image_name(image)->path[1] - '0';
}

struct expected {
	enum maps_answer answer;
	struct page page;
};

static struct expected model_code(const struct history *history, int tid, struct interval when,
				  int page)
{
	struct expected expected = {MAPS_UNMAPPED, {0}};
	int pid = DEAD;

	for (uint64_t time = when.from; time <= when.until; time++) {
		const struct instant *now = &history->at[time];
		struct page seen;

		/* A thread runs on for a moment after its exit. */
		pid = now->pid_of[tid] ? now->pid_of[tid] : pid;
		seen = now->pages[pid][page];
		if (!seen.file || seen.data)
			continue;
		if (expected.answer == MAPS_UNMAPPED)
			expected = (struct expected){MAPS_FOUND, seen};
		else if (seen.file != expected.page.file || seen.offset != expected.page.offset)
			expected.answer = MAPS_AMBIGUOUS;
	}
	return expected;
}

/* The answer must hold for every page of the stretch. */
static void check_stretch(const struct history *history, int tid, struct interval when,
			  enum maps_answer answer, const struct code *code)
{
	for (int page = 0; page < PAGES; page++) {
		const uint64_t into = address_of(page) - code->start;
		struct expected expected;

		if (into >= code->size)
			continue;
		expected = model_code(history, tid, when, page);
		if (answer != expected.answer ||
		    (answer == MAPS_FOUND && (file_of(code->image) != expected.page.file ||
					      code->offset + into != expected.page.offset)))
			fail_msg("seed %d: thread %d, times %d to %d, page %d: answer %d, not %d",
				 (int)history->seed, tid, (int)when.from, (int)when.until, page,
				 answer, expected.answer);
	}
}

static enum maps_answer check_code(struct history *history, struct maps *maps, int tid,
				   uint64_t from)
{
	const uint64_t address = address_of(pick(history, PAGES)) + (uint64_t)pick(history, PAGE);
	struct interval when = {from, from}, lasts;
	enum maps_answer answer;
	struct code code;

	for (int more = pick(history, 3) * pick(history, 15);
	     more && when.until + 1 < TIMES && history->at[when.until + 1].pid_of[tid]; more--)
		when.until++;
	answer = maps_code(maps, tid, when, address, &code, &lasts);
	assert_true(address - code.start < code.size);
	assert_true(lasts.from <= when.from && when.until <= lasts.until);
	check_stretch(history, tid, when, answer, &code);
	if (lasts.from == when.from && lasts.until == when.until)
		return answer;
	for (uint64_t time = lasts.from; time <= lasts.until && time < TIMES; time++)
		if (history->at[time].pid_of[tid])
			check_stretch(history, tid, (struct interval){time, time}, answer, &code);
	return answer;
}

static void check_sample(struct history *history, struct maps *maps, int tid, uint64_t time)
{
	const int pid = history->at[time].pid_of[tid], page = pick(history, PAGES);
	const struct page *expected = &history->at[time].pages[pid][page];
	struct map_location where;

	assert_int_equal(maps_pid(maps, tid, (struct interval){time, time}), pid);
	assert_int_equal(maps_locate(maps, pid, time, address_of(page), &where), !!expected->file);
	if (!expected->file)
		return;
	assert_int_equal(file_of(where.image), expected->file);
	assert_int_equal(where.offset, expected->offset);
}

static void random_histories(void **state)
{
	static const struct image_options options;
	struct history *history = must_malloc(sizeof *history);
	int answers[MAPS_AMBIGUOUS + 1] = {0};

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct images *images = images_new(&options);
		struct maps *maps = maps_new(images);

		make_history(history, seed, add_event);
		apply_history(history, maps);
		for (int i = 0; i < QUERIES; i++) {
			const int tid = 1 + pick(history, TASKS), time = pick(history, TIMES);

			if (history->at[time].pid_of[tid] == DEAD)
				continue;
			check_sample(history, maps, tid, (uint64_t)time);
			answers[check_code(history, maps, tid, (uint64_t)time)]++;
		}
		maps_free(maps);
		images_free(images);
	}
	free(history);
	for (size_t i = 0; i < COUNT_OF(answers); i++)
		assert_true(answers[i] > SEEDS);
}

static void ids_with_many_lives(void **state)
{
	static const struct image_options options;
	struct history *history = must_malloc(sizeof *history);
	int answers[MAPS_AMBIGUOUS + 1] = {0};

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct images *images = images_new(&options);
		struct maps *maps = maps_new(images);

		make_history(history, seed, add_reuse_event);
		apply_history(history, maps);
		for (int i = 0; i < QUERIES / 4; i++) {
			const struct interval when = {(uint64_t)pick(history, TIMES / 2),
						      TIMES - 1 - 9 * (uint64_t)pick(history, 3)};
			struct interval lasts;
			struct code code;
			enum maps_answer answer;

			if (history->at[when.from].pid_of[REUSED] == DEAD)
				continue;
			answer = maps_code(maps, REUSED, when, address_of(pick(history, PAGES)),
					   &code, &lasts);
			check_stretch(history, REUSED, when, answer, &code);
			answers[answer]++;
		}
		maps_free(maps);
		images_free(images);
	}
	free(history);
	for (size_t i = 0; i < COUNT_OF(answers); i++)
		assert_true(answers[i] > SEEDS);
}

/* A horizon takes effect at the call after the one that gives it. */
static void apply_forgetting(struct history *history, struct maps *maps, int horizon)
{
	for (int time = 0; time < TIMES; time++) {
		apply_text(maps, history->records[time], 1);
		free(history->records[time]);
		if (time == horizon || time == horizon + 10) {
			char *name = must_asprintf("{\"type\":\"task\",\"event\":\"comm\",\"time\":"
						   "\"%d\",\"pid\":99,\"comm\":\"x\"}",
						   time);

			apply_text(maps, name, PADDING + PADDING / 2 * (time > horizon));
			maps_forget(maps, (uint64_t)time);
			free(name);
		}
	}
}

/* True if the answer is withheld. It must not be wrong. */
static bool check_forgotten(struct history *history, struct maps *maps, int tid,
			    struct interval when)
{
	const int page = pick(history, PAGES);
	struct interval lasts;
	struct code code;
	const enum maps_answer answer = maps_code(maps, tid, when, address_of(page), &code, &lasts);

	if (answer == MAPS_FOUND) {
		const struct expected expected = model_code(history, tid, when, page);

		assert_int_not_equal(expected.answer, MAPS_AMBIGUOUS);
		if (expected.answer == MAPS_FOUND)
			assert_int_equal(file_of(code.image), expected.page.file);
	}
	return answer != model_code(history, tid, when, page).answer;
}

static void forgotten_pasts(void **state)
{
	static const struct image_options options;
	struct history *history = must_malloc(sizeof *history);
	int withheld = 0;

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS / 5; seed++) {
		struct images *images = images_new(&options);
		struct maps *maps = maps_new(images);
		const int horizon = 20 + (int)seed;

		make_history(history, seed, add_event);
		apply_forgetting(history, maps, horizon);
		for (int i = 0; i < QUERIES; i++) {
			const int tid = 1 + pick(history, TASKS), time = pick(history, TIMES);

			if (history->at[time].pid_of[tid] == DEAD)
				continue;
			if (time < horizon) {
				withheld += check_forgotten(
					history, maps, tid,
					(struct interval){(uint64_t)time,
							  (uint64_t)(time + pick(history, 30))});
				continue;
			}
			check_sample(history, maps, tid, (uint64_t)time);
			check_code(history, maps, tid, (uint64_t)time);
		}
		maps_free(maps);
		images_free(images);
	}
	free(history);
	assert_true(withheld > SEEDS);
}

static const struct timeline_entry *model_extreme(const struct timeline_entry *entries,
						  size_t count, uint64_t line, uint64_t address,
						  struct interval when, bool latest)
{
	const struct timeline_entry *best = NULL;

	for (const struct timeline_entry *entry = entries; entry < entries + count; entry++)
		if (entry->value % 2 == line && entry->span.first <= address &&
		    address <= entry->span.last && when.from <= entry->time &&
		    entry->time <= when.until && (latest || !best))
			best = entry;
	return best;
}

/* So many overlap that the search by address gives way to the one by time. */
static void crowded_timelines(void **state)
{
	enum { ENTRIES = 8000, SEARCHES = 1000 };
	struct timeline_entry *entries = must_calloc(ENTRIES, sizeof *entries);
	struct timelines all = {0};
	struct timeline lines[2] = {0};
	uint64_t random = 1;

	(void)state;
	for (uint64_t i = 0; i < ENTRIES; i++) {
		/* For a quarter of the time entries are small, and matches far apart. */
		const uint64_t first = random_below(&random, 1000);
		const uint64_t size = i / (ENTRIES / 4) == 2 ? 0 : random_below(&random, 2000);

		entries[i] = (struct timeline_entry){{first, first + size}, i / 3, NULL, i};
		timeline_add(&all, &lines[i % 2], entries[i]);
	}
	for (uint64_t i = 0; i < SEARCHES; i++) {
		const uint64_t address = random_below(&random, 2000), line = i / 2 % 2;
		const uint64_t from = random_below(&random, ENTRIES / 3);
		const struct interval when = {from, from + random_below(&random, 1000)};
		const struct timeline_entry *expected =
			model_extreme(entries, ENTRIES, line, address, when, i % 2);
		const struct timeline_entry *found = (i % 2 ? timeline_latest : timeline_earliest)(
			&all, lines[line], (struct span){address, address},
			(struct window){START_OF(when.from), END_OF(when.until)});

		assert_int_equal(found ? found->value : ENTRIES,
				 expected ? expected->value : ENTRIES);
	}
	timelines_free(&all);
	free(entries);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_histories), cmocka_unit_test(ids_with_many_lives),
		cmocka_unit_test(forgotten_pasts), cmocka_unit_test(crowded_timelines)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
