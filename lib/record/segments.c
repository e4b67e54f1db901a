#include "record/segments.h"

void segments_read(const struct record *image, segment_list *segments)
{
	VALUE_EACH (each, image, "segments") {
		struct record segment = value_object(image, "segments", &each.item);

		VEC_PUSH(segments, (struct segment){field_address(&segment, "offset"),
						    field_address(&segment, "vaddr"),
						    field_number(&segment, "size"),
						    field_flag(&segment, "exec")});
	}
}

void segments_write(struct writer *out, const segment_list *segments)
{
	write_array(out, "segments");
	VEC_EACH (segment, segments) {
		write_object(out, NULL);
		write_address(out, "offset", segment->offset);
		write_address(out, "vaddr", segment->vaddr);
		write_number(out, "size", segment->size);
		write_flag(out, "exec", segment->exec);
		write_object_end(out);
	}
	write_array_end(out);
}
