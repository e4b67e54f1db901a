/* The records that several containers write. */
#include "split/input/input.h"

#include "base/number.h"

#include <stdarg.h>
#include <stdio.h>

/* Whole frames and whole groups of base64, and small enough to stay in the cache. */
enum { PIECE_SIZE = 2048 * 48 };

void input_begin(struct input *input, const char *format, const char *arch, int32_t recorder_pid)
{
	input->stream.out = input->out;
	stream_begin(&input->stream);
	write_text(input->out, "source", input->path);
	write_text(input->out, "format", format);
	write_text(input->out, "arch", arch);
	write_text(input->out, "release", input->release);
	if (recorder_pid >= 0)
		write_int(input->out, "recorder_pid", recorder_pid);
	write_flag(input->out, "live", input->live);
	writer_end(input->out);
	if (input->options)
		input->selection = selection_for_stream(input->options, recorder_pid);
	selection_write(input->out, &input->selection);
}

void input_window(struct input *input, uint64_t time)
{
	struct time_window *window = &input->window;

	if (input->has_window)
		time -= (time - window->start_time) % input->every;
	input->has_window = true;
	*window = (struct time_window){time,
				       time ? add_saturating(time, input->every - 1) : UINT64_MAX};
	window_begin(input->out, window);
	writer_end(input->out);
}

void input_describe(struct input *input, const char *label, const char *format, ...)
{
	char text[4096];
	va_list args;

	if (!input->info)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	buffer_printf(&input->description, "%s: ", label);
	buffer_append_printable(&input->description, text);
	buffer_append_text(&input->description, "\n");
}

void input_mmap(struct input *input, const struct mapping *mapping)
{
	struct writer *out = input->out;

	writer_begin(out, "mmap");
	write_nonzero_time(out, "time", mapping->time);
	write_int(out, "pid", mapping->pid);
	if (mapping->tid > 0)
		write_int(out, "tid", mapping->tid);
	write_address(out, "addr", mapping->addr);
	write_number(out, "size", mapping->size);
	write_address(out, "offset", mapping->offset);
	write_text(out, "path", mapping->path);
	write_text(out, "build_id", mapping->build_id);
	write_flag(out, "data", mapping->data);
	write_text(out, "kind", mapping->kind);
	write_text(out, "file", mapping->file);
	write_text(out, "anchor", mapping->anchor);
	if (mapping->anchor)
		write_address(out, "anchor_addr", mapping->anchor_addr);
	writer_end(out);
}

static void write_piece(struct input *input, struct piece *piece, uint64_t total)
{
	struct buffer *bytes = &input->piece;

	piece->more = piece->position + bytes->size < total;
	piece_begin_aux(input->out, piece);
	write_bytes(input->out, "data", bytes->bytes, bytes->size);
	writer_end(input->out);
	progress_add(&input->progress, bytes->size);
	piece->position += bytes->size;
	bytes->size = 0;
}

int input_chunk(struct input *input, const struct piece *piece, const struct file_extent *extents,
		size_t count, struct error *error)
{
	struct buffer *bytes = &input->piece;
	struct piece next = *piece;
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += extents[i].size;
	next.chunk.number = input->chunks;
	next.position = 0;
	input->chunks += total > 0;
	input->trace_bytes += total;
	for (size_t i = 0; i < count && !input->info; i++) {
		for (struct file_extent rest = extents[i]; rest.size;) {
			size_t size = min_u64(rest.size, PIECE_SIZE - bytes->size);

			if (extent_read(&rest, 0, buffer_reserve(bytes, size), size, error))
				return -1;
			bytes->size += size;
			rest.offset += size;
			rest.size -= size;
			if (bytes->size == PIECE_SIZE || next.position + bytes->size == total)
				write_piece(input, &next, total);
		}
	}
	return 0;
}
