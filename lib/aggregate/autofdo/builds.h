/* The sample tree of a job: that of its image, or the sum for several builds of one program. */
#ifndef AGGREGATE_AUTOFDO_BUILDS_H
#define AGGREGATE_AUTOFDO_BUILDS_H

#include "aggregate/autofdo/sample_tree.h"
#include "aggregate/profile/format.h"

/* Leaves a finished tree in `samples`, or fails and leaves nothing to free. */
typedef int attribute_build(const struct format_job *job, const struct profile_image *image,
			    struct sample_tree *samples, struct error *error);

/* The same for all of the job's images, each of whose share it checks. */
int builds_attribute(const struct format_job *job, attribute_build *attribute,
		     struct sample_tree *samples, struct error *error);

#endif
