/* Attributes counts to calling contexts, from the call tree of the trace. */
#ifndef AGGREGATE_AUTOFDO_CONTEXTS_H
#define AGGREGATE_AUTOFDO_CONTEXTS_H

#include "aggregate/autofdo/attribute.h"
#include "aggregate/autofdo/probes.h"

/* Like attribution_of_image(). A node's children are then also the functions that it called. */
int attribution_of_contexts(struct attribution *attribution, const struct profile *profile,
			    const struct profile_image *image, struct dialect dialect,
			    struct error *error);

/* The same for pseudo-probes. */
int probe_attribution_of_contexts(struct probe_attribution *attribution,
				  const struct profile *profile, const struct profile_image *image,
				  struct error *error);

#endif
