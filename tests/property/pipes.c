/* What a writer sends through a pipe arrives whole, however late the reader comes for the pages. */
#include "base/number.h"
#include "base/splice.h"
#include "record/writer.h"
#include "support/random.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { STREAM_SIZE = 12 << 20, PIPE_SIZE = 1 << 20, HOLDERS = 4 };

/* Mostly short records, with some as long as those of trace, and a few longer than any block. */
static void write_records(struct writer *out, uint64_t seed)
{
	static uint8_t bytes[2 << 20];

	for (size_t total = 0, size; total < STREAM_SIZE; total += size) {
		const uint64_t kind = random_below(&seed, 200);

		size = random_below(&seed, kind > 40 ? 200 : kind ? 150 << 10 : sizeof bytes);
		random_fill(&seed, bytes, size);
		writer_begin(out, "x");
		write_bytes(out, "data", bytes, size);
		writer_end(out);
	}
}

struct transfer {
	pid_t writer;
	int fd;
	struct writer *expected;
	size_t taken;
};

static struct transfer start_transfer(uint64_t seed)
{
	struct writer *expected = writer_new(-1);
	int ends[2];
	pid_t child;

	assert_int_equal(pipe(ends), 0);
	if (!(child = fork())) {
		struct writer *out = writer_new(ends[1]);

		close(ends[0]);
		write_records(out, seed);
		writer_free(out);
		_exit(0);
	}
	close(ends[1]);
	write_records(expected, seed);
	return (struct transfer){child, ends[0], expected, 0};
}

/* False at the end. */
static bool copy_some(struct transfer *transfer, int fd, size_t most)
{
	static char bytes[PIPE_SIZE];
	const struct writer *expected = transfer->expected;
	const ssize_t got = read(fd, bytes, min_u64(most, sizeof bytes));

	assert_in_range(got, 0, (size_t)(expected->at - expected->start) - transfer->taken);
	assert_int_equal(memcmp(bytes, expected->start + transfer->taken, (size_t)got), 0);
	transfer->taken += (size_t)got;
	return got;
}

static void finish_transfer(struct transfer *transfer)
{
	int status;

	while (copy_some(transfer, transfer->fd, SIZE_MAX))
		continue;
	assert_int_equal(transfer->taken, transfer->expected->at - transfer->expected->start);
	assert_int_equal(waitpid(transfer->writer, &status, 0), transfer->writer);
	assert_int_equal(status, 0);
	close(transfer->fd);
	writer_free(transfer->expected);
}

/* Moves the pages of more than a block to other pipes, and only then looks at them. */
static void hold_pages(struct transfer *transfer)
{
	int holders[HOLDERS][2];

	for (size_t i = 0; i < HOLDERS; i++) {
		assert_int_equal(pipe(holders[i]), 0);
		fcntl(holders[i][1], F_SETPIPE_SZ, PIPE_SIZE);
		for (size_t held = 0, room = (size_t)fcntl(holders[i][1], F_GETPIPE_SZ) * 3 / 4;
		     held < room;) {
			ssize_t moved =
				splice(transfer->fd, NULL, holders[i][1], NULL, room - held, 0);

			assert_true(moved > 0);
			held += (size_t)moved;
		}
		close(holders[i][1]);
	}
	for (size_t i = 0; i < HOLDERS; i++) {
		while (copy_some(transfer, holders[i][0], SIZE_MAX))
			continue;
		close(holders[i][0]);
	}
}

static void copy_half(struct transfer *transfer, uint64_t seed)
{
	while (transfer->taken < STREAM_SIZE / 2) {
		assert_true(copy_some(transfer, transfer->fd, 1 + random_below(&seed, 200 << 10)));
		usleep((useconds_t)random_below(&seed, 500));
	}
}

static void a_slow_reader_that_copies_gets_every_byte(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 4; seed++) {
		struct transfer transfer = start_transfer(seed);

		splice_promise_to_copy(transfer.fd);
		copy_half(&transfer, seed);
		finish_transfer(&transfer);
	}
}

static void pages_that_are_spliced_onward_never_change(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 4; seed++) {
		struct transfer transfer = start_transfer(seed);

		if (seed % 2)
			splice_promise_to_copy(transfer.fd);
		copy_half(&transfer, seed);
		close(dup(transfer.fd)); /* ends the promise, as a reader's exit would */
		hold_pages(&transfer);
		finish_transfer(&transfer);
	}
}

/* A process does not see its own locks, so another makes the promise, until `done` is closed. */
static pid_t promise_for(int fd, int *done)
{
	int ends[2];
	char byte = 0;
	pid_t child;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	if (!(child = fork())) {
		close(ends[0]);
		splice_promise_to_copy(fd);
		_exit(write(ends[1], &byte, 1) != 1 || read(ends[1], &byte, 1));
	}
	close(ends[1]);
	assert_int_equal(read(*done = ends[0], &byte, 1), 1);
	return child;
}

/* In one thread, so that the pipe is as full as the seed says. */
static void no_room_is_given_that_the_pipe_still_holds(void **state)
{
	enum { MOST_UNREAD = 600 << 10, LEAST_SENT = 16 << 10, STEPS = 1000, PERIOD = 251 };
	static char pattern[MOST_UNREAD + PERIOD], bytes[MOST_UNREAD];
	size_t sent = 0, taken = 0, laps = 0;
	struct splicer splicer = {0};
	uint64_t seed = 1;
	int ends[2], done;
	pid_t reader;
	char *end;

	(void)state;
	random_fill(&seed, (uint8_t *)pattern, PERIOD);
	for (size_t i = PERIOD; i < sizeof pattern; i++)
		pattern[i] = pattern[i - PERIOD];
	assert_int_equal(pipe(ends), 0);
	splicer.fd = ends[1];
	if (fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE) < 0 || !splicer_room(&splicer, 1, "", 0, &end))
		return; /* without large pipes and huge pages, nothing is spliced */
	reader = promise_for(ends[0], &done);
	for (int i = 0; i < STEPS; i++) {
		const size_t wanted = LEAST_SENT + random_below(&seed, 2 << 20);
		const size_t size =
			min_u64(random_below(&seed, wanted), MOST_UNREAD - (sent - taken));
		const size_t part = random_below(&seed, 2) * random_below(&seed, sent - taken + 1);
		char *room = splicer_room(&splicer, wanted, "", 0, &end);

		if (!room)
			continue;
		assert_true((size_t)(end - room) >= wanted);
		laps += splicer.last_lap && !splicer.sent;
		memset(room, 0, (size_t)(end - room));
		if (size >= LEAST_SENT && random_below(&seed, 2)) {
			memcpy(room, pattern + sent % PERIOD, size);
			assert_int_equal(splicer_send(&splicer, size), 0);
			sent += size;
		}
		assert_int_equal(read(ends[0], bytes, part), part);
		assert_int_equal(memcmp(bytes, pattern + taken % PERIOD, part), 0);
		taken += part;
	}
	assert_true(laps);
	close(done);
	assert_int_equal(waitpid(reader, NULL, 0), reader);
	splicer_free(&splicer);
	close(ends[0]);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_reader_that_copies_gets_every_byte),
		cmocka_unit_test(pages_that_are_spliced_onward_never_change),
		cmocka_unit_test(no_room_is_given_that_the_pipe_still_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
