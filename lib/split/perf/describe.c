#include "split/perf/describe.h"

#include <inttypes.h>

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void describe_records(const struct perf_index *index, struct input *input)
{
	VEC(char *) words = {0};
	struct buffer line = {0};

	TABLE_EACH (struct perf_type_count, type, &index->type_counts) {
		const char *name = perf_type_name(type->key);

		VEC_PUSH(&words,
			 name ? must_asprintf("%s %" PRIu64, name, type->count)
			      : must_asprintf("TYPE_%" PRIu32 " %" PRIu64, type->key, type->count));
	}
	/* A space sorts MMAP before MMAP2. */
	VEC_SORT(&words, compare_texts);
	VEC_EACH (word, &words) {
		*strchr(*word, ' ') = '=';
		buffer_printf(&line, "%s%s", line.size ? " " : "", *word);
		free(*word);
	}
	input_describe(input, "records", "%s", line.size ? buffer_text(&line) : "none");
	VEC_FREE(&words);
	buffer_free(&line);
}

static void describe_aux(const struct perf_index *index, struct input *input)
{
	const struct perf_aux_kind *kind = perf_aux_kind(&index->aux);
	const struct perf_rings *rings = &index->aux.rings;
	const struct perf_ring *first = rings->table.entries;

	if (!kind)
		return;
	input_describe(input, "aux", "%s%s%s", kind->name,
		       !rings->table.count   ? ""
		       : first->key.cpu >= 0 ? ", per CPU"
					     : ", per thread",
		       index->aux.snapshot ? ", snapshots" : "");
	input_describe(input, "aux bytes", "%" PRIu64 " stored, %" PRIu64 " announced",
		       rings->stored_bytes, index->announced_bytes);
}

void perf_describe(const struct perf_index *index, struct input *input)
{
	static const char *const layouts[] = {[PERF_LAYOUT_FILE] = "file",
					      [PERF_LAYOUT_PIPE] = "pipe",
					      [PERF_LAYOUT_UNFINISHED] = "unfinished file"};
	const char *release = perf_feature_text(&index->features, PERF_FEATURE_RELEASE);
	struct buffer command = {0};

	input_describe(input, "layout", "%s%s%s", layouts[index->header.layout],
		       input->directory ? " in a directory" : "",
		       index->kcore ? ", with kcore" : "");
	if (release)
		input_describe(input, "kernel", "%s", release);
	perf_features_command(&index->features, &command);
	if (command.size)
		input_describe(input, "command", "%s", buffer_text(&command));
	buffer_free(&command);
	VEC_EACH (event, &index->events.list)
		if (perf_event_name(event))
			input_describe(input, "event", "%s", perf_event_name(event));
	describe_records(index, input);
	describe_aux(index, input);
	if (index->samples)
		input_describe(input, "samples", "%" PRIu64, index->samples);
}
