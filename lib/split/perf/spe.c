#include "split/perf/spe.h"

#include "base/number.h"
#include "split/perf/aux.h"
#include "split/perf/gaps.h"
#include "split/perf/spe_sample.h"

#include <inttypes.h>

#define CPU_MAGIC UINT64_C(0x1010101010101010)

enum { OLD_INFO_SIZE = 16, INFO_VERSION = 2, INFO_HEADER_WORDS = 4, CPU_WORDS_MIN = 2 };
enum { READ_SIZE = 1 << 16 };
enum { FIRST_CLASS_FILTER = 32, LEAST_LATENCY_MASK = 0xfff };

/* Cores of different designs have a PMU each, and their own codes for data sources. */
struct spe_cpu {
	int32_t key;
	uint32_t pmu_type;
	uint64_t midr;
};

struct perf_spe perf_spe_new(const struct perf_events *events, const struct perf_features *features)
{
	return (struct perf_spe){events, features, spe_tasks_new(),
				 .cpus = TABLE_OF(struct spe_cpu)};
}

void perf_spe_free(struct perf_spe *spe)
{
	spe_tasks_free(&spe->tasks);
	table_free(&spe->cpus);
	buffer_free(&spe->bytes);
}

static int read_cpus(struct perf_spe *spe, struct cursor *words, uint64_t count,
		     struct error *error)
{
	if (count > UNIT_LIMIT)
		return error_set(error, "more than the limit of %d CPUs with SPE", UNIT_LIMIT);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t magic = cursor_u64(words);
		struct spe_cpu cpu = {.key = (int32_t)cursor_u64(words)};
		uint64_t word_count = cursor_u64(words);
		const uint8_t *own = cursor_take(words, multiply_saturating(word_count, 8));

		if (words->overrun || magic != CPU_MAGIC || word_count < CPU_WORDS_MIN)
			return error_set(error, "damaged: entry %" PRIu64 " of the SPE metadata",
					 i);
		cpu.midr = load_u64(own);
		cpu.pmu_type = load_u32(own + 8);
		*(struct spe_cpu *)table_add(&spe->cpus, &cpu.key, NULL) = cpu;
	}
	return 0;
}

static int read_info(struct perf_spe *spe, struct cursor words, struct error *error)
{
	bool old = words.left == OLD_INFO_SIZE;
	uint64_t version = old ? 1 : cursor_u64(&words);
	uint64_t header_words = old ? INFO_HEADER_WORDS : cursor_u64(&words);
	uint64_t cpu_count;

	spe->pmu_type = (uint32_t)cursor_u64(&words);
	cpu_count = cursor_u64(&words);
	if (old)
		return 0;
	if (!words.overrun && version != INFO_VERSION)
		return error_set(error,
				 "SPE metadata of version %" PRIu64
				 " is not supported: this release reads 1 and %d",
				 version, INFO_VERSION);
	cursor_take(&words, multiply_saturating(header_words - INFO_HEADER_WORDS, 8));
	if (words.overrun)
		return error_set(error, "damaged: the SPE metadata is too short");
	return read_cpus(spe, &words, cpu_count, error);
}

static int read_metadata(struct perf_aux *aux, struct error *error)
{
	VEC_EACH (mark, &aux->rings.marks)
		aux->snapshot |= mark->flags & PERF_AUX_OVERWRITE;
	if (read_info(&aux->spe, (struct cursor){.at = aux->info.bytes, .left = aux->info.size},
		      error)) {
		perf_fail_at(&aux->info_place, error);
		remark("%s", error->message);
		aux->spe.unreadable = true;
	}
	return 0;
}

void perf_spe_note(struct perf_aux *aux, const struct perf_record *record)
{
	if (aux->described ? perf_aux_kind(aux) == &perf_arm_spe
			   : perf_events_may_have_aux(aux->spe.events))
		spe_tasks_note(&aux->spe.tasks, aux->spe.events, record);
}

static const struct perf_event *event_of_pmu(const struct perf_spe *spe, uint32_t pmu_type)
{
	VEC_EACH (event, &spe->events->list)
		if (event->type == pmu_type)
			return event;
	return NULL;
}

/* Without its CPU, a chunk's core is known only if all are of one design. */
static uint64_t common_midr(const struct perf_spe *spe)
{
	const struct spe_cpu *first = spe->cpus.entries;
	const char *text = perf_feature_text(spe->features, PERF_FEATURE_CPUID);
	uint64_t midr;

	TABLE_EACH (const struct spe_cpu, cpu, &spe->cpus)
		if (cpu->midr != first->midr)
			return 0;
	if (spe->cpus.count)
		return first->midr;
	return text && text_to_number(text, &midr) ? midr : 0;
}

/* What all the samples of a chunk have in common. */
static struct spe_sample blank_sample(const struct perf_spe *spe, int32_t cpu_number)
{
	const struct spe_cpu *cpu = table_find(&spe->cpus, &cpu_number);
	const struct perf_event *own = cpu ? event_of_pmu(spe, cpu->pmu_type) : NULL;
	const struct perf_event *event = own ? own : event_of_pmu(spe, spe->pmu_type);

	return (struct spe_sample){
		.event = event && event->name ? event->name : "arm_spe",
		.period = event && !(event->flags & PERF_FREQUENCY) ? event->period : 0,
		.midr = cpu ? cpu->midr : common_midr(spe)};
}

/* A record without a timestamp takes the time of its AUX record, which came after it. */
static struct perf_origin find_origin(struct perf_aux *aux, const struct perf_stretch *stretch,
				      const struct spe_record *record)
{
	struct spe_tasks *tasks = &aux->spe.tasks;
	const struct perf_origin *of_chunk = &stretch->mark->origin;
	uint64_t ticks = aux->clock.mult ? spe_payload(record, SPE_TIMESTAMP) : 0;
	struct perf_origin origin = {-1, stretch->chunk->tid, stretch->chunk->cpu,
				     ticks ? unit_time(&aux->clock, ticks) : of_chunk->time};
	uint64_t of_el2 = spe_payload(record, SPE_CONTEXT_EL2);

	if (spe_has(record, SPE_CONTEXT_EL1) || spe_has(record, SPE_CONTEXT_EL2))
		origin.tid = (of_el2 ? of_el2 : spe_payload(record, SPE_CONTEXT_EL1)) & INT32_MAX;
	else if (origin.tid < 0 && ticks && spe_tasks_find_running(tasks, &origin))
		return origin;
	else if (origin.tid < 0 && !tasks->system_wide)
		origin.tid = of_chunk->tid;
	origin.pid = spe_tasks_pid(tasks, origin.tid, origin.time);
	if (origin.pid < 0 && origin.tid == of_chunk->tid)
		origin.pid = of_chunk->pid;
	if (origin.pid < 0)
		origin.pid = origin.tid;
	return origin;
}

struct stretch_reader {
	struct perf_aux *aux;
	const struct perf_stretch *stretch;
	struct input *input;
	struct perf_sums *sums;
	struct spe_sample sample;
	bool in_sync; /* else the next record may have lost its start */
};

static void take_record(struct stretch_reader *reader, const struct spe_record *record)
{
	struct perf_spe *spe = &reader->aux->spe;
	struct spe_sample *sample = &reader->sample;
	bool whole = reader->in_sync;

	reader->in_sync = true;
	if (!whole || !spe_has(record, SPE_PC)) {
		spe->damaged += whole;
		return;
	}
	sample->record = record;
	sample->origin = find_origin(reader->aux, reader->stretch, record);
	spe->without_thread += sample->origin.tid < 0;
	if (!perf_origin_is_selected(&sample->origin, &reader->input->selection))
		return;
	spe->written++;
	if (!reader->input->info)
		spe_sample_write(reader->sums, sample);
}

static int read_extent(struct stretch_reader *reader, const struct file_extent *extent,
		       struct error *error)
{
	struct perf_spe *spe = &reader->aux->spe;
	struct buffer *bytes = &spe->bytes;

	for (uint64_t at = 0; at < extent->size; at += READ_SIZE) {
		size_t size = min_u64(extent->size - at, READ_SIZE);
		const struct spe_record *record;
		struct cursor rest;

		if (extent_read(extent, at, buffer_reserve(bytes, size), size, error))
			return -1;
		bytes->size += size;
		rest = (struct cursor){.at = bytes->bytes, .left = bytes->size};
		while ((record = spe_parse(&spe->parser, &rest)))
			take_record(reader, record);
		buffer_drop_front(bytes, bytes->size - rest.left);
		progress_add(&reader->input->progress, size);
	}
	return 0;
}

static int write_samples(struct perf_aux *aux, const struct perf_stretch *stretch,
			 struct input *input, struct perf_sums *sums, struct error *error)
{
	struct perf_spe *spe = &aux->spe;
	struct stretch_reader reader = {aux,
					stretch,
					input,
					sums,
					blank_sample(spe, stretch->chunk->cpu),
					stretch->starts_chunk};
	bool loss_is_known = stretch->mark->flags & (PERF_AUX_TRUNCATED | PERF_AUX_PARTIAL);

	for (size_t i = 0; i < stretch->extent_count; i++)
		if (read_extent(&reader, &stretch->extents[i], error))
			return -1;
	spe->unfinished += (spe_parser_reset(&spe->parser) || spe->bytes.size) && !loss_is_known;
	spe->bytes.size = 0;
	spe_tasks_forget(&spe->tasks, stretch->chunk->cpu, stretch->mark->start_time);
	return 0;
}

static void name_event_filter(struct buffer *text, const char *words, uint64_t events)
{
	for (; events; events &= events - 1) {
		unsigned bit = (unsigned)__builtin_ctzll(events);

		if (spe_event_name(bit))
			buffer_printf(text, ", %s %s", words, spe_event_name(bit));
		else
			buffer_printf(text, ", %s event-%u", words, bit);
	}
}

/* Each part begins with a comma. */
static void name_filters(struct buffer *text, const struct perf_event *event)
{
	static const char *const classes[] = {"branches", "loads", "stores"};
	const char *before = ", only";

	for (unsigned i = 0; i < COUNT_OF(classes); i++) {
		if (!(event->config >> (FIRST_CLASS_FILTER + i) & 1))
			continue;
		buffer_printf(text, "%s %s", before, classes[i]);
		before = " and";
	}
	name_event_filter(text, "only with", event->config1);
	name_event_filter(text, "only without", event->config3);
	if (event->config2 & LEAST_LATENCY_MASK)
		buffer_printf(text, ", only of %" PRIu64 " cycles or more",
			      event->config2 & LEAST_LATENCY_MASK);
}

static void report_filters(const struct perf_spe *spe, struct input *input)
{
	const struct perf_event *event = event_of_pmu(spe, spe->pmu_type);
	struct buffer text = {0};

	if (event)
		name_filters(&text, event);
	input_describe(input, "spe filter", "%s", text.size ? buffer_text(&text) + 2 : "none");
	if (text.size && !input->info) {
		remark("%s: SPE kept %s", input->name, buffer_text(&text) + 2);
		stream_inference(&input->stream,
				 &(struct inference){INFERRED_SPE_FILTER, spe->written,
						     .detail = buffer_text(&text) + 2});
	}
	buffer_free(&text);
}

static void report(const struct perf_aux *aux, struct input *input)
{
	const struct perf_spe *spe = &aux->spe;

	input_describe(input, "spe samples", "%" PRIu64, spe->written);
	stream_total(&input->stream, "samples", spe->written);
	report_filters(spe, input);
	perf_gap(input, (struct gap){GAP_BAD_PACKET, .count = spe->damaged,
				     .detail = "SPE records without a PC"});
	perf_gap(input, (struct gap){GAP_DAMAGED, .count = spe->unfinished,
				     .detail = "a chunk ends inside an SPE record"});
	if (spe->parser.unknown_packets)
		remark("%s: skipped %" PRIu64
		       " SPE packets of kinds that this release does not know",
		       input->name, spe->parser.unknown_packets);
	if (spe->without_thread)
		remark("%s: %" PRIu64 " SPE samples have no known thread; record with "
		       "ts_enable=1 and --switch-events",
		       input->name, spe->without_thread);
}

const struct perf_aux_kind perf_arm_spe = {"Arm SPE", read_metadata, .write_samples = write_samples,
					   .report = report};
