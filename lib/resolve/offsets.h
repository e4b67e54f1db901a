/* The records that hold file offsets: image, range, branch, stack, call and element. A field that
 * a record already has is kept. */
#ifndef RESOLVE_OFFSETS_H
#define RESOLVE_OFFSETS_H

#include "record/ids.h"
#include "record/reader.h"
#include "resolve/places.h"
#include "resolve/rebase.h"

/* Set `sources`, and zero the rest. */
struct offsets {
	struct place_sources sources;
	VEC(struct places *) defined;
	struct ids images, stacks; /* both lead to an index of `defined` */
	struct rebaser rebaser;
};

void offsets_free(struct offsets *offsets);

/* Each writes the record, and the source lines that it calls for. */
int offsets_image(struct offsets *offsets, const struct record *given, struct error *error);
int offsets_range(struct offsets *offsets, const struct record *given, struct error *error);
int offsets_branch(struct offsets *offsets, const struct record *given, struct error *error);
int offsets_stack(struct offsets *offsets, const struct record *given, struct error *error);
int offsets_call(struct offsets *offsets, const struct record *given, struct error *error);
int offsets_element(struct offsets *offsets, const struct record *given, struct error *error);

/* The same for the ranges, branches and stacks that come next, while they are as etm-decode
 * spells them. */
void offsets_scan(struct offsets *offsets, struct reader *reader);

#endif
