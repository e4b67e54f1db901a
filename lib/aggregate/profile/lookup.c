/* What the formats ask of a finished profile. */
#include "aggregate/profile/profile.h"

#include "base/number.h"
#include "base/search.h"

const struct profile_place *profile_place(const struct profile_image *image, uint64_t offset)
{
	return table_find(&image->places, &offset);
}

const char *profile_symbol(const struct profile_image *image, uint64_t offset)
{
	const struct profile_place *place = profile_place(image, offset);

	return place ? place->symbol : NULL;
}

static int locate_offset(const void *key, const void *item)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct segment *segment = item;

	return offset < segment->offset ? -1 : offset - segment->offset >= segment->size;
}

const struct profile_range *profile_range_before(const struct profile_image *image, uint64_t offset)
{
	size_t after;

	VEC_PARTITION(after, range, &image->ranges, range->start <= offset);
	return after ? &image->ranges.items[after - 1] : NULL;
}

/* The least that a resolved stream has is the address of each range. */
static uint64_t vaddr_by_range(const struct profile_image *image, uint64_t offset)
{
	const struct profile_range *range = profile_range_before(image, offset);
	const struct profile_place *place;

	if (!image->ranges.count)
		return NO_VADDR;
	place = profile_place(image, (range ? range : image->ranges.items)->start);
	return place && place->vaddr != NO_VADDR ? place->vaddr + (offset - place->key) : NO_VADDR;
}

uint64_t profile_vaddr(const struct profile_image *image, uint64_t offset)
{
	const struct profile_place *place = profile_place(image, offset);
	const struct segment *segment;

	if (place && place->vaddr != NO_VADDR)
		return place->vaddr;
	if (!image->segments.count)
		return vaddr_by_range(image, offset);
	segment = bsearch(&offset, image->segments.items, image->segments.count, sizeof *segment,
			  locate_offset);
	return segment ? offset - segment->offset + segment->vaddr : NO_VADDR;
}

/* A short pattern such as "cc" must not pick a binary by a part of its build id. */
static bool is_whole_match(const regex_t *pattern, const char *build_id)
{
	regmatch_t match;

	return regexec(pattern, build_id, 1, &match, 0) == 0 && match.rm_so == 0 &&
	       (size_t)match.rm_eo >= build_id_length(build_id);
}

/* Recorders call the kernel "[kernel.kallsyms]", and a module without a known path "[fat]". */
static bool matches_kernel_file(const struct profile_image *image, const regex_t *pattern)
{
	const bool is_kernel = image->kind && strcmp(image->kind, "kernel") == 0;
	const bool is_module = image->kind && strcmp(image->kind, "module") == 0;
	char *module;
	bool matches;

	if (!is_module || *image->path != '[')
		return is_kernel && regexec(pattern, "vmlinux", 0, NULL, 0) == 0;
	module = must_asprintf("%.*s.ko", (int)strcspn(image->path + 1, "]"), image->path + 1);
	matches = regexec(pattern, module, 0, NULL, 0) == 0;
	free(module);
	return matches;
}

bool profile_image_matches(const struct profile_image *image, const regex_t *pattern)
{
	VEC_EACH (path, &image->paths)
		if (regexec(pattern, *path, 0, NULL, 0) == 0)
			return true;
	return matches_kernel_file(image, pattern) ||
	       (image->build_id && is_whole_match(pattern, image->build_id));
}

uint64_t profile_range_length(const struct profile_range *range)
{
	return range->insns ? range->insns : (range->last - range->start) / 4 + 1;
}

uint64_t profile_range_weight(const struct profile_range *range)
{
	return multiply_saturating(profile_range_length(range), range->count);
}

uint64_t profile_range_weight_by(const struct profile_range *range, enum weight weight)
{
	if (weight == WEIGHT_INSTRUCTIONS)
		return profile_range_weight(range);
	return weight == WEIGHT_CYCLES ? range->cycles : range->nanoseconds;
}

uint64_t profile_image_weight(const struct profile_image *image)
{
	uint64_t sum = 0;

	VEC_EACH (range, &image->ranges)
		sum = add_saturating(sum, profile_range_weight(range));
	return sum;
}

uint64_t profile_total(const struct profile *profile, const char *name)
{
	const char *key = names_text(&profile->names, names_find(&profile->names, name));
	const struct profile_total *total =
		table_find(&profile->contents.totals, (const void *)&key);

	return total ? total->amount : 0;
}

uint64_t profile_decoded_bytes(const struct profile *profile)
{
	return profile->contents.decoded_bytes_unknown ? 0
						       : profile_total(profile, "decoded_bytes");
}
