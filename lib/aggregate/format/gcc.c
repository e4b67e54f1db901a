/* GCC's .afdo file, version 2: little-endian words with no padding. */
#include "aggregate/format/source_formats.h"

#include "aggregate/autofdo/attribute.h"
#include "base/number.h"

enum { AFDO_VERSION = 2, INDIRECT_CALL_HISTOGRAM = 7 };

#define AFDO_MAGIC 0x67636461u
#define TAG_NAMES 0xaa000000u
#define TAG_FUNCTIONS 0xac000000u
#define TAG_MODULES 0xae000000u

/* GCC adds counts up in 61 bits. */
#define COUNT_LIMIT (UINT64_C(1) << 52)

/* Names are numbered from 1, which suits GCC: it crashes on a call target numbered 0. */
struct afdo {
	struct names names;
	struct buffer functions;
};

static void put_word(struct buffer *buffer, uint32_t word)
{
	buffer_append(buffer, &word, sizeof word);
}

static void put_count(struct buffer *buffer, uint64_t count)
{
	count = min_u64(count, COUNT_LIMIT);
	buffer_append(buffer, &count, sizeof count);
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

static void put_lines(struct afdo *afdo, const struct sample_node *node)
{
	const struct sample_target *targets = node->targets.items;
	size_t next = 0;

	VEC_EACH (line, &node->lines) {
		size_t end = next;

		while (end < node->targets.count &&
		       !location_compare(targets[end].key.site.location, line->key.location))
			end++;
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
}

static void put_node(struct afdo *afdo, const struct sample_node *node)
{
	put_word(&afdo->functions, names_intern(&afdo->names, node->key.name));
	put_word(&afdo->functions, node->lines.count);
	put_word(&afdo->functions, node->children.count);
	put_lines(afdo, node);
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

static void write_afdo(FILE *file, const struct sample_node *root)
{
	struct afdo afdo = {0};
	struct buffer body = {0};

	put_word(&afdo.functions, root->children.count);
	VEC_EACH (function, &root->children) {
		put_count(&afdo.functions, (*function)->head);
		put_node(&afdo, *function);
	}
	put_word(&body, names_count(&afdo.names) + 1);
	put_string(&body, "");
	for (uint32_t number = 1; number <= names_count(&afdo.names); number++)
		put_string(&body, names_text(&afdo.names, number));
	fwrite((const uint32_t[]){AFDO_MAGIC, AFDO_VERSION, 0}, sizeof(uint32_t), 3, file);
	write_section(file, TAG_NAMES, &body);
	write_section(file, TAG_FUNCTIONS, &afdo.functions);
	fwrite((const uint32_t[]){TAG_MODULES, 0, 0}, sizeof(uint32_t), 3, file);
	names_free(&afdo.names);
}

static int write_gcc(const struct format_job *job, struct error *error)
{
	struct dialect dialect = {
		.consumer = FOR_GCC,
		.rule = job->source->line_count,
		.discriminators = job->source->gcc_discriminators,
	};
	struct attribution attribution;

	if (!job->image_count) {
		write_afdo(job->file, &(struct sample_node){0});
		return 0;
	}
	if (attribution_of_image(&attribution, job->images[0], dialect, error))
		return -1;
	write_afdo(job->file, sample_tree_node(&attribution.samples, SAMPLE_ROOT));
	attribution_free(&attribution);
	return 0;
}

const struct format gcc_format = {
	.name = "gcc",
	.extension = "afdo",
	.summary = "for gcc -fauto-profile; needs va-resolve --lines",
	.keeps = KEEP_COUNTS | KEEP_LINES,
	.needs = {.resolve = "--lines"},
	.binaries = FORMAT_ONE_BINARY,
	.not_text = true,
	.write = write_gcc,
};
