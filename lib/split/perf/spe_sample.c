#include "split/perf/spe_sample.h"

#include <stdio.h>

enum { EVENT_NOT_TAKEN = 1 << 6, CONDITIONAL_BRANCH = SPE_BRANCH << 8 | 1 };

/* Of a branch that was not taken, the target packet holds any value. */
static bool has_target(const struct spe_record *record)
{
	bool conditional = (spe_payload(record, SPE_OPERATION) & 0x301) == CONDITIONAL_BRANCH;

	return spe_has(record, SPE_TARGET) &&
	       !(conditional && spe_payload(record, SPE_EVENTS) & EVENT_NOT_TAKEN);
}

static void write_operation(struct writer *out, const struct spe_record *record)
{
	size_t position = 0;
	const char *flag = spe_next_operation_flag(record, &position);

	write_text(out, "operation", spe_operation_name(record));
	if (!flag)
		return;
	write_array(out, "operation_flags");
	for (; flag; flag = spe_next_operation_flag(record, &position))
		write_text(out, NULL, flag);
	write_array_end(out);
}

static void write_events(struct writer *out, uint64_t events)
{
	write_array(out, "events");
	for (; events; events &= events - 1) {
		unsigned bit = (unsigned)__builtin_ctzll(events);
		const char *name = spe_event_name(bit);
		char unnamed[16];

		if (!name)
			snprintf(unnamed, sizeof unnamed, "event-%u", bit);
		write_text(out, NULL, name ? name : unnamed);
	}
	write_array_end(out);
}

static void write_data_source(struct writer *out, const struct spe_sample *sample)
{
	uint64_t source = spe_payload(sample->record, SPE_DATA_SOURCE);
	bool is_load = (spe_payload(sample->record, SPE_OPERATION) & 0x301) == SPE_LOAD_OR_STORE
										       << 8;

	write_number(out, "data_source_code", source);
	if (is_load)
		write_text(out, "data_source", spe_data_source_name(sample->midr, source));
}

/* The fields that all the samples of a sum have in common. */
static void write_shared_fields(struct writer *out, const struct spe_sample *sample)
{
	const struct spe_record *record = sample->record;

	write_array(out, "stack");
	write_address(out, NULL, spe_address(record, SPE_PC));
	write_array_end(out);
	if (spe_exception_level(record))
		write_number(out, "kernel_frames", 1);
	write_text(out, "event", sample->event);
	write_operation(out, record);
	if (spe_has(record, SPE_EVENTS))
		write_events(out, spe_payload(record, SPE_EVENTS));
	if (has_target(record))
		write_address(out, "target", spe_address(record, SPE_TARGET));
	if (spe_has(record, SPE_DATA_SOURCE))
		write_data_source(out, sample);
}

static void write_own_fields(struct writer *out, const struct spe_record *record)
{
	static const char *const keys[SPE_FIELDS] = {
		[SPE_DATA_ADDRESS] = "data_addr",
		[SPE_DATA_PHYSICAL_ADDRESS] = "data_physical_addr",
		[SPE_PREVIOUS_TARGET] = "previous_target",
		[SPE_ISSUE_LATENCY] = "issue_latency",
		[SPE_TRANSLATION_LATENCY] = "translation_latency",
		[SPE_ALTERNATE_ISSUE_LATENCY] = "alternate_issue_latency",
	};

	for (enum spe_field field = 0; field < SPE_FIELDS; field++) {
		if (!keys[field] || !spe_has(record, field))
			continue;
		if (field <= SPE_PREVIOUS_TARGET)
			write_address(out, keys[field], spe_address(record, field));
		else
			write_number(out, keys[field], spe_payload(record, field));
	}
}

struct summed_operation {
	const char *event;
	uint64_t pc, target, events, data_source;
	uint32_t midr;
	uint16_t operation, present;
};

static void write_summed(struct writer *out, struct cursor key)
{
	struct summed_operation fixed;
	struct spe_record record;

	memcpy(&fixed, key.at, sizeof fixed);
	record = (struct spe_record){fixed.present,
				     {[SPE_PC] = fixed.pc,
				      [SPE_TARGET] = fixed.target,
				      [SPE_EVENTS] = fixed.events,
				      [SPE_DATA_SOURCE] = fixed.data_source,
				      [SPE_OPERATION] = fixed.operation}};
	write_shared_fields(
		out, &(struct spe_sample){&record, .event = fixed.event, .midr = fixed.midr});
}

static void add_to_sum(struct perf_sums *sums, const struct spe_sample *sample,
		       const struct perf_weight *weight)
{
	const struct spe_record *record = sample->record;
	const struct summed_operation fixed = {sample->event,
					       spe_payload(record, SPE_PC),
					       has_target(record) ? spe_payload(record, SPE_TARGET)
								  : 0,
					       spe_payload(record, SPE_EVENTS),
					       spe_payload(record, SPE_DATA_SOURCE),
					       (uint32_t)sample->midr,
					       (uint16_t)spe_payload(record, SPE_OPERATION),
					       (uint16_t)record->present};

	perf_sums_add(sums, &sample->origin,
		      &(struct perf_sum_key){write_summed, &fixed, .fixed_size = sizeof fixed},
		      weight);
}

void spe_sample_write(struct perf_sums *sums, const struct spe_sample *sample)
{
	const struct perf_weight weight = {1, sample->period,
					   spe_payload(sample->record, SPE_TOTAL_LATENCY),
					   spe_has(sample->record, SPE_TOTAL_LATENCY)};

	if (sums->enabled) {
		add_to_sum(sums, sample, &weight);
		return;
	}
	perf_sample_begin(sums->out, &sample->origin);
	write_shared_fields(sums->out, sample);
	write_own_fields(sums->out, sample->record);
	perf_weight_write(sums->out, &weight);
	writer_end(sums->out);
}
