/* For loading a record: the images, stacks and places that it refers to. */
#ifndef AGGREGATE_PROFILE_REFERENCES_H
#define AGGREGATE_PROFILE_REFERENCES_H

#include "aggregate/profile/load.h"
#include "record/scan.h"

/* The profile's copy of a field's text, or NULL if it is absent. */
const char *load_text(struct profile *profile, const struct record *record, const char *key);

/* Gives the record's "id" the meaning `index`. */
int load_define(const struct loader *loader, struct ids *ids, const struct record *record,
		uint32_t index, struct error *error);

/* NULL if the stream has not defined the id. */
static inline struct profile_image *load_defined_image(const struct loader *loader, uint32_t id)
{
	uint32_t index = ids_get(&loader->images, id);

	return index == NO_ID ? NULL : loader->profile->images.items[index];
}

/* Both return NULL on failure. The second reads the id from the field "image". */
struct profile_image *load_find_image(struct loader *loader, const struct record *record,
				      const char *key, uint32_t id, struct error *error);
struct profile_image *load_required_image(struct loader *loader, const struct record *record,
					  struct error *error);

/* Keeps what va-resolve said of an offset. `image` and `symbol_key` may be NULL. */
void load_place(struct profile *profile, const struct record *record, struct profile_image *image,
		uint64_t offset, const char *vaddr_key, const char *symbol_key);

/* The same for a scanned line. False if the address is not one. */
bool load_scanned_place(struct profile *profile, struct profile_image *image, uint64_t offset,
			const struct scanned_place *scanned);

#endif
