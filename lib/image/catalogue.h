/* The inside of struct images, for image.c and archive_maps.c. */
#ifndef IMAGE_CATALOGUE_H
#define IMAGE_CATALOGUE_H

#include "image/archive.h"
#include "image/dso_name.h"
#include "image/finder.h"

struct archive {
	uint64_t key; /* the path's number */
	archive_entries libraries;
};

struct images {
	struct finder finder;
	struct dso_names dsos;
	VEC(struct image *) wanted;
	size_t kept; /* by the last images_forget() */
	struct names archive_paths;
	struct table archives;
	bool of_host_kernel;
};

#endif
