/* AutoFDO text, laid out as `simpleperf inject` does. */
#include "aggregate/explain.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/pairs.h"
#include "aggregate/format/print.h"
#include "aggregate/shortfall.h"
#include "base/number.h"

enum { BUILD_ID_DIGITS = 40 };

static void print_binary_name(struct writer *out, const struct profile_image *image)
{
	struct buffer text = {0};

	buffer_printf(&text, "// build_id: 0x%s", image->build_id ? image->build_id : "");
	for (size_t i = image->build_id ? strlen(image->build_id) : 0; i < BUILD_ID_DIGITS; i++)
		buffer_append_text(&text, "0");
	buffer_append_text(&text, "\n// ");
	for (const char *at = image->path; *at; at++) {
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			buffer_printf(&text, "\\x%02x", *at);
		else
			buffer_append(&text, at, 1);
	}
	print_text(out, buffer_text(&text));
	print_text(out, "\n\n");
	buffer_free(&text);
}

/* Offsets from an anchor would pass for file offsets. A module is left out if there is more to
 * write, and anything else is refused before a line is written. */
static int check_anchors(const struct format_job *job, struct error *error)
{
	uint64_t left_out = 0;
	size_t modules = 0;

	for (size_t i = 0; i < job->image_count; i++) {
		const struct profile_image *image = job->images[i];

		if (!image->anchor)
			continue;
		if (*image->anchor != '.' || ++modules == job->image_count)
			return explain_unresolved(job, image, error);
		left_out = add_saturating(left_out, profile_image_weight(image));
	}
	return shortfall_leave_out(job, left_out, "instructions",
				   "they ran in modules whose files no stage found", error);
}

static int write_binaries(const struct format_job *job, enum pair_addresses addresses,
			  struct error *error)
{
	int status = check_anchors(job, error);

	for (size_t i = 0; !status && i < job->image_count; i++) {
		struct pairs pairs;

		if (job->images[i]->anchor)
			continue;
		status = pairs_collect(&pairs, job, job->images[i],
				       (struct pair_rules){.addresses = addresses}, error);
		if (!status) {
			pairs_print(job->out, &pairs.ranges, "-");
			print_text(job->out, "0\n"); /* no single addresses */
			pairs_print(job->out, &pairs.branches, "->");
			print_binary_name(job->out, job->images[i]);
		}
		pairs_free(&pairs);
	}
	return status;
}

static int write_autofdo(const struct format_job *job, struct error *error)
{
	return write_binaries(job, PAIR_OFFSETS, error);
}

static int write_autofdo_019(const struct format_job *job, struct error *error)
{
	return write_binaries(job, PAIR_VADDRS_FROM_BASE, error);
}

const struct format autofdo_format = {
	.name = "autofdo",
	.extension = "autofdo",
	.summary = "AutoFDO text in file offsets, as simpleperf writes it",
	.keeps = KEEP_COUNTS,
	.binaries = FORMAT_BEST_ONE_BINARY,
	.write = write_autofdo,
};

const struct format autofdo_019_format = {
	.name = "autofdo-0.19",
	.extension = "autofdo",
	.summary = "the same in the addresses that Debian's autofdo 0.19 expects",
	.keeps = KEEP_COUNTS,
	.binaries = FORMAT_ONE_BINARY,
	.write = write_autofdo_019,
};
