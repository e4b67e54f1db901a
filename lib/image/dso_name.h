/* The names that a stream has given to images, packed small: a system-wide recording may map a
 * million files, and most of them never run. */
#ifndef IMAGE_DSO_NAME_H
#define IMAGE_DSO_NAME_H

#include "base/buffer.h"
#include "base/memory.h"
#include "image/image.h"

struct dso_name {
	struct image *image; /* NULL until it is wanted */
	uint32_t index;	     /* in order of arrival, but for those that are given again */
	bool kept;	     /* by the next dso_names_forget() */
	char packed[];
};

/* Zeroed, it is empty. It has its own hash table, since lib/base's would double the size. */
struct dso_names {
	struct dso_name **slots;
	size_t slot_count, count;
	VEC(uint32_t) free_indices;
	struct buffer wanted;
};

/* The one interned copy of this name. It lasts until it is forgotten. */
struct dso_name *dso_names_add(struct dso_names *dsos, const struct image_name *name);
/* Frees those that are not `kept` and have no image, and clears that flag of the rest. */
void dso_names_forget(struct dso_names *dsos);
void dso_names_free(struct dso_names *dsos);

/* Its texts last as long as the DSO name. */
struct image_name dso_name_unpack(const struct dso_name *dso);

/* Whether they are one, or have one build id. */
bool dso_name_same(const struct dso_name *a, const struct dso_name *b);

#endif
