#include "aggregate/autofdo/source_versions.h"

#include "aggregate/autofdo/source_map.h"
#include "aggregate/shortfall.h"
#include "record/source_lines.h"

/* One fact about a file, on which all binaries should agree: the lines on which a function is
 * declared or, with the binary's path for `name`, those that have code. */
struct fact {
	struct fact_key {
		const char *file, *name;
	} key;
	uint64_t digest; /* of the lines */
	const struct profile_image *image;
};

struct fact_line {
	struct fact_key fact;
	uint64_t line;
};

struct comparison {
	const struct source_options *options;
	struct names names;
	struct table files, facts;
};

static void note_line(struct comparison *comparison, struct table *lines, const char *file,
		      const char *name, uint32_t line)
{
	if (!file || !name || !line)
		return;
	file = source_map_shared(comparison->options, &comparison->files, &comparison->names, file);
	table_add(lines, &(struct fact_line){{file, name}, line}, NULL);
}

static struct table facts_of(struct comparison *comparison, const struct profile_image *image)
{
	struct table lines = {.key_size = sizeof(struct fact_line),
			      .entry_size = sizeof(struct fact_line)};
	struct table facts = TABLE_OF(struct fact);
	size_t count;
	const struct lines_function *functions = lines_functions(image->lines, &count);

	for (const struct lines_function *function = functions; count--; function++) {
		const struct lines_scope *self = function->scopes.items;

		note_line(comparison, &lines, self->file,
			  names_share(&comparison->names, self->name), self->line);
		VEC_EACH (row, &function->rows)
			note_line(comparison, &lines, row->file, image->path, row->line);
	}
	TABLE_EACH (const struct fact_line, line, &lines) {
		struct fact *fact = table_add(&facts, &line->fact, NULL);

		fact->digest += hash_bytes(&line->line, sizeof line->line);
		fact->image = image;
	}
	table_free(&lines);
	return facts;
}

static void append_build(const struct profile_image *image, struct buffer *text)
{
	buffer_append_printable(text, image->path);
	if (image->build_id)
		buffer_printf(text, " (build id %s)", image->build_id);
}

static void describe(const struct fact *first, const struct fact *other, struct buffer *text)
{
	buffer_append_printable(text, first->key.file);
	buffer_append_text(text, " seems to be another version in ");
	append_build(other->image, text);
	buffer_append_text(text, " than in ");
	append_build(first->image, text);
	buffer_append_text(text, ", so its lines are mixed: choose one build with --binary");
}

/* Describes the first difference from the earlier binaries, if there is one. */
static void compare(struct comparison *comparison, const struct profile_image *image,
		    struct buffer *difference)
{
	struct table facts = facts_of(comparison, image);

	TABLE_EACH (const struct fact, fact, &facts) {
		bool added;
		struct fact *first = table_add(&comparison->facts, &fact->key, &added);

		if (added)
			*first = *fact;
		else if (first->digest != fact->digest && !difference->size)
			describe(first, fact, difference);
	}
	table_free(&facts);
}

int source_versions_check(const struct format_job *job, struct error *error)
{
	struct comparison comparison = {job->source, .files = TABLE_OF(struct mapped_path),
					.facts = TABLE_OF(struct fact)};
	struct buffer difference = {0};
	int status = 0;

	for (size_t i = 0; job->image_count > 1 && i < job->image_count && !difference.size; i++)
		compare(&comparison, job->images[i], &difference);
	if (difference.size)
		status = shortfall_warn(job, buffer_text(&difference), error);
	buffer_free(&difference);
	names_free(&comparison.names);
	table_free(&comparison.files);
	table_free(&comparison.facts);
	return status;
}
