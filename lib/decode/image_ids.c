#include "decode/image_ids.h"

#include "record/counted.h"

static void write_image(struct writer *out, uint32_t id, struct image *image)
{
	bool found = image_open(image) == IMAGE_FOUND;
	const struct image_name *name = image_name(image);

	writer_begin(out, "image");
	write_number(out, "id", id);
	write_text(out, "path", name->path);
	write_text(out, "build_id", name->build_id);
	write_text(out, "kind", image_kind_name(name->kind));
	write_text(out, "anchor", name->anchor);
	write_text(out, "file", found ? name->file : NULL);
	writer_end(out);
}

uint32_t catalog_id(struct catalog *catalog, struct image *image)
{
	uint32_t index;

	if (!image)
		return NO_ID;
	index = image_index(image);
	while (catalog->ids.count <= index)
		VEC_PUSH(&catalog->ids, NO_ID);
	if (catalog->ids.items[index] == NO_ID) {
		catalog->ids.items[index] = catalog->next_id++;
		write_image(catalog->out, catalog->ids.items[index], image);
	}
	return catalog->ids.items[index];
}

int catalog_avoid(struct catalog *catalog, const struct record *image, struct error *error)
{
	uint32_t id = field_id(image, "id");

	if (id >= catalog->next_id && id < NO_ID / 2)
		catalog->next_id = id + 1;
	return record_check(image, error);
}

void catalog_free(struct catalog *catalog)
{
	VEC_FREE(&catalog->ids);
}
