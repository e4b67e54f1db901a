#include "record/stream.h"

#include "base/number.h"

static const struct cli_option options_table[] = {
	CLI_OPTION(struct stream_options, strict, CLI_FLAG, "strict", NULL,
		   "fail if anything was lost or left out, or code was inferred"),
	CLI_OPTION(struct stream_options, unframed, CLI_FLAG, "unframed", NULL,
		   "accept records without begin and end"),
	{0},
};

struct cli_group stream_cli(struct stream_options *options)
{
	return (struct cli_group){options_table, options};
}

void stream_begin(struct stream *stream)
{
	writer_begin(stream->out, "begin");
	write_number(stream->out, "version", RECORD_VERSION);
}

void stream_gap(struct stream *stream, const struct gap *gap)
{
	losses_add(&stream->losses, gap);
	gap_write(stream->out, gap);
}

void stream_inference(struct stream *stream, const struct inference *inference)
{
	if (!inference->count)
		return;
	inferences_add(&stream->inferences, inference);
	inference_write(stream->out, inference);
}

void stream_total(struct stream *stream, const char *name, uint64_t amount)
{
	VEC_EACH (total, &stream->totals) {
		if (strcmp(total->name, name) == 0) {
			total->amount = add_saturating(total->amount, amount);
			return;
		}
	}
	VEC_PUSH(&stream->totals, (struct stream_total){name, amount, 0});
}

static int amend_totals(struct stream *stream, const struct record *record, struct error *error)
{
	VEC(const char *) replaced = {0};

	VEC_EACH (total, &stream->totals)
		total->earlier = field_number_or(record, total->name, 0);
	if (record_check(record, error))
		return -1;
	VEC_EACH (total, &stream->totals)
		VEC_PUSH(&replaced, total->name);
	/* With no gap records left, totals from before a filter are the only sign of the loss. */
	if (losses_total(&stream->losses)) {
		VEC_PUSH(&replaced, "gaps");
		VEC_PUSH(&replaced, "gap_reasons");
	}
	VEC_PUSH(&replaced, NULL);
	writer_amend(stream->out, record, replaced.items);
	VEC_FREE(&replaced);
	return 0;
}

static void write_totals(struct stream *stream)
{
	VEC_EACH (total, &stream->totals)
		write_number(stream->out, total->name,
			     add_saturating(total->amount, total->earlier));
	if (!losses_total(&stream->losses))
		return;
	write_number(stream->out, "gaps", losses_total(&stream->losses));
	write_object(stream->out, "gap_reasons");
	for (enum gap_reason reason = 0; reason < GAP_REASONS; reason++)
		write_nonzero(stream->out, gap_name(reason), stream->losses.count[reason]);
	write_object_end(stream->out);
}

static int refuse_gaps(const struct stream *stream, struct error *error)
{
	struct buffer text = {0};

	losses_explain(&stream->losses, &text);
	error_set(error, "--strict: the stream has gaps:%s", buffer_text(&text));
	buffer_free(&text);
	return -1;
}

int stream_refuse_inferences(const struct inferences *inferences, struct error *error)
{
	struct buffer text = {0};

	inferences_explain(inferences, &text);
	error_set(error, "--strict: the result is not exact:%s", buffer_text(&text));
	buffer_free(&text);
	return -1;
}

static int check_strict(const struct stream *stream, struct error *error)
{
	if (stream->strict && losses_total(&stream->losses))
		return refuse_gaps(stream, error);
	if (stream->strict && inferences_fail_strict(&stream->inferences))
		return stream_refuse_inferences(&stream->inferences, error);
	return 0;
}

int stream_end(struct stream *stream, const struct record *end_read, struct error *error)
{
	if (check_strict(stream, error))
		return -1;
	if (!end_read || !end_read->implied) {
		if (!end_read)
			writer_begin(stream->out, "end");
		else if (amend_totals(stream, end_read, error))
			return -1;
		write_totals(stream);
		/* Not sent yet: were the stage killed in a next stream, this would pass for all. */
		writer_raw(stream->out, "}\n", 2);
	}
	stream_free(stream);
	return 0;
}

void stream_free(struct stream *stream)
{
	losses_free(&stream->losses);
	inferences_free(&stream->inferences);
	VEC_FREE(&stream->totals);
}

static int pass_gap(const struct filter *filter, void *state, struct stream *stream,
		    const struct record *record, struct error *error)
{
	struct gap gap;

	if (gap_read(record, &gap, error))
		return -1;
	if (filter->gap)
		filter->gap(state, &gap);
	losses_add(&stream->losses, &gap);
	writer_pass(stream->out, record);
	return 0;
}

static int pass_inference(struct stream *stream, const struct record *record, struct error *error)
{
	struct inference inference;

	if (inference_read(record, &inference, error))
		return -1;
	inferences_add(&stream->inferences, &inference);
	writer_pass(stream->out, record);
	return 0;
}

static int pass_round(const struct filter *filter, void *state, struct stream *stream,
		      const struct record *record, struct error *error)
{
	struct round round;

	if (round_read(record, &round, error) ||
	    (filter->round && filter->round(state, &round, error)))
		return -1;
	writer_pass(stream->out, record);
	writer_flush(stream->out);
	return 0;
}

static int pass_window(const struct filter *filter, void *state, struct stream *stream,
		       const struct record *record, struct error *error)
{
	if ((filter->window && filter->window(state, error)) || check_strict(stream, error) ||
	    amend_totals(stream, record, error))
		return -1;
	write_totals(stream);
	writer_end(stream->out);
	writer_flush(stream->out);
	return 0;
}

static int filter_record(const struct filter *filter, void *state, struct stream *stream,
			 struct record *record, struct error *error)
{
	if (filter->drain && (record->type == RECORD_GAP || record->type == RECORD_INFERENCE))
		filter->drain(state);
	if (record->type == RECORD_GAP)
		return pass_gap(filter, state, stream, record, error);
	if (record->type == RECORD_INFERENCE)
		return pass_inference(stream, record, error);
	if (record->type == RECORD_ROUND)
		return pass_round(filter, state, stream, record, error);
	if (record->type == RECORD_WINDOW)
		return pass_window(filter, state, stream, record, error);
	return filter->record(state, record, error);
}

static int filter_to_end(const struct filter *filter, void *state, struct stream *stream,
			 struct reader *reader, struct error *error)
{
	struct record record;

	while (reader_next(reader, &record, error) > 0) {
		if (record.type == RECORD_END)
			return filter->finish(state, error) ? -1
							    : stream_end(stream, &record, error);
		if (filter_record(filter, state, stream, &record, error))
			break;
		if (filter->scan)
			filter->scan(state, reader);
	}
	return -1;
}

int stream_filter(const struct filter *filter, const void *options, struct stream_options framing,
		  int in, int out, struct error *error)
{
	struct reader *reader = reader_new(in, "standard input", framing.unframed);
	struct stream stream = {.out = writer_new(out), .strict = framing.strict};
	bool ended_one = false;
	struct record begin;
	int status;

	while ((status = reader_next(reader, &begin, error)) > 0) {
		void *state;

		writer_pass(stream.out, &begin);
		state = filter->open(options, &stream, &begin);
		status = filter_to_end(filter, state, &stream, reader, error);
		filter->close(state);
		if (status)
			break;
		ended_one = true;
	}
	/* Whole streams followed by nothing would look like success to the next stage. */
	if (status && ended_one) {
		stream_begin(&stream);
		writer_end(stream.out);
	}
	writer_free(stream.out);
	stream_free(&stream);
	reader_free(reader);
	return status;
}
