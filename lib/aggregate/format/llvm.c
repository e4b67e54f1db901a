/* LLVM's text sample profile, nested by inlining or flat by calling context. */
#include "aggregate/format/source_formats.h"

#include "aggregate/autofdo/builds.h"
#include "aggregate/autofdo/contexts.h"
#include "base/text.h"
#include "record/source_lines.h"

#include <inttypes.h>

/* Every unit has its own function of such a name, so their sum describes none. */
static bool is_ambiguous(const struct sample_node *node)
{
	return text_starts_with(node->key.name, "__cxx_global_var_init") ||
	       text_starts_with(node->key.name, "__tls_init");
}

static void write_location(FILE *file, struct location location)
{
	fprintf(file, "%" PRIu32, location.line);
	if (location.discriminator)
		fprintf(file, ".%" PRIu32, location.discriminator);
}

static void write_label(FILE *file, int depth, struct location location)
{
	fprintf(file, "%*s", depth, "");
	write_location(file, location);
	fputs(": ", file);
}

static void write_lines(FILE *file, const struct sample_node *node, int depth)
{
	size_t next = 0;

	VEC_EACH (line, &node->lines) {
		write_label(file, depth, line->key.location);
		fprintf(file, "%" PRIu64, line->count);
		for (; next < node->targets.count; next++) {
			const struct sample_target *target = &node->targets.items[next];

			if (location_compare(target->key.site.location, line->key.location))
				break;
			fprintf(file, " %s:%" PRIu64, target->key.name, target->count);
		}
		fputc('\n', file);
	}
}

static void write_checksum(FILE *file, const struct sample_node *node, int depth)
{
	if (node->checksum)
		fprintf(file, "%*s!CFGChecksum: %" PRIu64 "\n", depth, "", node->checksum);
}

static void write_nested(FILE *file, const struct sample_node *node, int depth)
{
	write_lines(file, node, depth);
	VEC_EACH (child, &node->children) {
		if (is_ambiguous(*child))
			continue;
		write_label(file, depth, (*child)->key.site.location);
		fprintf(file, "%s:%" PRIu64 "\n", (*child)->key.name, (*child)->total);
		write_nested(file, *child, depth + 1);
	}
	write_checksum(file, node, depth);
}

static void write_functions(FILE *file, const struct sample_tree *samples)
{
	VEC_EACH (each, &sample_tree_node(samples, SAMPLE_ROOT)->children) {
		const struct sample_node *node = *each;

		if (is_ambiguous(node))
			continue;
		fprintf(file, "%s:%" PRIu64 ":%" PRIu64 "\n", node->key.name, node->total,
			node->head);
		write_nested(file, node, 1);
	}
}

static void write_context_name(FILE *file, const struct sample_tree *samples,
			       const struct sample_node *node)
{
	if (node->key.site.node != SAMPLE_ROOT) {
		write_context_name(file, samples, sample_tree_node(samples, node->key.site.node));
		fputc(':', file);
		write_location(file, node->key.site.location);
		fputs(" @ ", file);
	}
	fputs(node->key.name, file);
}

static void write_contexts(FILE *file, const struct sample_tree *samples,
			   const struct sample_node *node)
{
	if ((node->bytes || node->head) && !is_ambiguous(node)) {
		fputc('[', file);
		write_context_name(file, samples, node);
		fprintf(file, "]:%" PRIu64 ":%" PRIu64 "\n", node->bytes, node->head);
		write_lines(file, node, 1);
		write_checksum(file, node, 1);
	}
	VEC_EACH (child, &node->children)
		write_contexts(file, samples, *child);
}

static struct dialect llvm_dialect(const struct format_job *job)
{
	return (struct dialect){
		.consumer = FOR_LLVM,
		.rule = job->source->line_count,
		.discriminators = true,
	};
}

static void advise(const struct profile_image *image)
{
	const struct lines_debug *debug = lines_debug(image->lines);

	if (debug->flow_sensitive)
		remark("%s has flow-sensitive discriminators, which a text profile cannot declare: "
		       "compile with -mllvm -profile-isfs",
		       image->path);
	if (debug->pseudo_probes)
		remark("%s has pseudo-probes, which this format ignores: use --format llvm-probe",
		       image->path);
}

static bool has_contexts(const struct format_job *job)
{
	return job->format->keeps & KEEP_CONTEXTS;
}

static int attribute_lines(const struct format_job *job, const struct profile_image *image,
			   struct sample_tree *samples, struct error *error)
{
	struct attribution attribution;

	if (has_contexts(job) ? attribution_of_contexts(&attribution, job->profile, image,
							llvm_dialect(job), error)
			      : attribution_of_image(&attribution, image, llvm_dialect(job), error))
		return -1;
	advise(image);
	*samples = sample_tree_take(&attribution.samples);
	attribution_free(&attribution);
	return 0;
}

static int attribute_probes(const struct format_job *job, const struct profile_image *image,
			    struct sample_tree *samples, struct error *error)
{
	struct probe_attribution attribution;

	if (has_contexts(job)
		    ? probe_attribution_of_contexts(&attribution, job->profile, image, error)
		    : probe_attribution_of_image(&attribution, image, error))
		return -1;
	*samples = sample_tree_take(&attribution.samples);
	probe_attribution_free(&attribution);
	return 0;
}

static int write_profile(const struct format_job *job, attribute_build *attribute,
			 struct error *error)
{
	struct sample_tree samples;

	if (builds_attribute(job, attribute, &samples, error))
		return -1;
	if (has_contexts(job))
		write_contexts(job->file, &samples, sample_tree_node(&samples, SAMPLE_ROOT));
	else
		write_functions(job->file, &samples);
	sample_tree_free(&samples);
	return 0;
}

static int write_by_line(const struct format_job *job, struct error *error)
{
	return write_profile(job, attribute_lines, error);
}

static int write_by_probe(const struct format_job *job, struct error *error)
{
	return write_profile(job, attribute_probes, error);
}

const struct format llvm_format = {
	.name = "llvm",
	.extension = "prof",
	.summary = "for clang -fprofile-sample-use; needs va-resolve --lines",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES,
	.needs = {.resolve = "--lines"},
	.binaries = FORMAT_ONE_PROGRAM,
	.write = write_by_line,
};

const struct format llvm_cs_format = {
	.name = "llvm-cs",
	.extension = "csprof",
	.summary = "the same by calling context; also needs etm-decode --stack-ranges",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES | KEEP_STACKS | KEEP_CONTEXTS |
		 KEEP_HOT_PATHS,
	.needs = {.decode = "--stacks --stack-ranges", .resolve = "--lines"},
	.binaries = FORMAT_ONE_PROGRAM,
	.write = write_by_line,
};

const struct format llvm_probe_format = {
	.name = "llvm-probe",
	.extension = "probeprof",
	.summary = "llvm, for a build with -fpseudo-probe-for-profiling",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES,
	.needs = {.resolve = "--lines"},
	.binaries = FORMAT_ONE_PROGRAM,
	.write = write_by_probe,
};

const struct format llvm_probe_cs_format = {
	.name = "llvm-probe-cs",
	.extension = "probecsprof",
	.summary = "the same by calling context",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES | KEEP_STACKS | KEEP_CONTEXTS |
		 KEEP_HOT_PATHS,
	.needs = {.decode = "--stacks --stack-ranges", .resolve = "--lines"},
	.binaries = FORMAT_ONE_PROGRAM,
	.write = write_by_probe,
};
