#include "decode/summary.h"

#include "base/number.h"

#include <inttypes.h>

static uint64_t lost_bytes(const struct losses *losses)
{
	uint64_t sum = 0;

	for (enum gap_reason reason = 0; reason < GAP_REASONS; reason++)
		sum = add_saturating(sum, losses->bytes[reason]);
	return sum;
}

static void tell_outcome(const struct stream *stream, const struct ledger *ledger,
			 struct intake intake, uint64_t lost)
{
	uint64_t bytes = intake.trace_bytes;
	struct buffer text = {0};

	if (!bytes)
		buffer_printf(&text, "replayed %" PRIu64 " runs of branches", intake.replayed);
	else if (lost)
		buffer_printf(&text, "decoded %s of %s of trace (%.1f%% lost)",
			      text_size(bytes - lost).text, text_size(bytes).text,
			      100.0 * (double)lost / (double)bytes);
	else
		buffer_printf(&text, "decoded %s of trace", text_size(bytes).text);
	if (ledger->instructions)
		buffer_printf(&text, ": %" PRIu64 " instructions", ledger->instructions);
	/* A strict stream is about to fail with the same lines. */
	if (!stream->strict)
		losses_explain(&stream->losses, &text);
	remark("%s", buffer_text(&text));
	buffer_free(&text);
}

void summarise(struct stream *stream, const struct ledger *ledger, struct intake intake)
{
	uint64_t lost_before = lost_bytes(&stream->losses);

	ledger_write(ledger, stream);
	if (intake.aux_records)
		remark("aux records were passed on undecoded; put etm-frames before etm-decode");
	if (!intake.trace_bytes && !intake.replayed)
		return;
	stream_total(stream, "trace_bytes", intake.trace_bytes);
	stream_total(stream, "instructions", ledger->instructions);
	stream_total(stream, "exceptions", ledger->exceptions);
	tell_outcome(stream, ledger, intake,
		     min_u64(lost_bytes(&stream->losses) - lost_before, intake.trace_bytes));
	if (ledger->guessed_threads)
		remark("the trace has no context ids, and was taken for the only process that has "
		       "maps");
	if (ledger->newer_branches)
		remark("the trace ran branch instructions that OpenCSD 1.3.3 does not know, such "
		       "as CB<cc>; "
		       "tools built on it will count differently");
}
