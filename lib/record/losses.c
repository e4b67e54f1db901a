#include "record/losses.h"

#include "base/number.h"

#include <inttypes.h>

/* A machine that runs for days may never stop making new binaries. */
enum { BINARIES_SHOWN = 3, BINARIES_KEPT = 1024 };

struct lost_binary {
	struct {
		uint32_t reason, path, build_id;
	} key;
	uint32_t detail;
	uint64_t count;
};

static void note_detail(struct losses *losses, const struct gap *gap)
{
	uint32_t *shown = &losses->detail[gap->reason];
	const char *text = names_text(&losses->names, *shown);

	if (losses->count[gap->reason] &&
	    strcmp(text ? text : "", gap->detail ? gap->detail : "") != 0)
		losses->details_differ[gap->reason] = true;
	if (!*shown)
		*shown = names_intern(&losses->names, gap->detail);
}

void losses_add(struct losses *losses, const struct gap *gap)
{
	uint64_t count = max_u64(gap->count, 1);
	struct lost_binary wanted = {.key.reason = gap->reason};
	struct lost_binary *binary;

	if (!gap->path)
		note_detail(losses, gap);
	losses->count[gap->reason] = add_saturating(losses->count[gap->reason], count);
	losses->bytes[gap->reason] = add_saturating(losses->bytes[gap->reason], gap->bytes);
	if (!gap->path ||
	    (losses->binaries.count >= BINARIES_KEPT && !names_find(&losses->names, gap->path)))
		return;
	if (!losses->binaries.entry_size)
		losses->binaries = TABLE_OF(struct lost_binary);
	wanted.key.path = names_intern(&losses->names, gap->path);
	wanted.key.build_id = names_intern(&losses->names, gap->build_id);
	binary = table_add(&losses->binaries, &wanted.key, NULL);
	if (!binary->detail)
		binary->detail = names_intern(&losses->names, gap->detail);
	binary->count = add_saturating(binary->count, count);
}

uint64_t losses_total(const struct losses *losses)
{
	uint64_t total = 0;

	for (int reason = 0; reason < GAP_REASONS; reason++)
		total = add_saturating(total, losses->count[reason]);
	return total;
}

uint64_t losses_bytes(const struct losses *losses)
{
	uint64_t sum = 0;

	for (int reason = 0; reason < GAP_REASONS; reason++)
		sum = add_saturating(sum, losses->bytes[reason]);
	return sum;
}

static void append_name(const struct losses *losses, const char *before, uint32_t name,
			struct buffer *text)
{
	if (!name)
		return;
	buffer_append_text(text, before);
	buffer_append_printable(text, names_text(&losses->names, name));
}

static void append_times(uint64_t count, struct buffer *text)
{
	if (count == 1)
		buffer_append_text(text, " (once");
	else
		buffer_printf(text, " (%" PRIu64 " times", count);
}

static int most_missed_first(const void *left, const void *right)
{
	const struct lost_binary *a = left;
	const struct lost_binary *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count)
				    : COMPARE(a->key.path, b->key.path);
}

static void explain_binaries(const struct losses *losses, enum gap_reason reason,
			     struct buffer *text)
{
	VEC(struct lost_binary) missed = {0};

	TABLE_EACH (struct lost_binary, binary, &losses->binaries)
		if (binary->key.reason == reason)
			VEC_PUSH(&missed, *binary);
	VEC_SORT(&missed, most_missed_first);
	for (size_t i = 0; i < missed.count && i < BINARIES_SHOWN; i++) {
		append_name(losses, "\n    ", missed.items[i].key.path, text);
		append_times(missed.items[i].count, text);
		append_name(losses, ", build id ", missed.items[i].key.build_id, text);
		buffer_append_text(text, ")");
		append_name(losses, ": ", missed.items[i].detail, text);
	}
	if (missed.count > BINARIES_SHOWN)
		buffer_printf(text, "\n    and %zu more, in the gap records",
			      missed.count - BINARIES_SHOWN);
	VEC_FREE(&missed);
}

/* The stage that looked for a binary knows which options it was given, and says what is left. */
static const char *advice_for(const struct losses *losses, enum gap_reason reason)
{
	TABLE_EACH (struct lost_binary, binary, &losses->binaries)
		if (reason == GAP_NO_IMAGE && binary->key.reason == reason && binary->detail)
			return "etm-decode needs the files that ran";
	return gap_advice(reason);
}

void losses_explain(const struct losses *losses, struct buffer *text)
{
	uint64_t untold[GAP_REASONS];

	memcpy(untold, losses->count, sizeof untold);
	for (;;) {
		enum gap_reason worst = GAP_OTHER;

		for (enum gap_reason reason = 0; reason < GAP_REASONS; reason++)
			worst = untold[reason] > untold[worst] ? reason : worst;
		if (!untold[worst])
			return;
		buffer_printf(text, "\n  %s: %s", gap_name(worst), gap_cause(worst));
		append_times(untold[worst], text);
		if (losses->bytes[worst])
			buffer_printf(text, ", %s", text_size(losses->bytes[worst]).text);
		append_name(losses, losses->details_differ[worst] ? "; among them: " : "; ",
			    losses->detail[worst], text);
		buffer_printf(text, "): %s", advice_for(losses, worst));
		explain_binaries(losses, worst, text);
		untold[worst] = 0;
	}
}

void losses_free(struct losses *losses)
{
	table_free(&losses->binaries);
	names_free(&losses->names);
	*losses = (struct losses){0};
}
