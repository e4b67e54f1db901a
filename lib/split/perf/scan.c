#include "split/perf/scan.h"

#include "base/file.h"
#include "base/number.h"

#include <inttypes.h>

/* The largest record, in MiB. Only simpleperf's copy of kallsyms comes near a tenth of it. */
enum { RECORD_LIMIT = 128 };
/* Compressed bytes may expand to this many times their size, and all together this many MiB more.
 */
enum { EXPANSION_LIMIT = 1024, EXPANSION_LIMIT_SLACK = 256 };
enum { READ_MIN = 1 << 12, READ_MAX = 1 << 18, TEXT_LIMIT = 1 << 16 };
/* How a step ended, unless it failed: with a record, after the last, in the middle of one, or at
 * something else. */
enum { WHOLE, ENDED, CUT, GARBLED };

struct scan {
	struct perf_run *run;
	perf_visit *visit;
	void *context;
	struct buffer window;
	uint64_t window_at;
	struct decompressor *decompressor;
	struct buffer inflated, pieces, payload;
};

int perf_fail_at(const struct file_extent *place, struct error *error)
{
	return error_prefix(error, "%s: byte %" PRIu64, place->name, place->offset);
}

void perf_expect_compressed(struct decompressor **decompressor, uint64_t size)
{
	if (!*decompressor)
		*decompressor = decompressor_new(MAGIC_ZSTD, (uint64_t)EXPANSION_LIMIT_SLACK << 20);
	decompressor_allow(*decompressor, multiply_saturating(size, EXPANSION_LIMIT));
}

static uint64_t end_of(const struct file_extent *extent)
{
	return extent->offset + extent->size;
}

/* Reads little after a jump over trace, and more and more while records are adjacent. */
static const uint8_t *fetch_file(struct scan *scan, uint64_t at, size_t size, struct error *error)
{
	const struct file_extent *bytes = &scan->run->bytes;
	struct buffer *window = &scan->window;
	uint64_t window_end = scan->window_at + window->size;

	if (at < scan->window_at || at + size > window_end) {
		size_t ahead = at > window_end ? 0 : min_u64(2 * window->size, READ_MAX);
		size_t wanted =
			min_u64(max_u64(size, max_u64(ahead, READ_MIN)), end_of(bytes) - at);

		window->size = 0;
		if (file_read_at(bytes->fd, bytes->name, at, buffer_reserve(window, wanted), wanted,
				 error))
			return NULL;
		scan->window_at = at;
		window->size = wanted;
	}
	return window->bytes + (at - scan->window_at);
}

/* Gives what there is of `size` bytes at `at`. */
static int fetch(struct scan *scan, uint64_t at, size_t size, struct cursor *bytes,
		 struct error *error)
{
	const struct perf_run *run = scan->run;

	if (run->pipe)
		return input_pipe_fetch(run->pipe, at, size, bytes, error);
	*bytes = (struct cursor){.left = min_u64(size, end_of(&run->bytes) - at)};
	return bytes->left && !(bytes->at = fetch_file(scan, at, bytes->left, error)) ? -1 : 0;
}

/* Returns the record's size, or 0 with an error if that cannot be right. */
static size_t read_header(const uint8_t *header, struct perf_record *record, struct error *error)
{
	size_t size = load_u16(header + 6);

	record->type = load_u32(header);
	record->misc = load_u16(header + 4);
	if (record->type > PERF_SIMPLEPERF_TYPES) {
		size |= (size_t)record->misc << 16;
		record->misc = 0;
	}
	if (size < PERF_HEADER_SIZE || !record->type || record->type > UINT16_MAX)
		error_set(error, "damaged: not a record header (type %" PRIu32 ", size %zu)",
			  record->type, size);
	else if (size > (size_t)RECORD_LIMIT << 20)
		error_set(error, "a record is larger than the limit of %d MiB", RECORD_LIMIT);
	else
		return size;
	return 0;
}

static struct cursor body_of(const uint8_t *record, size_t size)
{
	return (struct cursor){.at = record + PERF_HEADER_SIZE, .left = size - PERF_HEADER_SIZE};
}

static int show(struct scan *scan, struct perf_record record, struct error *error)
{
	int result = scan->visit(scan->context, &record, error);
	const char *name = perf_type_name(record.type);

	if (record.body.overrun)
		return error_set(error, "damaged: the %s record is too short for its fields",
				 name ? name : "unknown");
	return result;
}

static int join(struct scan *scan, const struct perf_record *last, struct error *error)
{
	struct perf_record record = {.joined = true, .place = last->place};
	size_t size = scan->pieces.size;

	scan->pieces.size = 0;
	if (size < PERF_HEADER_SIZE)
		return error_set(error, "damaged: SPLIT records that hold no record");
	/* Its own size field may have overflowed. */
	record.type = load_u32(scan->pieces.bytes);
	record.misc = load_u16(scan->pieces.bytes + 4);
	record.body = body_of(scan->pieces.bytes, size);
	return show(scan, record, error);
}

static int deliver(struct scan *scan, const struct perf_record *record, struct error *error)
{
	if (show(scan, *record, error))
		return -1;
	if (record->type == PERF_SPLIT_END)
		return join(scan, record, error);
	if (record->type == PERF_SPLIT)
		buffer_append(&scan->pieces, record->body.at, record->body.left);
	if (scan->pieces.size > (size_t)RECORD_LIMIT << 20)
		return error_set(error, "a record is larger than the limit of %d MiB",
				 RECORD_LIMIT);
	return 0;
}

/* Keeps a last, partial record for the next payload to complete. */
static int deliver_inflated(struct scan *scan, const struct file_extent *place, struct error *error)
{
	struct buffer *bytes = &scan->inflated;
	size_t at = 0;

	while (bytes->size - at >= PERF_HEADER_SIZE) {
		struct perf_record record = {.place = *place};
		size_t size = read_header(bytes->bytes + at, &record, error);

		if (!size)
			return -1;
		if (size > bytes->size - at)
			break;
		if (record.type == PERF_AUXTRACE || record.type == PERF_COMPRESSED ||
		    record.type == PERF_COMPRESSED2)
			return error_set(error, "damaged: a %s record",
					 perf_type_name(record.type));
		record.body = body_of(bytes->bytes + at, size);
		if (deliver(scan, &record, error))
			return -1;
		at += size;
	}
	if (at)
		buffer_drop_front(bytes, at);
	return 0;
}

static int read_compressed(struct scan *scan, const struct perf_record *outer, struct error *error)
{
	struct cursor payload = outer->body;
	int result;

	if (outer->type == PERF_COMPRESSED2) {
		uint64_t size = cursor_u64(&payload);

		if (payload.overrun || size > payload.left)
			return error_set(error, "damaged: a payload longer than its record");
		payload.left = size;
	}
	perf_expect_compressed(&scan->decompressor, payload.left);
	while ((result = decompressor_step(scan->decompressor, &payload, &scan->inflated, error)) >
	       0)
		if (deliver_inflated(scan, &outer->place, error))
			return error_prefix(error, "in compressed data");
	return result ? error_prefix(error, "cannot decompress") : 0;
}

static uint64_t payload_size(const struct perf_record *record)
{
	struct cursor body = record->body;

	if (record->type == PERF_AUXTRACE)
		return cursor_u64(&body);
	/* simpleperf keeps its tracing data inside the record. */
	return record->type == PERF_TRACING_DATA && body.left <= 8 ? cursor_u32(&body) : 0;
}

static int cut_short(struct error *error, const char *what)
{
	error_set(error, "damaged: %s runs past the end of the records", what);
	return CUT;
}

/* Finds what there is of the payload. A pipe's is read now, unless it is only being looked at. */
static int find_payload(struct scan *scan, struct perf_record *record, uint64_t announced,
			struct error *error)
{
	const struct perf_run *run = scan->run;
	const uint64_t at = end_of(&record->place);

	record->payload = (struct file_extent){run->bytes.fd, run->bytes.name, at, announced, NULL};
	if (!run->pipe) {
		record->payload.size = min_u64(announced, end_of(&run->bytes) - at);
	} else if (announced && !run->pipe->keeps) {
		if (input_pipe_take(run->pipe, at,
				    min_u64(announced, (uint64_t)PERF_WAITING_LIMIT << 20),
				    &scan->payload, error))
			return -1;
		record->memory = &scan->payload;
		record->payload = (struct file_extent){-1, run->bytes.name, 0, scan->payload.size,
						       scan->payload.bytes};
	}
	return 0;
}

/* Visits the record at run->end and moves that on. For CUT and GARBLED the error has no place. */
static int step(struct scan *scan, struct error *error)
{
	struct perf_run *run = scan->run;
	struct perf_record record = {.place = run->bytes};
	struct cursor bytes;
	uint64_t announced;
	size_t size;

	if (fetch(scan, run->end, PERF_HEADER_SIZE, &bytes, error))
		return -1;
	if (bytes.left < PERF_HEADER_SIZE)
		return bytes.left ? cut_short(error, "a record header") : ENDED;
	/* A crash can leave zeros where the last blocks were never written. */
	if (!(size = read_header(bytes.at, &record, error)))
		return load_u64(bytes.at) ? GARBLED : CUT;
	if (fetch(scan, run->end, size, &bytes, error))
		return -1;
	if (bytes.left < size)
		return cut_short(error, "a record");
	record.body = body_of(bytes.at, size);
	record.place.offset = run->end;
	record.place.size = size;
	announced = payload_size(&record);
	if (find_payload(scan, &record, announced, error))
		return -1;
	if (announced > record.payload.size && run->layout == PERF_LAYOUT_FILE)
		return cut_short(error, "a record's payload");
	if (deliver(scan, &record, error) ||
	    ((record.type == PERF_COMPRESSED || record.type == PERF_COMPRESSED2) &&
	     read_compressed(scan, &record, error)))
		return perf_fail_at(&record.place, error);
	run->cut = announced > record.payload.size;
	run->end = add_saturating(end_of(&record.place), record.payload.size);
	return WHOLE;
}

static bool is_text(uint8_t byte)
{
	return byte == '\n' || byte == '\r' || byte == '\t' || (byte >= ' ' && byte <= '~');
}

/* `perf record -o - 2>&1` leaves lines of text after the records. */
static bool only_text_is_left(struct scan *scan)
{
	struct error ignored;
	struct cursor rest;

	if (fetch(scan, scan->run->end, TEXT_LIMIT + 1, &rest, &ignored) ||
	    rest.left < PERF_HEADER_SIZE || rest.left > TEXT_LIMIT)
		return false;
	while (rest.left && is_text(rest.at[rest.left - 1]))
		rest.left--;
	return !rest.left;
}

/* Whatever follows the records is lost, and its size is to be told. */
static int measure_pipe(struct perf_run *run, struct error *error)
{
	struct cursor rest;

	while (!run->pipe->ended)
		if (input_pipe_fetch(run->pipe, run->pipe->size, 1, &rest, error))
			return -1;
	run->bytes.size = run->pipe->size - run->bytes.offset;
	return 0;
}

static int finish(struct scan *scan, int result, struct error *error)
{
	struct perf_run *run = scan->run;
	struct file_extent place = {.name = run->bytes.name, .offset = run->end};
	bool incomplete = scan->inflated.size || scan->pieces.size;

	if (result == ENDED && incomplete)
		result = cut_short(error, "a compressed or split record");
	if (result != CUT && result != GARBLED)
		return result < 0 ? -1 : 0;
	if (run->layout == PERF_LAYOUT_FILE)
		return perf_fail_at(&place, error);
	run->text_follows = only_text_is_left(scan);
	/* An unfinished file may go on with features that its header does not yet know of. */
	if (result == GARBLED && run->layout == PERF_LAYOUT_PIPE && !run->text_follows)
		return perf_fail_at(&place, error);
	run->cut = incomplete || !run->text_follows;
	return 0;
}

int perf_scan(struct perf_run *run, perf_visit *visit, void *context, struct error *error)
{
	struct scan scan = {.run = run, .visit = visit, .context = context};
	int result = WHOLE;

	run->end = run->bytes.offset;
	progress_start(run->progress, run->bytes.size);
	while (result == WHOLE) {
		uint64_t start = run->end;

		result = step(&scan, error);
		progress_add(run->progress, run->end - start);
	}
	progress_stop(run->progress);
	result = finish(&scan, result, error);
	if (!result && run->pipe && !run->pipe->keeps)
		result = measure_pipe(run, error);
	buffer_free(&scan.window);
	buffer_free(&scan.payload);
	buffer_free(&scan.inflated);
	buffer_free(&scan.pieces);
	decompressor_free(scan.decompressor);
	return result;
}
