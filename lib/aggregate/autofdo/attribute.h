/* Attributes the counts of one image to source locations, in a tree of samples. */
#ifndef AGGREGATE_AUTOFDO_ATTRIBUTE_H
#define AGGREGATE_AUTOFDO_ATTRIBUTE_H

#include "aggregate/autofdo/gcc_counts.h"

/* A `function` record that a compiler can make use of. */
struct named_function {
	const char *name;
	const struct lines_function *function;
};

struct attribution {
	const struct profile_image *image;
	struct dialect dialect;
	struct sample_tree samples;
	VEC(struct named_function) functions; /* by name */
	struct table declared_units;	      /* those that have declaration lines */
	struct table names;		      /* of scopes, once worked out */
	struct table names_that_ran;
	/* Of the functions of one name, while they are being added. */
	struct table tallies;
	gcc_row_list gcc_rows;
	block_start_list block_starts; /* if the dialect counts by witness */
};

/* Fails if the image lacks what compilers need. Nothing needs freeing then. */
int attribution_begin(struct attribution *attribution, const struct profile_image *image,
		      struct dialect dialect, struct error *error);

/* Adds the functions that ran in `counts` as children at `caller`, which is zero for none. */
void attribution_add(struct attribution *attribution, const struct counts *counts,
		     struct site caller);

/* The name of the function at an offset, or NULL if it would be left out. */
const char *attribution_name(struct attribution *attribution, uint64_t offset);

/* The site of the instruction at an offset, when its function was called from `caller`; zero if it
 * has none. */
struct site attribution_site(struct attribution *attribution, struct site caller, uint64_t offset);

/* Finishes the samples. Fails if there are none. */
int attribution_finish(struct attribution *attribution, struct error *error);
void attribution_free(struct attribution *attribution);

/* Attributes all of an image's counts, without contexts. It needs freeing only after success. */
int attribution_of_image(struct attribution *attribution, const struct profile_image *image,
			 struct dialect dialect, struct error *error);

#endif
