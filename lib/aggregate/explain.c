#include "aggregate/explain.h"

#include "aggregate/shortfall.h"
#include "base/number.h"

#include <inttypes.h>

#define PIPELINE "\nThe order is: perf-split | etm-frames | etm-decode | va-resolve | fdo-aggregate"
#define NEEDS_RESOLVING "did not go through va-resolve, which must come just before fdo-aggregate"
#define HOW_TO_RESOLVE                                                                             \
	"put va-resolve just before fdo-aggregate or, if it is there, give it the binary with "    \
	"--symfs DIR"

static bool has_weight(const struct choice *choice)
{
	for (size_t i = 0; i < choice->profile->images.count; i++)
		if (choice->weights[i])
			return true;
	return false;
}

/* Records that an earlier stage should have consumed. */
static const char *missing_stage(const struct profile *profile, const struct format *format)
{
	const uint64_t *seen = profile->contents.records;

	if (seen[RECORD_AUX])
		return "aux records arrived as perf-split wrote them, so etm-frames is missing or "
		       "out of order." PIPELINE;
	if (seen[RECORD_TRACE])
		return "trace records arrived undecoded, so etm-decode is missing or comes before "
		       "etm-frames." PIPELINE;
	if (seen[RECORD_ATOMS] && !(format->keeps & KEEP_ATOMS))
		return "the input is a branch list, which etm-decode must first turn into counts.";
	if (profile->contents.unresolved_samples && (format->keeps & KEEP_SAMPLES))
		return "the samples " NEEDS_RESOLVING "." PIPELINE;
	return NULL;
}

static void append_wanted_input(const struct format *format, struct buffer *text)
{
	const char *what = "counts";

	if (format->keeps & KEEP_LISTINGS)
		what = "what ran, in order";
	else if (format->keeps & KEEP_CALLS)
		what = "calls in order";
	else if (format->keeps & KEEP_CONTEXTS && !format->partial)
		what = "counts for each call stack";
	else if (!(format->keeps & KEEP_COUNTS))
		what = format->keeps & KEEP_STACKS ? "call stacks" : "branch outcomes";
	if (format->needs.decode)
		buffer_printf(text, "%s: give etm-decode %s.", what, format->needs.decode);
	else
		buffer_printf(text, "%s: run etm-decode without --emit or --stacks.", what);
}

static void append_other_input(const struct format *format, const char *input, struct buffer *text)
{
	buffer_printf(text, "the input holds %s, but --format %s needs ", input, format->name);
	append_wanted_input(format, text);
}

/* What came that is of no use to this format, or NULL. */
static const char *other_input(const struct profile *profile, const struct format *format)
{
	const uint64_t *seen = profile->contents.records;

	if ((seen[RECORD_RANGE] || seen[RECORD_BRANCH]) && !(format->keeps & KEEP_COUNTS))
		return "counted ranges";
	if (seen[RECORD_STACK] && (!(format->keeps & KEEP_STACKS) || format->keeps & KEEP_CONTEXTS))
		return "call stacks (for folded, flamegraph, pprof, callgrind or top)";
	if (seen[RECORD_CALL] && (!(format->keeps & KEEP_CALLS) || format->keeps & KEEP_LISTINGS))
		return "calls in order (for timeline)";
	if (seen[RECORD_PACKET] || (seen[RECORD_ELEMENT] && !(format->keeps & KEEP_LISTINGS)))
		return "a listing of packets or elements";
	return NULL;
}

/* Only etm-decode can tell that trace came and led to nothing. */
static const char *nothing_came(const struct profile *profile)
{
	const uint64_t *seen = profile->contents.records;

	if (!seen[RECORD_BEGIN])
		return "the input has no records.";
	if (seen[RECORD_SELECT])
		return "nothing ran in the chosen processes, threads, CPUs or times; loosen the "
		       "filters given to perf-split.";
	if (profile_total(profile, "unlisted_instructions"))
		return "none of the instructions fit a branch list; use another format.";
	if (profile_total(profile, "instructions"))
		return "etm-decode counted instructions, but no record of them arrived; check the "
		       "filters after it.";
	if (profile_total(profile, "trace_bytes"))
		return "the trace holds no instructions; check the recording's address filters and "
		       "that the program ran.";
	return "no trace in the recording, and no samples. perf-split --info shows what a "
	       "recording holds, and etm-recording(7) how to record.";
}

static void append_cause(const struct format *format, const struct profile *profile,
			 struct buffer *text)
{
	if (missing_stage(profile, format))
		buffer_append_text(text, missing_stage(profile, format));
	else if (other_input(profile, format))
		append_other_input(format, other_input(profile, format), text);
	else if (profile->contents.records[RECORD_SAMPLE] && !(format->keeps & KEEP_SAMPLES))
		buffer_printf(
			text,
			"%s: it holds samples, but --format %s needs %s. For samples use top, "
			"annotate, folded, flamegraph, pprof, callgrind or a timeline.",
			losses_total(&profile->losses)
				? "no trace that can be decoded in the recording"
				: "no trace in the recording",
			format->name,
			format->needs.decode ? "trace"
					     : "counts: put etm-decode, without --stacks or "
					       "--no-estimates, before va-resolve");
	else if (losses_total(&profile->losses))
		buffer_append_text(text, "no trace could be decoded.");
	else
		buffer_append_text(text, nothing_came(profile));
}

/* Where etm-decode has listed them all, the commonest is enough. */
static void append_losses(const struct profile *profile, struct buffer *text)
{
	struct buffer reasons = {0};
	const char *list, *second;

	if (!losses_total(&profile->losses))
		return;
	losses_explain(&profile->losses, &reasons);
	list = buffer_text(&reasons);
	second = strchr(list + 1, '\n');
	while (second && text_starts_with(second, "\n    "))
		second = strchr(second + 1, '\n');
	if (second && profile_total(profile, "trace_bytes"))
		buffer_printf(text, "\nThe commonest loss:%.*s", (int)(second - list), list);
	else
		buffer_printf(text, "\nWhat was lost:%s", list);
	buffer_free(&reasons);
}

int explain_empty(const struct format *format, const struct choice *choice, const char *pattern,
		  struct error *error)
{
	const struct profile *profile = choice->profile;
	bool streamed = format->streamer && (pattern || format->keeps & KEEP_SAMPLES) &&
			(profile->contents.records[RECORD_CALL] || tree_size(&profile->sampled));
	struct buffer text = {0};

	if (pattern && (has_weight(choice) || choice->outside || streamed)) {
		buffer_printf(&text, "--binary '%s' matched nothing that ran%s", pattern,
			      has_weight(choice) ? ". There is:"
						 : "; --format top lists what did.");
		choice_list(choice, false, LISTED_IN_ERROR, &text);
	} else if (streamed) {
		buffer_append_text(&text, "no sample is of the event given to --event.");
	} else if (choice->outside) {
		buffer_append_text(&text,
				   "nothing ran in a known binary; use -o, not --output-dir.");
	} else {
		append_cause(format, profile, &text);
	}
	append_losses(profile, &text);
	error_set(error,
		  "the profile is empty: %s\nNothing was written; --allow-empty writes it anyway.",
		  buffer_text(&text));
	buffer_free(&text);
	return -1;
}

static bool is_dump(const struct profile_image *image)
{
	return image->kind && strcmp(image->kind, "memory") == 0;
}

void explain_nameless(const struct profile_image *image)
{
	static bool told;

	if (told || is_dump(image))
		return;
	told = true;
	remark("warning: the functions of %s have no names: " HOW_TO_RESOLVE, image->path);
}

int explain_unresolved(const struct format_job *job, const struct profile_image *image,
		       struct error *error)
{
	if (is_dump(image))
		return error_set(error,
				 "--format %s needs an ELF file, but %s is a dump of memory; use "
				 "autofdo or top",
				 job->format->name, image->path);
	if (image->anchor)
		return error_set(error,
				 "--format %s needs the ELF file of %s, which no stage found: its "
				 "offsets count from %s. "
				 "Keep --format ndjson, and put that through va-resolve with %s",
				 job->format->name, image->path, image->anchor,
				 *image->anchor == '.' ? "the module" : "the vmlinux that ran");
	return error_set(error,
			 "--format %s needs the link-time addresses of %s, which the input "
			 "lacks: " HOW_TO_RESOLVE,
			 job->format->name, image->path);
}

int explain_if_unresolved(const struct format_job *job, struct error *error)
{
	const struct profile_image *lacking = NULL;
	bool any_resolved = false;

	for (size_t i = 0; i < job->image_count; i++) {
		VEC_EACH (range, &job->images[i]->ranges) {
			if (profile_place(job->images[i], range->start))
				any_resolved = true;
			else if (job->images[i]->segments.count || !lacking)
				lacking = job->images[i];
		}
	}
	if (lacking && !any_resolved)
		return explain_unresolved(job, lacking, error);
	if (lacking && lacking->segments.count)
		remark("warning: some counts of %s have no symbol, because they " NEEDS_RESOLVING,
		       lacking->path);
	return 0;
}

int explain_missing_stages(const struct format_job *job, struct error *error)
{
	const struct profile_contents *contents = &job->profile->contents;
	unsigned keeps = job->format->keeps;

	if (contents->records[RECORD_AUX] || contents->records[RECORD_TRACE])
		return error_set(error, "part of the input would be left out: %s",
				 missing_stage(job->profile, job->format));
	if (!contents->unresolved_samples || !(keeps & KEEP_SAMPLES))
		return 0;
	if (!(keeps & KEEP_COUNTS) || !contents->records[RECORD_RANGE])
		return error_set(error, "%" PRIu64 " of the samples " NEEDS_RESOLVING,
				 contents->unresolved_samples);
	return shortfall_leave_out(job, contents->unresolved_samples, "of the samples",
				   "they " NEEDS_RESOLVING, error);
}

void explain_unknown_records(const struct profile *profile)
{
	uint64_t count = profile->contents.records[RECORD_OTHER];

	if (count)
		remark("ignored %" PRIu64 " record%s of unknown type, first at %s", count,
		       count == 1 ? "" : "s", profile->contents.first_unknown);
}

void explain_saturation(void)
{
	static bool told;

	if (!told)
		remark("warning: some counts saturated at %" PRIu64 " and are too low", UINT64_MAX);
	told = true;
}
