/* The names that a stream has given to images, packed small: a system-wide recording may map a
 * million files, and most of them never run. */
#ifndef IMAGE_DSO_NAME_H
#define IMAGE_DSO_NAME_H

#include "base/arena.h"
#include "base/buffer.h"
#include "image/image.h"

struct mention {
	struct image *image; /* NULL until it is wanted */
	uint32_t index;	     /* in order of arrival */
	char packed[];
};

/* Zeroed, it is empty. It has its own hash table, since lib/base's would double the size. */
struct mentions {
	struct mention **slots;
	size_t slot_count, count;
	struct arena arena;
	struct buffer wanted;
};

/* The one mention of this name. It lasts until mentions_free(). */
struct mention *mentions_add(struct mentions *mentions, const struct image_name *name);
void mentions_free(struct mentions *mentions);

/* Its texts last as long as the mention. */
struct image_name mention_name(const struct mention *mention);

/* Whether they are one, or have one build id. */
bool mention_same(const struct mention *a, const struct mention *b);

#endif
