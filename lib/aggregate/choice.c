#include "aggregate/choice.h"

#include "aggregate/format/events.h"
#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>

enum { FILE_STEM_LIMIT = 128 };

static void add_weight(struct choice *choice, const struct profile_image *image, uint64_t weight)
{
	uint64_t *sum = image ? &choice->weights[image->index] : &choice->outside;

	if (!image || !image->excluded)
		*sum = add_saturating(*sum, weight);
}

static void weigh_trace(struct choice *choice)
{
	const struct profile *profile = choice->profile;

	VEC_EACH (each, &profile->images) {
		const struct profile_image *image = *each;

		VEC_EACH (range, &image->ranges)
			add_weight(choice, image, profile_range_weight(range));
		for (size_t i = 0; !image->ranges.count && i < image->branches.count; i++)
			add_weight(choice, image, image->branches.items[i].count);
		VEC_EACH (atoms, &image->atoms)
			add_weight(choice, image, atoms->count);
	}
	for (uint32_t node = 0; node < tree_size(&profile->stacks); node++) {
		const struct profile_image *image =
			profile_frame(profile, &profile->stacks, node)->image;

		if (!image || !image->ranges.count)
			add_weight(choice, image, tree_at(&profile->stacks, node)->count);
	}
}

void choice_make(struct choice *choice, const struct profile *profile, const char *event,
		 const regex_t *pattern)
{
	*choice = (struct choice){
		.profile = profile,
		.weights = must_calloc(profile->images.count, sizeof *choice->weights),
		.chosen = must_calloc(profile->images.count, sizeof *choice->chosen),
	};
	if (!event)
		weigh_trace(choice);
	TABLE_EACH (const struct profile_sample, sample, &profile->samples)
		if (!event || strcmp(event_name(sample->key.event), event) == 0)
			add_weight(
				choice,
				profile_frame(profile, &profile->sampled, sample->key.node)->image,
				max_u64(sample->count, sample->period != 0));
	VEC_EACH (each, &profile->images) {
		const struct profile_image *image = *each;

		choice->chosen[image->index] =
			!image->excluded && (!pattern || profile_image_matches(image, pattern));
		if (choice->chosen[image->index] && choice->weights[image->index])
			VEC_PUSH(&choice->images, image);
	}
}

void choice_free(struct choice *choice)
{
	free(choice->weights);
	free(choice->chosen);
	VEC_FREE(&choice->images);
}

/* As a regular expression inside the shell's single quotes. */
static void append_literal(struct buffer *text, const char *path)
{
	for (const char *at = path; *at; at++) {
		if (*at == '\'' || !isprint((unsigned char)*at))
			buffer_append_text(text, ".");
		else
			buffer_printf(text, "%s%c", strchr(".[\\()*+?{|^$", *at) ? "\\" : "", *at);
	}
}

static bool shares_path(const struct choice *choice, const struct profile_image *image)
{
	VEC_EACH (other, &choice->profile->images)
		if (*other != image && choice->weights[(*other)->index])
			VEC_EACH (path, &(*other)->paths)
				if (*path == image->path)
					return true;
	return false;
}

static void append_binary(const struct choice *choice, const struct profile_image *image,
			  double total, struct buffer *text)
{
	buffer_printf(text, "\n  %5.1f%%  --binary ",
		      100 * (double)choice->weights[image->index] / total);
	if (image->build_id && shares_path(choice, image)) {
		buffer_printf(text, "%.*s  (", (int)build_id_length(image->build_id),
			      image->build_id);
		buffer_append_printable(text, image->path);
		buffer_append_text(text, ")");
		return;
	}
	buffer_append_text(text, "'^");
	append_literal(text, image->path);
	buffer_append_text(text, "$'");
}

static int heaviest_first(const void *left, const void *right, void *weights)
{
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	RETURN_IF_ORDERED(COMPARE(((uint64_t *)weights)[b], ((uint64_t *)weights)[a]));
	return COMPARE(a, b);
}

void choice_list(const struct choice *choice, bool only_chosen, size_t limit, struct buffer *text)
{
	VEC(uint32_t) listed = {0};
	double total = 0;

	for (uint32_t i = 0; i < choice->profile->images.count; i++) {
		if (choice->weights[i] && (choice->chosen[i] || !only_chosen)) {
			VEC_PUSH(&listed, i);
			total += (double)choice->weights[i];
		}
	}
	if (listed.count)
		qsort_r(listed.items, listed.count, sizeof *listed.items, heaviest_first,
			choice->weights);
	for (size_t i = 0; i < listed.count && i < limit; i++)
		append_binary(choice, choice->profile->images.items[listed.items[i]], total, text);
	if (listed.count > limit)
		buffer_printf(text, "\n  and %zu more", listed.count - limit);
	VEC_FREE(&listed);
}

/* No slash, no leading dot or dash, and nothing that the shell or make treats specially. */
static char *safe_stem(const char *path)
{
	const char *base = text_base_name(path);
	char *stem = must_strndup(*base ? base : "_", FILE_STEM_LIMIT);

	for (char *at = stem; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == stem || !strchr("._+-", *at)))
			*at = '_';
	return stem;
}

struct stem_use {
	uint32_t key;
	uint32_t count;
};

/* Without regard to case, as some file systems compare names. */
static struct stem_use *use_of(struct table *uses, struct names *names, const char *stem)
{
	char *folded = must_strdup(stem);
	uint32_t key;

	for (char *at = folded; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	key = names_intern(names, folded);
	free(folded);
	return table_add(uses, &key, NULL);
}

/* A stem never has an @, so what follows one cannot clash with another binary's own name. */
static char *tagged_stem(const char *stem, const struct profile_image *image)
{
	if (image->build_id)
		return must_asprintf("%s@%.16s", stem, image->build_id);
	return must_asprintf("%s@%016" PRIx64, stem, hash_bytes(image->path, strlen(image->path)));
}

char **choice_file_names(const struct choice *choice, const char *extension)
{
	char **files = (char **)must_calloc(choice->images.count, sizeof *files);
	struct table uses = TABLE_OF(struct stem_use);
	struct names names = {0};

	for (size_t i = 0; i < choice->images.count; i++) {
		files[i] = safe_stem(choice->images.items[i]->path);
		use_of(&uses, &names, files[i])->count++;
	}
	for (size_t i = 0; i < choice->images.count; i++) {
		char *stem = files[i];
		uint32_t earlier = 0;

		if (use_of(&uses, &names, stem)->count > 1) {
			stem = tagged_stem(stem, choice->images.items[i]);
			earlier = use_of(&uses, &names, stem)->count++;
			free(files[i]);
		}
		files[i] =
			earlier ? must_asprintf("%s@%" PRIu32 ".%s", stem, earlier + 1, extension)
				: must_asprintf("%s.%s", stem, extension);
		free(stem);
	}
	table_free(&uses);
	names_free(&names);
	return files;
}
