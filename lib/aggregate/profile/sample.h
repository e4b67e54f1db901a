/* Reads the sample record. */
#ifndef AGGREGATE_PROFILE_SAMPLE_H
#define AGGREGATE_PROFILE_SAMPLE_H

#include "aggregate/profile/profile.h"
#include "record/ids.h"

/* Set `profile` and zero the rest. */
struct sample_loader {
	struct profile *profile;
	struct ids ids; /* of the stream's frames, to their places in `shared` */
	VEC(uint32_t) shared, path;
};

/* Between streams, and after the last. */
void sample_loader_reset(struct sample_loader *loader);

/* Interns the frames of a sample under its thread, in profile.sampled, and returns the leaf.
 * Call record_check() afterwards. */
uint32_t sample_intern_stack(struct sample_loader *loader, const struct record *record);

int sample_load(struct sample_loader *loader, const struct record *record, struct error *error);

#endif
