#include "aggregate/profile/sample.h"

typedef VEC(struct frame) frame_list;

static void read_source(struct profile *profile, const struct record *object, struct frame *frame)
{
	uint64_t line = field_number_or(object, "line", 0);

	if (line > UINT32_MAX)
		record_reject(object, "line", "a line number");
	frame->symbol = names_share(&profile->names, field_text_or(object, "symbol", NULL));
	frame->file = names_share(&profile->names, field_text_or(object, "file", NULL));
	frame->line = (uint32_t)line;
}

/* Appends the functions inlined at the frame, innermost first, and then the frame. */
static void read_frame(struct profile *profile, const struct record *object, bool kernel,
		       frame_list *frames)
{
	struct profile_image_name name = {.path = field_text_or(object, "path", NULL),
					  .build_id = field_build_id(object, "build_id")};
	struct frame frame = {
		.image = name.path ? profile_image(profile, &name) : NULL,
		.offset = field_address_or(object, "offset", NO_VADDR),
		.vaddr = field_address_or(object, "vaddr", NO_VADDR),
		.flags =
			FRAME_SAMPLED | (kernel || field_flag(object, "kernel") ? FRAME_KERNEL : 0),
	};
	size_t first = frames->count;

	VALUE_EACH (each, object, "inlined") {
		struct record inlined = value_object(object, "inlined", &each.item);

		read_source(profile, &inlined, &frame);
		VEC_PUSH(frames, frame);
	}
	read_source(profile, object, &frame);
	VEC_PUSH(frames, frame);
	for (size_t i = first; i < frames->count; i++)
		frames->items[i].inlining = frames->count - 1 - i;
}

uint32_t sample_intern_stack(struct profile *profile, const struct record *record)
{
	uint64_t kernel_frames = field_number_or(record, "kernel_frames", 0);
	struct frame thread = {
		.symbol = names_share(&profile->names, field_text_or(record, "comm", NULL)),
		.flags = FRAME_SAMPLED | FRAME_THREAD,
	};
	frame_list frames = {0};
	uint64_t depth = 0;
	uint32_t node = NO_ID;

	VALUE_EACH (each, record, "frames") {
		struct record object = value_object(record, "frames", &each.item);

		read_frame(profile, &object, depth++ < kernel_frames, &frames);
	}
	if (!frames.count)
		VEC_PUSH(&frames, (struct frame){.flags = FRAME_SAMPLED | FRAME_UNKNOWN});
	VEC_PUSH(&frames, thread);
	while (frames.count) {
		struct node_key key = {
			.parent = node,
			.frame = frames_intern(&profile->frames, &frames.items[--frames.count]),
		};

		node = tree_intern(&profile->sampled, &key);
	}
	VEC_FREE(&frames);
	return node;
}

int sample_load(struct profile *profile, const struct record *record, struct error *error)
{
	struct profile_sample sample = {
		.key = {.event = names_share(&profile->names, field_text_or(record, "event", NULL)),
			.unit = names_share(&profile->names, field_text_or(record, "unit", NULL)),
			.node = sample_intern_stack(profile, record),
			.has_period = field_find(record, "period") != NULL},
		.count = field_number(record, "count"),
		.period = field_number_or(record, "period", 0),
	};
	struct profile_sample *sum;

	if (record_check(record, error))
		return -1;
	sum = table_add(&profile->samples, &sample.key, NULL);
	tally_count(&sum->count, sample.count, &profile->saturated);
	tally_count(&sum->period, sample.period, &profile->saturated);
	return 0;
}
