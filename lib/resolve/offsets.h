/* The records that hold file offsets: image, range, branch, stack and call. A field that a record
 * already has is kept. */
#ifndef RESOLVE_OFFSETS_H
#define RESOLVE_OFFSETS_H

#include "resolve/library.h"
#include "space/space.h"

enum lines_wanted { NO_LINES, LINES_THAT_RAN, ALL_LINES };

struct offsets {
	struct library *library;
	struct space *space;
	struct writer *out;
	enum lines_wanted lines;
	struct table images, stacks;
	struct counted_image *latest;
};

void offsets_init(struct offsets *offsets, struct library *library, struct space *space,
		  struct writer *out, enum lines_wanted lines);
void offsets_free(struct offsets *offsets);

/* Each writes the record, and the source lines that it calls for. */
int offsets_image(struct offsets *offsets, const struct record *record, struct error *error);
int offsets_range(struct offsets *offsets, const struct record *record, struct error *error);
int offsets_branch(struct offsets *offsets, const struct record *record, struct error *error);
int offsets_stack(struct offsets *offsets, const struct record *record, struct error *error);
int offsets_call(struct offsets *offsets, const struct record *record, struct error *error);

#endif
