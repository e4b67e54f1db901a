/* pprof's gzipped protocol buffer. Messages that follow one another merge, so each item is packed
 * as a profile of its own, and memory does not grow with the depth of the stacks. */
#include "aggregate/format/formats.h"
#include "aggregate/format/pprof.pb-c.h"
#include "aggregate/format/view.h"
#include "base/number.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8, GZIP_STEP = 64 << 10 };

/* A frame with those that it is inlined into. */
struct pprof_location {
	struct {
		uint32_t frame, container; /* NO_ID for a real function */
	} key;
	bool written;
};

struct pprof_function {
	struct {
		int64_t name, system_name, file;
	} key;
};

struct encoder {
	struct view *view;
	z_stream gzip;
	struct buffer packed;
	struct names strings;
	struct table locations, functions;
	uint32_t *location_of; /* by node */
	uint64_t *limits;      /* by image: past its highest address, or 0 if unused */
};

static void compress_packed(struct encoder *encoder, int flush)
{
	uint8_t bytes[GZIP_STEP];

	encoder->gzip.next_in = encoder->packed.bytes;
	encoder->gzip.avail_in = (uInt)encoder->packed.size;
	do {
		encoder->gzip.next_out = bytes;
		encoder->gzip.avail_out = sizeof bytes;
		deflate(&encoder->gzip, flush);
		fwrite(bytes, 1, sizeof bytes - encoder->gzip.avail_out, encoder->view->job->file);
	} while (!encoder->gzip.avail_out);
	encoder->packed.size = 0;
}

static void emit(struct encoder *encoder, const Pprof__Profile *part)
{
	uint8_t *room = buffer_reserve(&encoder->packed, pprof__profile__get_packed_size(part));

	encoder->packed.size += pprof__profile__pack(part, room);
	if (encoder->packed.size >= GZIP_STEP)
		compress_packed(encoder, Z_NO_FLUSH);
}

#define EMIT(encoder, field, pointer)                                                              \
	do {                                                                                       \
		Pprof__Profile part = PPROF__PROFILE__INIT;                                        \
		__typeof__(*part.field) item = (pointer);                                          \
		part.n_##field = 1;                                                                \
		part.field = &item;                                                                \
		emit(encoder, &part);                                                              \
	} while (0)

static int64_t add_string(struct encoder *encoder, const char *text)
{
	const char *printable = namer_text(&encoder->view->namer, text ? text : "");
	size_t known = names_count(&encoder->strings);
	uint32_t number = names_intern(&encoder->strings, printable);

	if (number > known)
		EMIT(encoder, strings,
		     ((ProtobufCBinaryData){strlen(printable), (uint8_t *)printable}));
	return number - 1;
}

static uint64_t add_function(struct encoder *encoder, uint32_t frame_index)
{
	const struct view *view = encoder->view;
	const struct frame *frame = &view->frames[frame_index];
	Pprof__Function function = PPROF__FUNCTION__INIT;
	struct pprof_function like;
	bool added;

	function.name = like.key.name =
		add_string(encoder, view_function(view, view->function_of[frame_index])->key.name);
	function.system_name = like.key.system_name = add_string(encoder, frame->symbol);
	function.file = like.key.file = add_string(encoder, frame->file);
	function.id = table_index(&encoder->functions,
				  table_add(&encoder->functions, &like.key, &added)) +
		      1;
	if (added)
		EMIT(encoder, functions, &function);
	return function.id;
}

static struct pprof_location *location_at(const struct encoder *encoder, uint32_t index)
{
	return table_at(&encoder->locations, index);
}

/* Addresses are file offsets in mappings that start at 0, so that pprof can find the code. */
static void emit_location(struct encoder *encoder, uint32_t index)
{
	const struct frame *frame = &encoder->view->frames[location_at(encoder, index)->key.frame];
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line *lines = must_calloc(frame->inlining + 1, sizeof *lines);

	location.id = index + 1;
	location.address = frame->offset == NO_VADDR ? 0 : frame->offset;
	location.lines = (Pprof__Line **)must_calloc(frame->inlining + 1, sizeof *location.lines);
	if (frame->image) {
		uint64_t *limit = &encoder->limits[frame->image->index];

		location.mapping = frame->image->index + 1;
		*limit = max_u64(*limit, location.address + 1);
	}
	for (uint32_t at = index; at != NO_ID; at = location_at(encoder, at)->key.container) {
		Pprof__Line *line = location.lines[location.n_lines] = &lines[location.n_lines];

		pprof__line__init(line);
		line->function = add_function(encoder, location_at(encoder, at)->key.frame);
		line->line = encoder->view->frames[location_at(encoder, at)->key.frame].line;
		location.n_lines++;
	}
	EMIT(encoder, locations, &location);
	location_at(encoder, index)->written = true;
	free((void *)location.lines);
	free(lines);
}

static void find_locations(struct encoder *encoder)
{
	const struct view *view = encoder->view;

	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		struct node_key key = tree_at(&view->tree, i)->key;
		struct pprof_location like = {.key = {key.frame, NO_ID}};

		if (key.parent != NO_ID &&
		    view->frames[key.frame].inlining ==
			    view->frames[tree_at(&view->tree, key.parent)->key.frame].inlining + 1)
			like.key.container = encoder->location_of[key.parent];
		encoder->location_of[i] = (uint32_t)table_index(
			&encoder->locations, table_add(&encoder->locations, &like.key, NULL));
	}
}

static void emit_samples(struct encoder *encoder)
{
	const struct tree *tree = &encoder->view->tree;
	VEC(uint64_t) stack = {0};

	for (uint32_t leaf = 0; leaf < tree_size(tree); leaf++) {
		int64_t weight = (int64_t)min_u64(tree_at(tree, leaf)->count, INT64_MAX);
		Pprof__Sample sample = PPROF__SAMPLE__INIT;
		bool contains_callee = false;

		stack.count = 0;
		for (uint32_t node = leaf; weight && node != NO_ID;
		     node = tree_at(tree, node)->key.parent) {
			uint32_t index = encoder->location_of[node];

			if (!contains_callee && !location_at(encoder, index)->written)
				emit_location(encoder, index);
			if (!contains_callee)
				VEC_PUSH(&stack, index + 1);
			contains_callee = location_at(encoder, index)->key.container != NO_ID;
		}
		sample.n_locations = stack.count;
		sample.locations = stack.items;
		sample.n_values = 1;
		sample.values = &weight;
		if (weight)
			EMIT(encoder, samples, &sample);
	}
	VEC_FREE(&stack);
}

static void emit_mappings(struct encoder *encoder)
{
	VEC_EACH (image, &encoder->view->job->profile->images) {
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;

		mapping.id = (*image)->index + 1;
		mapping.limit = encoder->limits[(*image)->index];
		if (!mapping.limit)
			continue;
		mapping.path = add_string(encoder, (*image)->path);
		mapping.build_id = add_string(encoder, (*image)->build_id);
		mapping.has_functions = true;
		EMIT(encoder, mappings, &mapping);
	}
}

static void draw_pprof(struct view *view)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	struct encoder encoder = {
		.view = view,
		.locations = TABLE_OF(struct pprof_location),
		.functions = TABLE_OF(struct pprof_function),
		.location_of = must_calloc(tree_size(&view->tree), sizeof *encoder.location_of),
		.limits = must_calloc(view->job->profile->images.count, sizeof *encoder.limits),
	};

	if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		fatal("out of memory");
	add_string(&encoder, ""); /* must be the first */
	type.type = add_string(&encoder, view->measure);
	type.unit = add_string(&encoder, view->unit);
	EMIT(&encoder, sample_types, &type);
	find_locations(&encoder);
	emit_samples(&encoder);
	emit_mappings(&encoder);
	compress_packed(&encoder, Z_FINISH);
	deflateEnd(&encoder.gzip);
	buffer_free(&encoder.packed);
	names_free(&encoder.strings);
	table_free(&encoder.locations);
	table_free(&encoder.functions);
	free(encoder.location_of);
	free(encoder.limits);
}

static int write_pprof(const struct format_job *job, struct error *error)
{
	return view_draw(job, draw_pprof, error);
}

const struct format pprof_format = {
	.name = "pprof",
	.extension = "pb.gz",
	.summary = "for pprof and the viewers that read its format",
	.keeps = KEEP_STACKS | KEEP_SAMPLES | KEEP_PLACES | KEEP_LINES,
	.needs = {.decode = "--stacks", .resolve = "--lines"},
	.not_text = true,
	.write = write_pprof,
};
