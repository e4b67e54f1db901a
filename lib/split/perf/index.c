#include "split/perf/index.h"

#include "base/file.h"
#include "base/number.h"
#include "split/perf/sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { DIRECTORY_VERSION_MAX = 1 };

static int note_sample(struct perf_index *index, struct perf_record *record, struct error *error)
{
	struct perf_sample sample;

	if (perf_sample_read(&sample, &index->events, record, error))
		return -1;
	index->samples++;
	index->time = sample.origin.time;
	index->kernel_sampled |= perf_sample_is_kernel(&sample);
	perf_threads_mention(&index->sideband.threads, sample.origin.pid, sample.origin.tid,
			     sample.origin.time, false);
	return 0;
}

static void note_mark(struct perf_index *index, struct perf_record *record)
{
	struct cursor body = record->body;
	struct perf_origin origin =
		perf_rings_read_mark(&index->aux.rings, &index->events, record, index->order);

	perf_threads_mention(&index->sideband.threads, origin.pid, origin.tid, origin.time, false);
	index->time = origin.time;
	if (record->type == PERF_AUX && cursor_take(&body, 8))
		index->announced_bytes = add_saturating(index->announced_bytes, cursor_u64(&body));
}

static void note_switch(struct perf_index *index, struct perf_record *record)
{
	index->time = perf_sideband_read(&index->sideband, &index->events, record, index->order);
	index->aux.rings.has_switches = true;
	if (perf_aux_kind(&index->aux) == &perf_coresight)
		perf_rings_note_running(&index->aux.rings,
					perf_events_origin(&index->events, record->body),
					index->order);
}

/* Any thread may have run among the records that were lost. */
static void note_lost(struct perf_index *index, struct cursor *body)
{
	struct perf_origin origin;

	cursor_u64(body);
	index->lost_records = add_saturating(index->lost_records, cursor_u64(body));
	origin = perf_events_origin(&index->events, *body);
	origin.tid = PERF_ANY_THREAD;
	if (perf_aux_kind(&index->aux) == &perf_coresight)
		perf_rings_note_running(&index->aux.rings, origin, index->order);
}

static void note_kallsyms(struct perf_index *index, struct cursor *body)
{
	uint32_t size = cursor_u32(body);
	const uint8_t *text = cursor_take(body, size);

	index->binaries.kallsyms.size = 0;
	if (text)
		buffer_append(&index->binaries.kallsyms, text, size);
}

static int take_record(struct perf_index *index, struct perf_record *record, struct error *error)
{
	struct cursor *body = &record->body;

	switch (record->type) {
	case PERF_SAMPLE:
		return note_sample(index, record, error);
	case PERF_AUXTRACE:
		if (record->joined)
			return error_set(error, "damaged: an AUXTRACE record in SPLIT records");
		return perf_rings_read_buffer(&index->aux.rings, record, error);
	case PERF_ATTR:
		return perf_events_read_attr(&index->events, body, error);
	case PERF_MMAP:
	case PERF_MMAP2:
	case PERF_KSYMBOL:
	case PERF_TEXT_POKE:
	case PERF_COMM:
	case PERF_FORK:
	case PERF_EXIT:
		index->time =
			perf_sideband_read(&index->sideband, &index->events, record, index->order);
		break;
	case PERF_SWITCH:
	case PERF_SWITCH_CPU_WIDE:
		note_switch(index, record);
		break;
	case PERF_THREAD_MAP:
		index->aux.rings.cpu_wide = cursor_u64(body) && (int32_t)cursor_u64(body) == -1;
		break;
	case PERF_AUX:
	case PERF_ITRACE_START:
		note_mark(index, record);
		break;
	case PERF_AUXTRACE_INFO:
	case PERF_HW_ID:
	case PERF_TIME_CONV:
		perf_aux_read(&index->aux, &index->events, record);
		break;
	case PERF_LOST:
		note_lost(index, body);
		break;
	case PERF_LOST_SAMPLES:
		index->lost_samples = add_saturating(index->lost_samples, cursor_u64(body));
		break;
	case PERF_ID_INDEX:
		perf_events_read_index(&index->events, body);
		break;
	case PERF_EVENT_UPDATE:
		perf_events_read_update(&index->events, body);
		break;
	case PERF_FEATURE:
		perf_features_read_record(&index->features, record);
		break;
	case PERF_BUILD_ID:
		perf_binaries_read_build_id(&index->binaries, record->misc, body);
		break;
	case PERF_KERNEL_SYMBOL:
		note_kallsyms(index, body);
		break;
	default:
		break;
	}
	return 0;
}

int perf_index_visit(void *context, struct perf_record *record, struct error *error)
{
	struct perf_index *index = context;

	index->order++;
	index->time = 0;
	if (index->counting && !record->joined)
		((struct perf_type_count *)table_add(&index->type_counts, &record->type, NULL))
			->count++;
	if (record->type != PERF_SAMPLE)
		perf_spe_note(&index->aux, record);
	if (take_record(index, record, error))
		return -1;
	perf_rounds_note(&index->rounds, index->time);
	return 0;
}

static int read_run(struct perf_index *index, struct file_extent bytes, enum perf_layout layout,
		    struct error *error)
{
	VEC_PUSH(&index->runs,
		 (struct perf_run){.bytes = bytes, .progress = index->progress, .layout = layout});
	return perf_scan(&index->runs.items[index->runs.count - 1], perf_index_visit, index, error);
}

/* Takes the path. */
static int open_member(struct perf_index *index, char *path, struct file_extent *file,
		       struct error *error)
{
	VEC_PUSH(&index->member_paths, path);
	*file = (struct file_extent){.name = path};
	file->fd = file_open(path, &file->size, error);
	if (file->fd < 0)
		return -1;
	VEC_PUSH(&index->member_fds, file->fd);
	return 0;
}

/* `perf record --threads` gives each of its threads a file of bare records. */
static int read_thread_files(struct perf_index *index, const struct input *input,
			     struct error *error)
{
	struct cursor feature = perf_feature(&index->features, PERF_FEATURE_DIRECTORY);
	uint64_t version = cursor_u64(&feature);

	if (version > DIRECTORY_VERSION_MAX)
		return error_set(error, "%s: a directory of version %" PRIu64 " is not supported",
				 input->name, version);
	if (version && !input->directory)
		return error_set(error,
				 "%s: only part of a recording: name the directory that holds it",
				 input->name);
	for (unsigned number = 0;; number++) {
		struct file_extent file;
		char name[32];
		char *path;

		snprintf(name, sizeof name, "data.%u", number);
		if (!(path = input_member(input, name)))
			return version && !number ? error_set(error, "%s: its file %s is missing",
							      input->name, name)
						  : 0;
		if (open_member(index, path, &file, error) ||
		    read_run(index, file, index->header.layout, error))
			return -1;
	}
}

static int read_records(struct perf_index *index, const struct input *input, struct error *error)
{
	const struct perf_section *first_maps = &index->features.sections[PERF_FEATURE_INIT_MAP];

	if (first_maps->present && read_run(index, first_maps->place, PERF_LAYOUT_FILE, error))
		return -1;
	index->counting = input->info;
	if (read_run(index, index->header.records, index->header.layout, error))
		return -1;
	return read_thread_files(index, input, error);
}

void perf_index_init(struct perf_index *index, struct progress *progress)
{
	*index = (struct perf_index){.binaries = perf_binaries_new(),
				     .sideband = perf_sideband_new(&index->binaries),
				     .aux = perf_aux_new(&index->events, &index->features),
				     .progress = progress,
				     .type_counts = TABLE_OF(struct perf_type_count)};
}

int perf_index_read_features(struct perf_index *index, struct error *error)
{
	const char *meta = perf_feature_meta(&index->features, "system_wide_collection");

	index->simpleperf = index->header.rebuilt || perf_features_are_simpleperf(&index->features);
	if (meta)
		index->aux.rings.cpu_wide = strcmp(meta, "true") == 0;
	perf_features_name_events(&index->features, &index->events);
	return perf_binaries_read_features(&index->binaries, &index->features, error);
}

int perf_index_read(struct perf_index *index, struct input *input, struct error *error)
{
	struct file_extent file = {input->fd, input->name, 0, input->size, NULL};
	char *member = input_member(input, "data");

	perf_index_init(index, &input->progress);
	index->kcore = input_member(input, "kcore_dir/kcore");
	if (member && open_member(index, member, &file, error))
		return -1;
	if (!perf_header_recognise(&file))
		return error_set(error, "%s: byte 0: not a perf.data", file.name);
	if (perf_header_read(&index->header, &file, &index->events, &index->features, error) ||
	    read_records(index, input, error) || perf_index_read_features(index, error) ||
	    perf_aux_prepare(&index->aux, &index->events, error))
		return -1;
	return perf_aux_pair(&index->aux, UINT64_MAX, error);
}

void perf_index_free(struct perf_index *index)
{
	perf_events_free(&index->events);
	perf_features_free(&index->features);
	perf_binaries_free(&index->binaries);
	perf_sideband_free(&index->sideband);
	perf_aux_free(&index->aux);
	VEC_FREE(&index->runs);
	VEC_EACH (path, &index->member_paths)
		free(*path);
	VEC_FREE(&index->member_paths);
	VEC_EACH (fd, &index->member_fds)
		close(*fd);
	VEC_FREE(&index->member_fds);
	free(index->kcore);
	table_free(&index->type_counts);
}
