/* pprof's gzipped protocol buffer. Messages that follow one another merge, so each item is packed
 * as a profile of its own, and memory does not grow with the depth of the stacks. */
#include "aggregate/format/formats.h"
#include "aggregate/format/pprof.pb-c.h"
#include "aggregate/format/view.h"
#include "base/number.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8, GZIP_STEP = 64 << 10 };

#define NO_SITE UINT64_MAX

/* A frame with those that it is inlined into, or the place of a call in a traced function. */
struct pprof_location {
	struct {
		uint32_t frame, container; /* NO_ID for a real function */
		uint64_t site;		   /* NO_SITE if it is no such place */
	} key;
	bool written;
};

struct pprof_function {
	struct {
		int64_t name, system_name, file, start_line;
	} key;
};

struct encoder {
	struct view *view;
	z_stream gzip;
	struct buffer packed;
	struct names strings;
	struct table locations, functions;
	uint32_t *location_of; /* by node */
	uint32_t *caller_of; /* by node: the location of its parent, at the call if that is known */
	uint64_t *limits;    /* by image: past its highest address, or 0 if unused */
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

static uint64_t add_function(struct encoder *encoder, const struct frame *frame,
			     uint32_t start_line)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	struct pprof_function like;
	bool added;

	function.name = like.key.name =
		add_string(encoder, namer_frame(&encoder->view->namer, frame));
	function.system_name = like.key.system_name = add_string(encoder, frame->symbol);
	function.file = like.key.file = add_string(encoder, frame->file);
	function.start_line = like.key.start_line = start_line;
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

typedef VEC(Pprof__Line) line_list;

static void add_line(struct encoder *encoder, line_list *lines, const struct frame *frame,
		     uint32_t start_line)
{
	Pprof__Line line = PPROF__LINE__INIT;

	line.function = add_function(encoder, frame, start_line);
	line.line = frame->line;
	VEC_PUSH(lines, line);
}

/* Go's compiler knows a call by its lines from the start of the function that makes it. */
static void add_lines_of_call(struct encoder *encoder, line_list *lines, const struct frame *caller,
			      uint64_t site)
{
	struct lines_frame sources[LINES_DEPTH_LIMIT];
	size_t depth = lines_frames(caller->image->lines, site, sources, COUNT_OF(sources));

	for (size_t i = 0; i < depth; i++) {
		struct frame frame = *caller;

		frame.inlining = (uint32_t)(depth - 1 - i);
		frame.symbol = frame.inlining ? sources[i].name : caller->symbol;
		frame.file = sources[i].file;
		frame.line = sources[i].line;
		add_line(encoder, lines, &frame, sources[i].decl_line);
	}
}

static void add_lines_of_frames(struct encoder *encoder, line_list *lines, uint32_t index)
{
	for (; index != NO_ID; index = location_at(encoder, index)->key.container) {
		const struct frame *frame =
			&encoder->view->frames[location_at(encoder, index)->key.frame];

		add_line(encoder, lines, frame,
			 frame->flags & FRAME_SAMPLED
				 ? frame->start_line
				 : view_source(frame->image, frame->offset).decl_line);
	}
}

/* Addresses are file offsets in mappings that start at 0, so that pprof can find the code. */
static void emit_location(struct encoder *encoder, uint32_t index)
{
	const struct frame *frame = &encoder->view->frames[location_at(encoder, index)->key.frame];
	uint64_t site = location_at(encoder, index)->key.site;
	Pprof__Location location = PPROF__LOCATION__INIT;
	VEC(Pprof__Line *) pointers = {0};
	line_list lines = {0};

	location.id = index + 1;
	location.address = site != NO_SITE ? site : frame->offset == NO_VADDR ? 0 : frame->offset;
	if (frame->image) {
		uint64_t *limit = &encoder->limits[frame->image->index];

		location.mapping = frame->image->index + 1;
		*limit = max_u64(*limit, location.address + 1);
	}
	if (site != NO_SITE)
		add_lines_of_call(encoder, &lines, frame, site);
	if (!lines.count)
		add_lines_of_frames(encoder, &lines, index);
	VEC_EACH (line, &lines)
		VEC_PUSH(&pointers, line);
	location.lines = pointers.items;
	location.n_lines = pointers.count;
	EMIT(encoder, locations, &location);
	location_at(encoder, index)->written = true;
	VEC_FREE(&pointers);
	VEC_FREE(&lines);
}

static uint32_t find_location(struct encoder *encoder, uint32_t frame, uint32_t container,
			      uint64_t site)
{
	struct pprof_location like = {.key = {frame, container, site}};

	return (uint32_t)table_index(&encoder->locations,
				     table_add(&encoder->locations, &like.key, NULL));
}

/* An inlined frame is one location with its container, and so has the container's caller. */
static void find_locations(struct encoder *encoder, uint32_t node)
{
	const struct view *view = encoder->view;
	struct node_key key = tree_at(&view->tree, node)->key;
	uint32_t container = NO_ID, caller = NO_ID;

	if (key.parent != NO_ID) {
		uint32_t above = tree_at(&view->tree, key.parent)->key.frame;

		if (view->frames[key.frame].inlining == view->frames[above].inlining + 1)
			container = encoder->location_of[key.parent];
		else if (key.flags & NODE_HAS_SITE && view->frames[above].image)
			caller = find_location(encoder, above, NO_ID, key.site);
		else
			caller = encoder->location_of[key.parent];
	}
	encoder->location_of[node] = find_location(encoder, key.frame, container, NO_SITE);
	encoder->caller_of[node] = caller;
}

static uint64_t location_id(struct encoder *encoder, uint32_t index)
{
	if (!location_at(encoder, index)->written)
		emit_location(encoder, index);
	return index + 1;
}

static void emit_samples(struct encoder *encoder, size_t columns)
{
	const struct tree *tree = &encoder->view->tree;
	VEC(uint64_t) stack = {0};

	for (uint32_t leaf = 0; leaf < tree_size(tree); leaf++) {
		int64_t weight = (int64_t)min_u64(tree_at(tree, leaf)->count, INT64_MAX);
		int64_t instructions = (int64_t)min_u64(
			encoder->view->instructions ? encoder->view->instructions[leaf] : 0,
			INT64_MAX);
		Pprof__Sample sample = PPROF__SAMPLE__INIT;

		find_locations(encoder, leaf);
		if (!weight && !instructions)
			continue;
		stack.count = 0;
		VEC_PUSH(&stack, location_id(encoder, encoder->location_of[leaf]));
		for (uint32_t node = leaf; node != NO_ID; node = tree_at(tree, node)->key.parent)
			if (encoder->caller_of[node] != NO_ID)
				VEC_PUSH(&stack, location_id(encoder, encoder->caller_of[node]));
		sample.n_locations = stack.count;
		sample.locations = stack.items;
		sample.n_values = columns;
		sample.values = (int64_t[]){weight, weight, instructions};
		EMIT(encoder, samples, &sample);
	}
	VEC_FREE(&stack);
}

static int64_t emit_column(struct encoder *encoder, const char *measure, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = add_string(encoder, measure);
	type.unit = add_string(encoder, unit);
	EMIT(encoder, sample_types, &type);
	return type.type;
}

/* Go's compiler reads only a column of samples, so trace has its weights under that name too.
 * Returns the number of columns. */
static size_t emit_columns(struct encoder *encoder)
{
	const struct view *view = encoder->view;
	Pprof__Profile choice = PPROF__PROFILE__INIT;

	choice.has_default_sample_type = true;
	choice.default_sample_type = emit_column(encoder, view->measure, view->unit);
	emit(encoder, &choice);
	if (view->job->view->event)
		return 1;
	emit_column(encoder, "samples", "count");
	if (!view->instructions)
		return 2;
	emit_column(encoder, "instructions", "count");
	return 3;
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

static int draw_pprof(struct view *view, struct error *error)
{
	struct encoder encoder = {
		.view = view,
		.locations = TABLE_OF(struct pprof_location),
		.functions = TABLE_OF(struct pprof_function),
		.location_of = must_calloc(tree_size(&view->tree), sizeof *encoder.location_of),
		.caller_of = must_calloc(tree_size(&view->tree), sizeof *encoder.caller_of),
		.limits = must_calloc(view->job->profile->images.count, sizeof *encoder.limits),
	};

	if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		fatal("out of memory");
	add_string(&encoder, ""); /* must be the first */
	emit_samples(&encoder, emit_columns(&encoder));
	emit_mappings(&encoder);
	compress_packed(&encoder, Z_FINISH);
	deflateEnd(&encoder.gzip);
	buffer_free(&encoder.packed);
	names_free(&encoder.strings);
	table_free(&encoder.locations);
	table_free(&encoder.functions);
	free(encoder.location_of);
	free(encoder.caller_of);
	free(encoder.limits);
	(void)error;
	return 0;
}

const struct format pprof_format = {
	.name = "pprof",
	.extension = "pb.gz",
	.summary = "for pprof and the viewers that read its format",
	.keeps = KEEP_STACKS | KEEP_SITES | KEEP_SAMPLES | KEEP_PLACES | KEEP_LINES | KEEP_CODE,
	.needs = {.decode = "--stacks", .resolve = "--lines"},
	.not_text = true,
	.write = view_draw,
	.draw = draw_pprof,
};
