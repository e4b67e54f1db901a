#include "split/perfetto/perfetto.h"

#include "split/input/decompress.h"
#include "split/perfetto/packets.h"
#include "split/perfetto/sequence.h"

struct numbered_sequence {
	uint32_t key;
	uint64_t losses; /* the trace's, when its last packet was read */
	struct sequence sequence;
};

struct trace {
	struct samples samples;
	struct table sequences;
	uint64_t losses;
};

static int first_pass_packet(void *context, const Perfetto__Packet *packet, struct error *error)
{
	(void)error;
	first_pass_note(context, packet);
	return 0;
}

static int read_packet(void *context, const Perfetto__Packet *packet, struct error *error)
{
	struct trace *trace = context;
	struct numbered_sequence *found = table_add(&trace->sequences, &packet->sequence, NULL);

	if (trace->sequences.count > PERFETTO_SEQUENCE_LIMIT)
		return error_set(error, "more than the limit of %d packet sequences",
				 PERFETTO_SEQUENCE_LIMIT);
	/* A damaged packet may have been any sequence's, and may have changed what its ids mean. */
	if (found->losses != trace->losses &&
	    sequence_interrupt(&found->sequence, &trace->samples, error))
		return -1;
	found->losses = trace->losses;
	first_pass_update(&trace->samples.first_pass, packet);
	return sequence_add(&found->sequence, packet, &trace->samples, error);
}

static void note_loss(void *context, const struct gap *gap)
{
	struct trace *trace = context;

	if (!trace->losses++)
		remark("%s", gap->detail);
	stream_gap(&trace->samples.input->stream, gap);
}

static int read_trace(struct trace *trace, struct input *input, struct error *error)
{
	const struct packet_visitor first = {first_pass_packet, NULL, &trace->samples.first_pass};
	const struct packet_visitor second = {read_packet, note_loss, trace};
	bool has_samples = false;

	progress_start(&input->progress, 2 * input->size);
	if (packets_visit(input, &first, error))
		return -1;
	input_begin(input, "perfetto", NULL, -1);
	if (packets_visit(input, &second, error))
		return -1;
	TABLE_EACH (struct numbered_sequence, each, &trace->sequences) {
		has_samples |= each->sequence.has_samples;
		if (sequence_finish(&each->sequence, &trace->samples, error))
			return error_prefix(error, "%s", input->name);
	}
	samples_finish(&trace->samples);
	if (!has_samples)
		remark("%s: no call stacks in this Perfetto trace: record it with the "
		       "linux.perf or android.heapprofd data source",
		       input->name);
	return 0;
}

static bool recognise(const struct input *input)
{
	return decompress_recognise(input, packets_recognise);
}

static int split(struct input *input, struct error *error)
{
	struct trace trace = {.sequences = TABLE_OF(struct numbered_sequence)};
	int result;

	if (decompress_input(input, error))
		return -1;
	samples_init(&trace.samples, input);
	result = read_trace(&trace, input, error);
	TABLE_EACH (struct numbered_sequence, each, &trace.sequences)
		sequence_free(&each->sequence);
	table_free(&trace.sequences);
	samples_free(&trace.samples);
	return result;
}

const struct container perfetto_container = {recognise, split};
