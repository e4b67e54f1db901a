/* Any bytes as a perf.data. What is written for them must read back as a whole stream. */
#include "perf/perf.h"
#include "base/file.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static int file_holding(const void *bytes, size_t size)
{
	int fd = memfd_create("fuzz", 0);

	if (fd < 0 || file_write_all(fd, bytes, size) || lseek(fd, 0, SEEK_SET))
		abort();
	return fd;
}

static int check_record(const struct record *record, struct error *error)
{
	struct piece piece;
	struct unit unit;

	if (record->type == RECORD_UNIT)
		return unit_read(record, &unit, error);
	if (record->type != RECORD_AUX)
		return 0;
	if (piece_read(record, &piece, error))
		return -1;
	return piece.chunk.start_time <= piece.chunk.time ? 0 : -1;
}

static void check_stream(const struct writer *written)
{
	int fd = file_holding(written->start, (size_t)(written->at - written->start));
	struct reader *reader = reader_new(fd, "output", false);
	struct record record;
	struct error error;
	int result;

	while ((result = reader_next(reader, &record, &error)))
		if (result < 0 || check_record(&record, &error))
			abort();
	reader_free(reader);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct writer *out = writer_new(-1);
	struct input input = {.name = "input",
			      .fd = file_holding(bytes, size),
			      .size = size,
			      .out = out,
			      .info = size % 5 == 0};
	struct error error;

	input.head_size = size < sizeof input.head ? size : sizeof input.head;
	memcpy(input.head, bytes, input.head_size);
	remark_set_quiet(true);
	if (perf_container.recognise(&input) && !perf_container.split(&input, &error) &&
	    !stream_end(&input.stream, NULL, &error))
		check_stream(out);
	input_close(&input);
	writer_free(out);
	return 0;
}
