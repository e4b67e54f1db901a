/* Which binaries have something for a format, how much, and which of them the user chose. */
#ifndef AGGREGATE_CHOICE_H
#define AGGREGATE_CHOICE_H

#include "aggregate/profile/format.h"

struct choice {
	const struct profile *profile;
	uint64_t *weights;			  /* by index of image */
	uint64_t outside;			  /* weight in no image */
	bool *chosen;				  /* by index of image */
	VEC(const struct profile_image *) images; /* chosen and not weightless, by path */
};

/* `event` is that of the samples to weigh, or NULL to weigh all that the profile kept.
 * `pattern` may be NULL. */
void choice_make(struct choice *choice, const struct profile *profile, const char *event,
		 const regex_t *pattern);
void choice_free(struct choice *choice);

enum { LISTED_IN_WARNING = 3, LISTED_IN_ERROR = 10 };

/* Appends a line for each of the heaviest binaries, chosen or all, with the --binary for it. */
void choice_list(const struct choice *choice, bool only_chosen, size_t limit, struct buffer *text);

/* A safe and distinct file name for each of choice.images. Free each, and the array. */
char **choice_file_names(const struct choice *choice, const char *extension);

#endif
