/* Propeller's two files: the order of each function's blocks for clang, and of symbols for lld. */
#include "aggregate/autofdo/check.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/ordering.h"
#include "aggregate/propeller/clusters.h"
#include "base/number.h"
#include "record/source_lines.h"

#include <assert.h>
#include <inttypes.h>

struct listed_symbol {
	const char *key;
	const struct cluster *cluster;
};

/* Gives each name to one function, since clang stops at a name that it has seen before. */
static struct table assign_symbols(const cluster_list *clusters, const char *path)
{
	struct table symbols = TABLE_OF(struct listed_symbol);
	const char *shared = NULL;

	VEC_EACH (cluster, clusters)
		VEC_EACH (name, &cluster->entry->symbols) {
			if (!linker_can_take(*name))
				continue;
			struct listed_symbol *symbol =
				table_add(&symbols, (const void *)name, NULL);

			if (symbol->cluster && symbol->cluster != cluster && !shared)
				shared = *name;
			if (!symbol->cluster)
				symbol->cluster = cluster;
		}
	if (shared)
		remark("warning: %s has several functions named %s, and all get the layout of the "
		       "hottest: build it with -funique-internal-linkage-names",
		       path, shared);
	return symbols;
}

/* The symbols of a cluster are next to each other in the table. */
static void write_clusters(FILE *file, const struct table *symbols)
{
	fputs("v1\n", file);
	for (size_t i = 0; i < symbols->count;) {
		const struct listed_symbol *all = symbols->entries;
		const struct cluster *cluster = all[i].cluster;

		assert(cluster);
		fputc('f', file);
		for (; i < symbols->count && all[i].cluster == cluster; i++)
			fprintf(file, " %s", all[i].key);
		fputs("\nc", file);
		VEC_EACH (id, &cluster->ids)
			fprintf(file, " %" PRIu32, *id);
		fputc('\n', file);
	}
}

static void write_symbols(FILE *file, const struct table *symbols, bool cold)
{
	const struct cluster *last = NULL;

	TABLE_EACH (const struct listed_symbol, symbol, symbols) {
		if (symbol->cluster != last && (!cold || symbol->cluster->has_cold_part))
			fprintf(file, "%s%s\n", symbol->key, cold ? ".cold" : "");
		last = symbol->cluster;
	}
}

static int check_blocks(const struct profile_image *image, struct error *error)
{
	if (!lines_debug(image->lines))
		return check_lines(image, error);
	if (!lines_code_maps(image->lines)->blocks.count)
		return error_set(error,
				 "no block address map for the code that ran in %s: build it with "
				 "clang -fbasic-block-address-map (with LTO, "
				 "-Wl,--lto-basic-block-address-map), and give it to --symfs",
				 image->path);
	return 0;
}

static int write_file(const struct format_job *job, const struct table *symbols,
		      struct error *error)
{
	const struct cluster *last = NULL;
	uint64_t bytes = 0;

	TABLE_EACH (const struct listed_symbol, symbol, symbols) {
		if (symbol->cluster != last)
			bytes = add_saturating(bytes, symbol->cluster->bytes);
		last = symbol->cluster;
	}
	if (check_share(job, job->images[0], bytes, error))
		return -1;
	if (job->format == &propeller_format) {
		write_clusters(job->file, symbols);
	} else {
		write_symbols(job->file, symbols, false);
		write_symbols(job->file, symbols, true);
	}
	return 0;
}

static int write_propeller(const struct format_job *job, struct error *error)
{
	const struct profile_image *image = job->image_count ? job->images[0] : NULL;

	if (!image)
		return 0;
	if (check_blocks(image, error))
		return -1;
	cluster_list clusters = clusters_of_image(image);
	struct table symbols = assign_symbols(&clusters, image->path);
	int status = 0;

	if (symbols.count)
		status = write_file(job, &symbols, error);
	else if (!job->allow_empty)
		status = error_set(
			error,
			"the profile is empty: %s has no symbols for the blocks that ran; "
			"give --symfs a copy that is not stripped",
			image->path);
	table_free(&symbols);
	clusters_free(&clusters);
	return status;
}

const struct format propeller_format = {
	.name = "propeller",
	.extension = "clusters",
	.summary = "the order of blocks, for clang -fbasic-block-sections=list=",
	.keeps = KEEP_COUNTS | KEEP_LINES,
	.needs = {.resolve = "--lines"},
	.binaries = FORMAT_ONE_BINARY,
	.write = write_propeller,
};

const struct format propeller_order_format = {
	.name = "propeller-order",
	.extension = "symorder",
	.summary = "the order of symbols that goes with it, for lld --symbol-ordering-file",
	.keeps = KEEP_COUNTS | KEEP_LINES,
	.needs = {.resolve = "--lines"},
	.binaries = FORMAT_ONE_BINARY,
	.write = write_propeller,
};
