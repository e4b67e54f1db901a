/* Line, function and branch coverage by source file, summed over images. */
#ifndef AGGREGATE_AUTOFDO_COVERAGE_H
#define AGGREGATE_AUTOFDO_COVERAGE_H

#include "aggregate/autofdo/options.h"
#include "aggregate/profile/profile.h"

enum coverage_kind { COVERED_FUNCTION, COVERED_BRANCH, COVERED_LINE };

struct covered {
	struct covered_key {
		const char *file;
		const char *name; /* of a function */
		uint32_t kind;
		uint32_t line;
		uint64_t ordinal; /* of a branch among those on its line */
	} key;
	uint64_t count; /* calls, or passes */
	uint64_t taken;
};

struct coverage {
	const struct source_options *options;
	struct names names;
	struct table items; /* struct covered */
	struct table paths;
};

void coverage_init(struct coverage *coverage, const struct source_options *options);
void coverage_free(struct coverage *coverage);

/* The image must have passed check_lines(). Returns how many bytes of its code ran on a line. */
uint64_t coverage_add(struct coverage *coverage, const struct profile_image *image);

/* Puts the items in order of file, kind and line. */
void coverage_sort(struct coverage *coverage);

#endif
