#include "decode/listing/elements.h"

#include "decode/listing/line.h"

struct element_listing {
	struct image_ids *image_ids;
	uint32_t unit;
	struct chunk chunk;
	int32_t tid;
	bool with_times;
};

static void *open_lister(void *image_ids, const struct unit *unit, const struct chunk *chunk)
{
	struct element_listing lister = {image_ids, unit->id, *chunk, chunk->tid, false};

	return must_memdup(&lister, sizeof lister);
}

static void *open_timed_lister(void *image_ids, const struct unit *unit, const struct chunk *chunk)
{
	struct element_listing *lister = open_lister(image_ids, unit, chunk);

	lister->with_times = true;
	return lister;
}

/* `place` may be NULL. */
static struct writer *begin(const struct element_listing *lister, const struct element *element,
			    const char *kind, const struct place *place)
{
	struct writer *out = lister->image_ids->out;
	uint32_t image = image_ids_get(lister->image_ids, place ? place->image : NULL);

	listing_begin(out, "element", kind, lister->unit, &lister->chunk, element->position);
	write_known(out, "tid", lister->tid);
	if (place)
		write_address(out, "addr", place->addr);
	if (place && image != NO_ID) {
		write_number(out, "image", image);
		write_address(out, "offset", place->offset);
	}
	return out;
}

static void write_isa(struct writer *out, enum isa isa)
{
	static const char *const names[] = {[ISA_A32] = "a32", [ISA_T32] = "t32"};

	write_text(out, "isa", names[isa]);
}

static void list_range(const struct element_listing *lister, const struct element *element)
{
	static const char *const endings[] = {"taken", "not_taken", "waypoint", "cut"};
	struct writer *out = begin(lister, element, "range", &element->range.first);
	enum range_ending ending = element->range.ending;

	write_number(out, "size", element->range.size);
	write_number(out, "insns", element->range.insns);
	write_text(out, "ending", endings[ending]);
	if (ending == ENDS_TAKEN || ending == ENDS_NOT_TAKEN)
		write_text(out, "branch", branch_kind_name(element->range.branch));
	write_isa(out, element->range.isa);
	if (!lister->with_times || !element->range.cost.time)
		return;
	write_time(out, "time", element->range.cost.time);
	write_text(out, "interpolated", interpolation_name(element->range.cost.interpolation));
}

static void list_context(struct element_listing *lister, const struct element *element)
{
	const struct context *context = &element->context;
	struct writer *out;

	lister->tid = context->tid;
	out = begin(lister, element, "context", NULL);
	write_known(out, "pid", context->pid);
	write_number(out, "level", context->level);
	write_flag(out, "aarch64", context->aarch64);
	write_flag(out, "secure", context->secure);
	write_number(out, "context_id", context->context_id);
	write_number(out, "vmid", context->vmid);
}

static void list_element(void *self, const struct element *element)
{
	struct element_listing *lister = self;
	struct writer *out = lister->image_ids->out;

	switch (element->kind) {
	case ELEMENT_RANGE:
		list_range(lister, element);
		break;
	case ELEMENT_TARGET:
		return; /* the next range, address or exception shows it */
	case ELEMENT_ADDRESS:
		write_isa(begin(lister, element, "address", &element->target.place),
			  element->target.isa);
		break;
	case ELEMENT_CONTEXT:
		list_context(lister, element);
		break;
	case ELEMENT_EXCEPTION:
		begin(lister, element, "exception", NULL);
		write_number(out, "exception", element->exception.type);
		if (element->exception.has_address)
			write_address(out, "addr", element->exception.resume);
		break;
	case ELEMENT_TRACE_ON:
		begin(lister, element, "trace_on", NULL);
		break;
	case ELEMENT_TIMESTAMP:
		write_time(begin(lister, element, "timestamp", NULL), "ticks",
			   element->timestamp.ticks);
		if (element->timestamp.has_time)
			write_time(out, "time", element->timestamp.time);
		break;
	case ELEMENT_UNKNOWN_CYCLES:
	case ELEMENT_SELECTION:
		return;
	case ELEMENT_CYCLES:
	case ELEMENT_TIMESTAMP_CYCLES:
		write_number(begin(lister, element, "cycle_count", NULL), "cycles",
			     element->cycles);
		write_flag(out, "of_timestamp", element->kind == ELEMENT_TIMESTAMP_CYCLES);
		break;
	case ELEMENT_NOTE:
		write_address(begin(lister, element, element->note.name, NULL), "value",
			      element->note.value);
		break;
	case ELEMENT_GAP:
		write_text(begin(lister, element, "gap", NULL), "reason",
			   gap_name(element->gap.reason));
		if (element->gap.has_addr)
			write_address(out, "addr", element->gap.addr);
		write_text(out, "detail", element->gap.detail);
		break;
	}
	writer_end(out);
}

struct sink element_listing(struct image_ids *image_ids, bool with_times)
{
	return (struct sink){image_ids, with_times ? open_timed_lister : open_lister, list_element,
			     .close = free};
}
