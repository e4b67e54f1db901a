/* Attributes the counts of one image to pseudo-probes, in a tree of samples. A location's `line` is
 * then a probe's id, and a node's `bytes` the sum of its probes' counts. */
#ifndef AGGREGATE_AUTOFDO_PROBES_H
#define AGGREGATE_AUTOFDO_PROBES_H

#include "aggregate/autofdo/counts.h"
#include "aggregate/autofdo/sample_tree.h"
#include "record/probes.h"

/* A `probes` record, with its scopes' names as the profile spells them. */
struct named_probes {
	const struct probed_function *function;
	const char **names;
	size_t next_namesake; /* an index of `functions`; they form a ring */
};

struct probe_attribution {
	const struct profile_image *image;
	struct sample_tree samples;
	VEC(struct named_probes) functions; /* by start */
	struct table calls;		    /* the call probes, by offset */
};

/* Fails if va-resolve did not describe the image. Nothing needs freeing then. */
int probe_attribution_begin(struct probe_attribution *attribution,
			    const struct profile_image *image, struct error *error);

/* These three are as in attribute.h. Only a call has a site. */
void probe_attribution_add(struct probe_attribution *attribution, const struct counts *counts,
			   struct site caller);
const char *probe_attribution_name(const struct probe_attribution *attribution, uint64_t offset);
struct site probe_attribution_site(struct probe_attribution *attribution, struct site caller,
				   uint64_t offset);

/* Finishes the samples. Fails, and frees the attribution, if no code with probes ran. */
int probe_attribution_finish(struct probe_attribution *attribution, struct error *error);
void probe_attribution_free(struct probe_attribution *attribution);

/* Attributes all of an image's counts, without contexts. It needs freeing only after success. */
int probe_attribution_of_image(struct probe_attribution *attribution,
			       const struct profile_image *image, struct error *error);

#endif
