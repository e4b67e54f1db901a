#include "support/aggregate.h"

#include "aggregate/stage.h"
#include "base/file.h"

#include <sys/mman.h>
#include <unistd.h>

/* Returns what the standard descriptor was. */
static int swap_in(int fd, int standard)
{
	int saved = dup(standard);

	if (saved < 0 || fd < 0)
		abort();
	dup2(fd, standard);
	return saved;
}

static void swap_back(int saved, int standard)
{
	dup2(saved, standard);
	close(saved);
}

static bool run(const struct format *format, int in, int out, struct error *error)
{
	struct aggregate_options options = {.format = format, .allow_empty = true};
	int saved_in, saved_out, status;

	fflush(stdout);
	remark_set_quiet(true);
	saved_in = swap_in(in, STDIN_FILENO);
	saved_out = swap_in(out, STDOUT_FILENO);
	status = aggregate_run(&options, &(struct cli_list){0}, error);
	fflush(stdout);
	swap_back(saved_in, STDIN_FILENO);
	swap_back(saved_out, STDOUT_FILENO);
	return status == 0;
}

bool aggregate_bytes(const struct format *format, const struct buffer *records, struct buffer *out)
{
	int input = memfd_create("records", 0);
	int output = memfd_create("profile", 0);
	struct error error;
	bool done;

	if (file_write_all(input, records->bytes, records->size) || lseek(input, 0, SEEK_SET))
		abort();
	done = run(format, input, output, &error);
	if (done) {
		size_t size = (size_t)lseek(output, 0, SEEK_END);

		if (file_read_at(output, "profile", 0, buffer_reserve(out, size + 1), size, &error))
			abort();
		out->size += size;
	} else {
		buffer_append_text(out, error.message);
	}
	close(input);
	close(output);
	return done;
}

void aggregate_respell(const struct buffer *records, struct buffer *out)
{
	for (size_t i = 0; i < records->size; i++) {
		if (records->bytes[i] == '\n')
			buffer_append(out, " ", 1);
		buffer_append(out, &records->bytes[i], 1);
	}
}

bool aggregate_same(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && (!a->size || memcmp(a->bytes, b->bytes, a->size) == 0);
}
