#include "aggregate/profile/sample.h"

#include "record/cells.h"

typedef VEC(struct frame) frame_list;

static void read_source(struct profile *profile, const struct record *object, struct frame *frame)
{
	uint64_t line = field_number_or(object, "line", 0);

	if (line > UINT32_MAX)
		record_reject(object, "line", "a line number");
	frame->symbol = names_share(&profile->names, field_text_or(object, "symbol", NULL));
	frame->file = names_share(&profile->names, field_text_or(object, "file", NULL));
	frame->line = (uint32_t)line;
	frame->start_line = field_u32_or(object, "start_line", 0);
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
		frames->items[i].inlining = (uint32_t)(frames->count - 1 - i);
}

/* `shared` holds, for each id, the indices of its frames and then NO_ID. */
static void read_item(struct sample_loader *loader, const struct record *record,
		      const struct value *item, bool kernel)
{
	frame_list frames = {0};
	size_t first = loader->path.count;
	struct record object;
	uint32_t at, id;

	if (item->kind == VALUE_NUMBER) {
		at = ids_get(&loader->ids,
			     (uint32_t)min_u64(value_number(record, "frames", item), NO_ID));
		if (at == NO_ID)
			record_reject(record, "frames", "objects, or the ids of earlier ones");
		for (; at != NO_ID && loader->shared.items[at] != NO_ID; at++)
			VEC_PUSH(&loader->path, loader->shared.items[at]);
		return;
	}
	object = value_object(record, "frames", item);
	read_frame(loader->profile, &object, kernel, &frames);
	VEC_EACH (frame, &frames)
		VEC_PUSH(&loader->path, frames_intern(&loader->profile->frames, frame));
	VEC_FREE(&frames);
	if ((id = field_id_or_none(&object, "id")) == NO_ID)
		return;
	ids_set(&loader->ids, id, (uint32_t)loader->shared.count);
	for (; first < loader->path.count; first++)
		VEC_PUSH(&loader->shared, loader->path.items[first]);
	VEC_PUSH(&loader->shared, NO_ID);
}

uint32_t sample_intern_stack(struct sample_loader *loader, const struct record *record)
{
	static const struct frame unknown = {.flags = FRAME_SAMPLED | FRAME_UNKNOWN};
	struct profile *profile = loader->profile;
	uint64_t kernel_frames = field_number_or(record, "kernel_frames", 0);
	struct frame thread = {
		.symbol = names_share(&profile->names, field_text_or(record, "comm", NULL)),
		.flags = FRAME_SAMPLED | FRAME_THREAD,
	};
	uint64_t depth = 0;
	uint32_t node = NO_ID;

	loader->path.count = 0;
	VALUE_EACH (each, record, "frames")
		read_item(loader, record, &each.item, depth++ < kernel_frames);
	if (!loader->path.count)
		VEC_PUSH(&loader->path, frames_intern(&profile->frames, &unknown));
	VEC_PUSH(&loader->path, frames_intern(&profile->frames, &thread));
	while (loader->path.count)
		node = tree_intern(
			&profile->sampled,
			&(struct node_key){.parent = node,
					   .frame = loader->path.items[--loader->path.count]});
	return node;
}

void sample_loader_reset(struct sample_loader *loader)
{
	ids_free(&loader->ids);
	VEC_FREE(&loader->shared);
	VEC_FREE(&loader->path);
}

static void add_sample(struct profile *profile, const struct profile_sample *sample)
{
	struct profile_sample *sum = table_add(&profile->samples, &sample->key, NULL);

	tally_count(&sum->count, sample->count, &profile->saturated);
	tally_count(&sum->period, sample->period, &profile->saturated);
	tally_count(&sum->latency, sample->latency, &profile->saturated);
}

static void add_subset(struct profile *profile, struct profile_sample sample, const char *event)
{
	/* Nearly all operations retire, and most of the rest have no class. */
	if (!event || strcmp(event, "retired") == 0 || strcmp(event, "other") == 0)
		return;
	sample.key.event = names_share(&profile->names, event);
	sample.key.subset = true;
	add_sample(profile, &sample);
}

int sample_load(struct sample_loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	bool by_thread = profile->keeps & KEEP_SAMPLED_THREADS;
	struct profile_sample sample = {
		.key = {.event = names_share(&profile->names, field_text_or(record, "event", NULL)),
			.unit = names_share(&profile->names, field_text_or(record, "unit", NULL)),
			.node = sample_intern_stack(loader, record),
			.pid = by_thread ? field_int_or(record, "pid", -1) : -1,
			.tid = by_thread ? field_int_or(record, "tid", -1) : -1,
			.has_period = field_find(record, "period") != NULL,
			.subset = field_flag(record, "subset")},
		.count = field_number(record, "count"),
		.period = field_number_or(record, "period", 0),
		.latency = field_number_or(record, "latency", 0),
	};

	add_sample(profile, &sample);
	/* What SPE saw of an operation can be chosen like any event. */
	add_subset(profile, sample, field_text_or(record, "operation", NULL));
	VALUE_EACH (each, record, "events")
		add_subset(profile, sample, value_text(record, "events", &each.item));
	return record_check(record, error);
}
