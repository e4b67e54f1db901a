#include "split/stage.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/magic.h"
#include "split/containers.h"
#include "split/info.h"
#include "split/perf/pipe.h"

#include <unistd.h>

#define NO_RECORDING_INSIDE ", and not a recording inside: unpack it to see"

/* What people give in place of a recording. */
static const char *const mistakes[MAGIC_KINDS] = {
	[MAGIC_ELF] = "an ELF file, not a recording: give binaries to etm-decode with --symfs",
	[MAGIC_JSON] = "JSON, not a recording: perf-split comes first, and records go to "
		       "etm-frames or a later stage",
	[MAGIC_GZIP] = "compressed with gzip" NO_RECORDING_INSIDE,
	[MAGIC_XZ] = "compressed with xz" NO_RECORDING_INSIDE,
	[MAGIC_ZSTD] = "compressed with zstd" NO_RECORDING_INSIDE,
	[MAGIC_BZIP2] = "compressed with bzip2: try 'bzip2 -dc FILE | perf-split'",
	[MAGIC_ZIP] = "a zip archive: unpack it, and name the recording inside",
	[MAGIC_PERF_BIG_ENDIAN] = "a big-endian perf.data, which is not supported",
	[MAGIC_PERF_VERSION_1] =
		"a perf.data of the first version (before Linux 3.4), which is not supported",
};

static int refuse(const struct input *input, struct error *error)
{
	const char *mistake = mistakes[magic_of(input->head, input->head_size)];

	if (input->directory)
		return error_set(error,
				 "%s: a directory with neither perf's 'data' file nor a "
				 "snapshot.ini: name the recording itself",
				 input->name);
	if (!input->size)
		return error_set(error,
				 "%s: byte 0: empty, not a recording: check that the "
				 "recorder ran",
				 input->name);
	if (mistake)
		return error_set(error, "%s: byte 0: %s", input->name, mistake);
	return error_set(error,
			 "%s: byte 0: not a perf.data, a branch list or a Perfetto trace; "
			 "a bare trace buffer needs its registers (see --help)",
			 input->name);
}

static int split_any(struct input *input, struct error *error)
{
	if (input->piped && !input->info && perf_pipe_container.recognise(input))
		return perf_pipe_container.split(input, error);
	if (input->piped && input_spool(input, error))
		return -1;
	for (const struct container *const *container = containers; *container; container++)
		if ((*container)->recognise(input))
			return (*container)->split(input, error);
	return refuse(input, error);
}

static int write_stream(struct input *input, struct error *error)
{
	if (split_any(input, error))
		return -1;
	if (input->every && !input->has_window) {
		remark("%s: --every cuts only the trace and samples of a perf.data with times "
		       "(-T): "
		       "all is in one window",
		       input->name);
		input_window(input, 0);
	}
	progress_stop(&input->progress);
	if (input->chunks) {
		stream_total(&input->stream, "chunks", input->chunks);
		stream_total(&input->stream, "aux_bytes", input->trace_bytes);
	}
	return stream_end(&input->stream, NULL, error);
}

/* Describing the records keeps --info true to what the next stage would get. */
static int describe(struct input *input, struct writer *out, struct error *error)
{
	int fd = file_temporary(error);
	int result;

	if (fd < 0)
		return -1;
	input->out = writer_new(fd);
	result = write_stream(input, error);
	writer_free(input->out);
	if (!result)
		result = info_write(input, fd, out, error);
	close(fd);
	return result;
}

int split_recording(const char *path, const struct split_options *options, struct writer *out,
		    struct error *error)
{
	struct input input = {.out = out,
			      .options = &options->selection,
			      .info = options->info,
			      .sum_samples = options->sum_samples,
			      .keep_earlier_trace = options->keep_earlier_trace,
			      .every = options->info ? 0 : options->every,
			      .stream.strict = options->strict};
	int result = input_open(&input, path, error);

	input.live = !result && input.piped && perf_pipe_has_header(&input.pipe);
	if (input.live)
		interrupt_defer(remark_is_quiet() ? NULL
						  : "perf-split: waiting for the recorder to "
						    "finish; Ctrl-C again stops at once\n");
	else
		interrupt_allow();
	if (!result)
		result = options->info ? describe(&input, out, error) : write_stream(&input, error);
	/* Otherwise the streams of earlier files would pass for the whole. */
	if (result && !options->info && !input.stream.out) {
		input.options = NULL;
		input_begin(&input, NULL, NULL, -1);
	}
	input_close(&input);
	return result;
}
