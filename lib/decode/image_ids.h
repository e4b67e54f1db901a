/* Gives images their ids in a stream, and writes each one's record before its first use. */
#ifndef DECODE_IMAGE_IDS_H
#define DECODE_IMAGE_IDS_H

#include "image/image.h"
#include "record/writer.h"

/* Set `out` and zero the rest. */
struct image_ids {
	struct writer *out;
	uint32_t next_id;
	VEC(uint32_t) ids; /* by image_index() */
};

/* Not while a record is being written. NO_ID for NULL. */
uint32_t image_ids_get(struct image_ids *image_ids, struct image *image);

/* For an image record that passes through, whose id must not be given again. */
int image_ids_avoid(struct image_ids *image_ids, const struct record *image, struct error *error);

/* It stays usable: each image then gets a new id, and its record again. */
void image_ids_free(struct image_ids *image_ids);

#endif
