#include "aggregate/profile/references.h"

#include <inttypes.h>

static const char *share_span(struct profile *profile, const struct value *plain)
{
	return names_text(&profile->names,
			  names_intern_span(&profile->names, plain->text, plain->length));
}

const char *load_text(struct profile *profile, const struct record *record, const char *key)
{
	const struct value *value = field_find(record, key);

	if (!value)
		return NULL;
	if (value->kind == VALUE_PLAIN)
		return share_span(profile, value);
	return names_share(&profile->names, value_text(record, key, value));
}

/* A filter that dropped the framing has often dropped the images too; a path can stand in. */
struct profile_image *load_find_image(struct loader *loader, const struct record *record,
				      const char *key, uint32_t id, struct error *error)
{
	struct profile_image *image = load_defined_image(loader, id);
	struct profile_image_name name = {0};

	if (image)
		return image;
	if (!loader->framed)
		name.path = field_text_or(record, strcmp(key, "image") ? "to_path" : "path", NULL);
	if (name.path) {
		image = profile_image(loader->profile, &name);
		ids_set(&loader->images, id, image->index);
		return image;
	}
	ids_fail_undefined(record, key, "image", id, error);
	return NULL;
}

struct profile_image *load_required_image(struct loader *loader, const struct record *record,
					  struct error *error)
{
	uint32_t id = field_id(record, "image");

	return record_check(record, error) ? NULL
					   : load_find_image(loader, record, "image", id, error);
}

/* Streams without framing may have been joined, so there a later meaning takes over. */
int load_define(const struct loader *loader, struct ids *ids, const struct record *record,
		uint32_t index, struct error *error)
{
	uint32_t id = field_id(record, "id");
	uint32_t known = ids_get(ids, id);

	if (record_check(record, error))
		return -1;
	if (loader->framed && known != NO_ID && known != index)
		return record_fail(record, error,
				   "field \"id\": %" PRIu32 " already stands for something else",
				   id);
	ids_set(ids, id, index);
	return 0;
}

void load_place(struct profile *profile, const struct record *record, struct profile_image *image,
		uint64_t offset, const char *vaddr_key, const char *symbol_key)
{
	struct profile_place place = {.key = offset};

	if (!(profile->keeps & KEEP_PLACES) || !image)
		return;
	place.vaddr = field_address_or(record, vaddr_key, NO_VADDR);
	place.symbol = symbol_key ? load_text(profile, record, symbol_key) : NULL;
	profile_add_place(image, &place);
}

bool load_scanned_place(struct profile *profile, struct profile_image *image, uint64_t offset,
			const struct scanned_place *scanned)
{
	struct profile_place place = {.key = offset, .vaddr = NO_VADDR};

	if (!(profile->keeps & KEEP_PLACES) || !image)
		return true;
	if (scanned->vaddr.text &&
	    !text_to_hex(scanned->vaddr.text, scanned->vaddr.length, &place.vaddr))
		return false;
	if (scanned->symbol.text)
		place.symbol = share_span(profile, &scanned->symbol);
	profile_add_place(image, &place);
	return true;
}
