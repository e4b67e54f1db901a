#include "support/container.h"

#include "base/file.h"
#include "base/number.h"
#include "record/atoms.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int file_holding(const void *bytes, size_t size)
{
	int fd = memfd_create("input", 0);

	if (fd < 0 || file_write_all(fd, bytes, size) || lseek(fd, 0, SEEK_SET))
		abort();
	return fd;
}

static int check_sample(const struct record *sample, struct error *error)
{
	size_t addresses = 0;
	size_t frames = 0;

	field_number(sample, "count");
	VALUE_EACH (each, sample, "stack") {
		value_address(sample, "stack", &each.item);
		addresses++;
	}
	VALUE_EACH (each, sample, "frames") {
		struct record frame = value_object(sample, "frames", &each.item);

		field_text_or(&frame, "path", NULL);
		field_text_or(&frame, "symbol", NULL);
		field_build_id(&frame, "build_id");
		frames++;
	}
	if (frames && frames != addresses)
		record_reject(sample, "frames", "one for each address");
	return record_check(sample, error);
}

static int check_record(const struct record *record, struct error *error)
{
	struct atoms_record atoms;
	struct piece piece;
	struct unit unit;
	struct gap gap;

	switch (record->type) {
	case RECORD_UNIT:
		return unit_read(record, &unit, error);
	case RECORD_AUX:
		return piece_read(record, &piece, error);
	case RECORD_ATOMS:
		return atoms_read(record, &atoms, error);
	case RECORD_GAP:
		return gap_read(record, &gap, error);
	case RECORD_SAMPLE:
		return check_sample(record, error);
	default:
		return 0;
	}
}

static void check_stream(const struct writer *written)
{
	int fd = file_holding(written->start, (size_t)(written->at - written->start));
	struct reader *reader = reader_new(fd, "output", false);
	struct record record;
	struct error error;
	int result;

	while ((result = reader_next(reader, &record, &error))) {
		if (result < 0 || check_record(&record, &error)) {
			fprintf(stderr, "%s\n", error.message);
			abort();
		}
	}
	reader_free(reader);
	close(fd);
}

void container_try(const struct container *container, struct input *input)
{
	struct writer *out = writer_new(-1);
	struct error error;

	remark_set_quiet(true);
	input->out = out;
	if (container->recognise(input) && !container->split(input, &error) &&
	    !stream_end(&input->stream, NULL, &error))
		check_stream(out);
	input_close(input);
	writer_free(out);
}

void container_try_bytes(const struct container *container, const uint8_t *bytes, size_t size)
{
	struct input input = {.name = "input",
			      .fd = file_holding(bytes, size),
			      .size = size,
			      .head_size = min_u64(size, INPUT_HEAD_SIZE)};

	memcpy(input.head, bytes, input.head_size);
	container_try(container, &input);
}

void container_try_pipe(const struct container *container, const uint8_t *bytes, size_t size)
{
	struct input input = {.name = "input",
			      .fd = -1,
			      .piped = true,
			      .pipe = {file_holding(bytes, size), "input", .keeps = true},
			      .every = 1000};

	container_try(container, &input);
}
