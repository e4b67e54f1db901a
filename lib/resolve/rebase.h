/* A kernel or module that was decoded from kcore, without its ELF file, has offsets that count from
 * an anchor. Once the file is found, its records are rewritten in file offsets, and are then those
 * that etm-decode would have written with the file. */
#ifndef RESOLVE_REBASE_H
#define RESOLVE_REBASE_H

#include "image/image.h"
#include "record/ids.h"
#include "record/writer.h"

/* Zeroed, no image has been rebased. */
struct rebaser {
	VEC(struct rebased_image) images;
	struct ids image_ids, stack_ids; /* to indices of those */
	struct writer *text;
	field_list fields;
	struct record record;
};

/* The record itself, or one in its place that lasts until the next call. */
const struct record *rebase_record(struct rebaser *rebaser, struct images *images,
				   const struct record *record);

void rebaser_free(struct rebaser *rebaser); /* leaves it empty */

#endif
