/* GCC's .afdo file, versions 2 and 3: little-endian words with no padding. */
#include "aggregate/format/source_formats.h"

#include "aggregate/autofdo/attribute.h"
#include "aggregate/autofdo/builds.h"
#include "aggregate/autofdo/gcc_copies.h"
#include "base/number.h"
#include "record/source_lines.h"

/* The first releases of GCC that look a count up by its discriminator, and that read version 3.
 * From then on GCC also adds inlined copies to their function by itself. */
enum { GCC_WITH_DISCRIMINATORS = 13, GCC_WITH_VERSION_3 = 16 };
enum { INDIRECT_CALL_HISTOGRAM = 7 };

#define AFDO_MAGIC 0x67636461u
#define TAG_SUMMARY 0xa8000000u
#define TAG_NAMES 0xaa000000u
#define TAG_FUNCTIONS 0xac000000u
#define TAG_MODULES 0xae000000u
#define NO_SOURCE_FILE 0xffffffffu

/* GCC adds counts up in 61 bits. */
#define COUNT_LIMIT (UINT64_C(1) << 52)

/* Names are numbered from 1, which suits GCC: it crashes on a call target numbered 0. */
struct afdo {
	struct names names;
	struct buffer functions;
	VEC(uint64_t) counts; /* of all lines */
	bool is_version_3;
};

static void put_word(struct buffer *buffer, uint32_t word)
{
	buffer_append(buffer, &word, sizeof word);
}

static void put_count(struct buffer *buffer, uint64_t count)
{
	buffer_append(buffer, &(uint64_t){min_u64(count, COUNT_LIMIT)}, sizeof count);
}

static void put_string(struct buffer *buffer, const char *text)
{
	put_word(buffer, strlen(text) + 1);
	buffer_append(buffer, text, strlen(text) + 1);
}

static void put_location(struct buffer *buffer, struct location location)
{
	put_word(buffer, location.line << 16 | location.discriminator);
}

/* Returns how many there were. */
static uint32_t put_lines(struct afdo *afdo, const struct sample_node *node)
{
	const struct sample_target *targets = node->targets.items;
	size_t next = 0, before = afdo->counts.count;

	VEC_EACH (line, &node->lines) {
		size_t end = next;

		while (end < node->targets.count &&
		       !location_compare(targets[end].key.site.location, line->key.location))
			end++;
		if (end == next && sample_line_is_doubtful(line))
			continue;
		VEC_PUSH(&afdo->counts, min_u64(line->count, COUNT_LIMIT));
		put_location(&afdo->functions, line->key.location);
		put_word(&afdo->functions, end - next);
		put_count(&afdo->functions, line->count);
		for (; next < end; next++) {
			put_word(&afdo->functions, INDIRECT_CALL_HISTOGRAM);
			put_count(&afdo->functions,
				  names_intern(&afdo->names, targets[next].key.name));
			put_count(&afdo->functions, targets[next].count);
		}
	}
	return afdo->counts.count - before;
}

static void put_node(struct afdo *afdo, const struct sample_node *node)
{
	put_word(&afdo->functions, names_intern(&afdo->names, node->key.name));
	size_t lines_at = afdo->functions.size;

	put_word(&afdo->functions, 0);
	put_word(&afdo->functions, node->children.count);
	uint32_t lines = put_lines(afdo, node);

	memcpy(afdo->functions.bytes + lines_at, &lines, sizeof lines);
	VEC_EACH (child, &node->children) {
		put_location(&afdo->functions, (*child)->key.site.location);
		put_node(afdo, *child);
	}
}

/* Frees the body. */
static void write_section(FILE *file, uint32_t tag, struct buffer *body)
{
	fwrite((const uint32_t[]){tag, body->size}, sizeof tag, 2, file);
	fwrite(body->bytes, 1, body->size, file);
	buffer_free(body);
}

static int compare_falling(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* For each share of the total, in millionths: the least of the greatest counts that make it up, and
 * how many those are. GCC takes its threshold of hotness from here. */
static void put_cutoffs(struct buffer *summary, const struct afdo *afdo, unsigned __int128 total)
{
	static const uint32_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000,
					   600000, 700000, 800000, 900000, 950000, 990000,
					   999000, 999900, 999990, 999999};
	const uint64_t *counts = afdo->counts.items;
	unsigned __int128 sum = 0;
	uint64_t least = 0;
	size_t taken = 0;

	put_count(summary, COUNT_OF(cutoffs));
	for (size_t i = 0; i < COUNT_OF(cutoffs); i++) {
		while (taken < afdo->counts.count &&
		       (sum < total * cutoffs[i] / 1000000 || counts[taken] == least))
			sum += least = counts[taken++];
		put_word(summary, cutoffs[i]);
		put_count(summary, least);
		put_count(summary, taken);
	}
}

/* The one section that has no length. */
static void write_summary(FILE *file, struct afdo *afdo, const struct sample_node *root)
{
	struct buffer summary = {0};
	uint64_t total = 0, greatest_head = 0;

	VEC_SORT(&afdo->counts, compare_falling);
	VEC_EACH (count, &afdo->counts)
		total = add_saturating(total, *count);
	VEC_EACH (function, &root->children)
		greatest_head = max_u64(greatest_head, (*function)->head);
	put_word(&summary, TAG_SUMMARY);
	put_count(&summary, total);
	put_count(&summary, afdo->counts.count ? afdo->counts.items[0] : 0);
	put_count(&summary, greatest_head);
	put_count(&summary, afdo->counts.count);
	put_count(&summary, root->children.count);
	put_cutoffs(&summary, afdo, total);
	fwrite(summary.bytes, 1, summary.size, file);
	buffer_free(&summary);
}

static void write_names(FILE *file, const struct afdo *afdo)
{
	struct buffer body = {0};

	if (afdo->is_version_3)
		put_word(&body, 0); /* source files */
	put_word(&body, names_count(&afdo->names) + 1);
	for (uint32_t number = 0; number <= names_count(&afdo->names); number++) {
		put_string(&body, number ? names_text(&afdo->names, number) : "");
		if (afdo->is_version_3)
			put_word(&body, NO_SOURCE_FILE);
	}
	write_section(file, TAG_NAMES, &body);
}

static void write_afdo(FILE *file, const struct sample_node *root, uint64_t gcc_version)
{
	struct afdo afdo = {.is_version_3 = gcc_version >= GCC_WITH_VERSION_3};

	put_word(&afdo.functions, root->children.count);
	VEC_EACH (function, &root->children) {
		put_count(&afdo.functions, (*function)->head);
		if (afdo.is_version_3)
			put_count(&afdo.functions, 0); /* when it first ran: unknown */
		put_node(&afdo, *function);
	}
	fwrite((const uint32_t[]){AFDO_MAGIC, afdo.is_version_3 ? 3 : 2, 0}, sizeof(uint32_t), 3,
	       file);
	if (afdo.is_version_3)
		write_summary(file, &afdo, root);
	write_names(file, &afdo);
	write_section(file, TAG_FUNCTIONS, &afdo.functions);
	fwrite((const uint32_t[]){TAG_MODULES, 0, 0}, sizeof(uint32_t), 3, file);
	names_free(&afdo.names);
	VEC_FREE(&afdo.counts);
}

struct version_weight {
	uint32_t key;
	uint64_t instructions;
};

/* A program may link in libraries from another release, so it is the one whose code ran most. 0 if
 * none is known. */
static uint64_t chosen_version(const struct format_job *job)
{
	struct table weights = TABLE_OF(struct version_weight);
	struct version_weight best = {0};

	if (job->source->gcc_version)
		return job->source->gcc_version;
	for (size_t i = 0; i < job->image_count; i++)
		VEC_EACH (range, &job->images[i]->ranges) {
			const struct lines_function *function =
				lines_function_at(job->images[i]->lines, range->start);

			if (!function || !function->gcc_version)
				continue;
			struct version_weight *weight =
				table_add(&weights, &function->gcc_version, NULL);

			weight->instructions =
				add_saturating(weight->instructions, profile_range_weight(range));
			if (weight->instructions > best.instructions)
				best = *weight;
		}
	table_free(&weights);
	return best.key;
}

static int attribute_for_gcc(const struct format_job *job, const struct profile_image *image,
			     struct sample_tree *samples, struct error *error)
{
	struct dialect dialect = {
		.consumer = FOR_GCC,
		.rule = job->source->line_count,
		.discriminators = job->source->gcc_discriminators ||
				  chosen_version(job) >= GCC_WITH_DISCRIMINATORS,
		.by_witness = job->source->line_count == LINE_COUNT_STATEMENT &&
			      job->profile->basis != BASIS_PC_SAMPLES,
	};
	struct attribution attribution;

	if (attribution_of_image(&attribution, image, dialect, error))
		return -1;
	*samples = sample_tree_take(&attribution.samples);
	attribution_free(&attribution);
	return 0;
}

static int write_gcc(const struct format_job *job, struct error *error)
{
	uint64_t version = chosen_version(job);
	struct sample_tree samples;

	if (builds_attribute(job, attribute_for_gcc, &samples, error))
		return -1;
	if (!version)
		remark("no debug information names a release of GCC, so the profile is for GCC 12: "
		       "give --gcc-version for another");
	gcc_join_parts(&samples, job->source->line_count);
	if (version < GCC_WITH_VERSION_3)
		gcc_outline_copies(&samples, job->source->line_count);
	write_afdo(job->file, sample_tree_node(&samples, SAMPLE_ROOT), version);
	sample_tree_free(&samples);
	return 0;
}

const struct format gcc_format = {
	.name = "gcc",
	.extension = "afdo",
	.summary = "for gcc -fauto-profile; needs va-resolve --lines",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES,
	.needs = {.resolve = "--lines"},
	.binaries = FORMAT_ONE_PROGRAM,
	.not_text = true,
	.write = write_gcc,
};
