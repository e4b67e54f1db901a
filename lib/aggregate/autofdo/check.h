/* Says why an image gives no source-level profile, or how much of it does. */
#ifndef AGGREGATE_AUTOFDO_CHECK_H
#define AGGREGATE_AUTOFDO_CHECK_H

#include "aggregate/profile/format.h"

/* For a set of compilation units. */
struct unit_number {
	uint32_t key;
};

/* Fails unless the image has `function` records. */
int check_lines(const struct profile_image *image, struct error *error);

/* Remarks on the share of the image's instructions that lie in `bytes` of executed code, or fails
 * if that is under --min-attributed. */
int check_share(const struct format_job *job, const struct profile_image *image, uint64_t bytes,
		struct error *error);

#endif
