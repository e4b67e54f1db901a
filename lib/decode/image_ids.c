#include "decode/image_ids.h"

#include "record/ids.h"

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

uint32_t image_ids_get(struct image_ids *image_ids, struct image *image)
{
	uint32_t index;

	if (!image)
		return NO_ID;
	index = image_index(image);
	while (image_ids->ids.count <= index)
		VEC_PUSH(&image_ids->ids, NO_ID);
	if (image_ids->ids.items[index] == NO_ID) {
		image_ids->ids.items[index] = image_ids->next_id++;
		write_image(image_ids->out, image_ids->ids.items[index], image);
	}
	return image_ids->ids.items[index];
}

int image_ids_avoid(struct image_ids *image_ids, const struct record *image, struct error *error)
{
	uint32_t id = field_id(image, "id");

	if (id >= image_ids->next_id && id < NO_ID / 2)
		image_ids->next_id = id + 1;
	return record_check(image, error);
}

void image_ids_free(struct image_ids *image_ids)
{
	VEC_FREE(&image_ids->ids);
	if (image_ids->next_id > ID_WRAP)
		image_ids->next_id = 0;
}
