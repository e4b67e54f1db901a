#include "resolve/chains.h"

#include "arm/a64.h"
#include "base/bytes.h"
#include "image/binary.h"

struct sampled_thread {
	int32_t pid;
	uint64_t time;
};

/* One address of a stack, as far as it is known. */
struct chain_frame {
	struct map_location where; /* no image if it is unmapped */
	bool has_address;
	uint64_t address;
	int32_t pid;
	bool is_caller;
};

struct naming {
	const char *symbol;
	size_t depth;
	struct lines_frame lines[LINES_DEPTH_LIMIT + 1]; /* innermost first */
};

void chains_finish(struct chains *chains)
{
	if (chains->unmapped && !chains->has_placed)
		remark("no sampled address lies in a map: the mmap and task records of the "
		       "samples' processes must come before them");
	if (chains->unmapped)
		stream_total(chains->stream, "unmapped_frames", chains->unmapped);
	if (chains->nameless)
		stream_total(chains->stream, "nameless_frames", chains->nameless);
}

/* A return address may be on the next line, or past the end of a function that never returns, so
 * the call before it is looked up. Some unwinders have stepped back already. */
static bool follows_call(const struct binary *binary, const struct symbol_table *symbols,
			 uint64_t offset)
{
	const struct symbol *symbol;

	if (!binary || offset < sizeof(uint32_t) || offset > binary->size)
		return false;
	if (binary->machine == EM_AARCH64)
		return offset % sizeof(uint32_t) == 0 &&
		       a64_is_call(load_u32(binary->bytes + offset - sizeof(uint32_t)));
	symbol = symbol_table_find(symbols, offset);
	return !symbol || symbol->start != offset;
}

static void name_from_files(struct chains *chains, const struct chain_frame *frame,
			    struct naming *naming)
{
	struct image *image = frame->where.image;
	const struct symbol_table *symbols = symbol_cache_symbols(chains->cache, image);
	uint64_t offset = frame->where.offset;
	const struct symbol *symbol;

	if (frame->is_caller && !chains->from_perfetto &&
	    follows_call(image_binary(image), symbols, offset))
		offset--;
	symbol = symbol_table_find(symbols, offset);
	naming->depth = debug_info_frames(symbol_cache_dwarf(chains->cache, image), offset,
					  naming->lines, COUNT_OF(naming->lines));
	if (symbol)
		naming->symbol = symbol->name;
	else if (naming->depth)
		naming->symbol = naming->lines[naming->depth - 1].name;
}

static const struct symbol *symbol_by_address(struct chains *chains,
					      const struct chain_frame *frame)
{
	struct symbols *symbols = maps_symbols(chains->maps);
	struct image *image = frame->where.image;
	const struct symbol *symbol = NULL;

	if (frame->where.kernel)
		return maps_kernel_symbol(chains->maps, image, frame->address,
					  frame->where.map_start);
	if (image)
		symbol = symbol_table_find(symbols_by_address(symbols, image_name(image)->path),
					   frame->address);
	if (!symbol && frame->pid != NO_TASK && (!image || image_is_anonymous(image)))
		symbol = symbol_table_find(symbols_of_jit(symbols, frame->pid), frame->address);
	return symbol;
}

static void name_frame(struct chains *chains, const struct chain_frame *frame,
		       struct naming *naming)
{
	struct image *image = frame->where.image;
	const struct symbol *symbol = NULL;

	naming->symbol = NULL;
	naming->depth = 0;
	if (image)
		name_from_files(chains, frame, naming);
	if (naming->symbol)
		return;
	if (image)
		symbol = symbol_table_find(
			symbols_by_offset(maps_symbols(chains->maps), image_name(image)->path),
			frame->where.offset);
	if (!symbol && frame->has_address)
		symbol = symbol_by_address(chains, frame);
	naming->symbol = symbol ? symbol->name : NULL;
}

static void write_line(struct writer *out, const struct lines_frame *line)
{
	write_text(out, "file", line->file);
	if (line->line)
		write_number(out, "line", line->line);
}

static void write_source(struct writer *out, const struct naming *naming)
{
	if (naming->depth)
		write_line(out, &naming->lines[naming->depth - 1]);
	if (naming->depth < 2)
		return;
	write_array(out, "inlined");
	for (size_t i = 0; i + 1 < naming->depth; i++) {
		write_object(out, NULL);
		write_text(out, "symbol", naming->lines[i].name);
		write_line(out, &naming->lines[i]);
		write_object_end(out);
	}
	write_array_end(out);
}

static void write_symbol(struct chains *chains, const struct chain_frame *frame, const char *symbol)
{
	write_text(chains->stream->out, "symbol", symbol);
	if (symbol)
		return;
	chains->nameless++;
	if (frame->where.image && !image_is_anonymous(frame->where.image))
		symbol_cache_note_nameless(chains->cache, frame->where.image);
}

static void write_vaddr(struct chains *chains, const struct map_location *where)
{
	uint64_t vaddr;

	if (image_vaddr(where->image, where->offset, &vaddr) ||
	    symbols_recorded_vaddr(maps_symbols(chains->maps), image_name(where->image)->path,
				   where->offset, &vaddr))
		write_address(chains->stream->out, "vaddr", vaddr);
}

static void write_frame(struct chains *chains, const struct chain_frame *frame)
{
	struct writer *out = chains->stream->out;
	const struct map_location *where = &frame->where;
	struct naming naming;

	name_frame(chains, frame, &naming);
	chains->has_placed |= where->image || naming.symbol;
	write_object(out, NULL);
	if (where->image) {
		write_text(out, "path", image_name(where->image)->path);
		write_address(out, "offset", where->offset);
		write_text(out, "build_id", image_name(where->image)->build_id);
		write_vaddr(chains, where);
	} else {
		chains->unmapped++;
	}
	write_flag(out, "kernel", where->kernel);
	write_symbol(chains, frame, naming.symbol);
	write_source(out, &naming);
	write_object_end(out);
}

static void locate(struct maps *maps, struct chain_frame *frame, uint64_t time, bool in_kernel)
{
	if (!in_kernel && frame->pid != NO_TASK &&
	    maps_locate(maps, frame->pid, time, frame->address, &frame->where))
		return;
	if (!maps_locate(maps, NO_TASK, time, frame->address, &frame->where))
		frame->where.kernel = in_kernel;
}

static void write_frames(struct chains *chains, const struct record *record,
			 struct sampled_thread thread)
{
	const uint64_t kernel_frames = field_number_or(record, "kernel_frames", 0);
	uint64_t depth = 0;

	VALUE_EACH (each, record, "stack") {
		/* The first user frame is where the thread was interrupted, and no call. */
		struct chain_frame frame = {.has_address = true,
					    .address = value_address(record, "stack", &each.item),
					    .pid = thread.pid,
					    .is_caller = depth && depth != kernel_frames};

		locate(chains->maps, &frame, thread.time, depth++ < kernel_frames);
		write_frame(chains, &frame);
	}
}

/* The image of a frame that came with the sample, and its offset there. */
static void read_frame(struct chains *chains, const struct record *object,
		       struct chain_frame *frame)
{
	struct images *images = symbol_cache_images(chains->cache);
	struct map_location *where = &frame->where;
	struct image_name name = {.path = field_text_or(object, "path", NULL),
				  .build_id = field_build_id(object, "build_id")};
	const bool has_vaddr = field_find(object, "vaddr");

	where->kernel = field_flag(object, "kernel");
	/* A kernel frame that has no link-time address has no offset in an ELF file either. */
	if (!name.path || !field_find(object, "offset") || (where->kernel && !has_vaddr))
		return;
	if (where->kernel)
		name.kind = strcmp(name.path, KERNEL_PATH) == 0 ? IMAGE_KERNEL : IMAGE_MODULE;
	where->offset = field_address(object, "offset");
	where->image = images_get(images, images_dso_name_mapped(images, &name, &where->offset, 0));
	/* Perfetto knows link-time addresses, and only estimates offsets from them. */
	if (has_vaddr)
		image_offset(where->image, field_address(object, "vaddr"), &where->offset);
}

static void complete_frame(struct chains *chains, const struct record *object,
			   struct chain_frame *frame)
{
	struct writer *out = chains->stream->out;
	const char *own = field_text_or(object, "symbol", NULL);
	const bool has_source = field_find(object, "file") || field_find(object, "line") ||
				field_find(object, "inlined");
	struct naming naming;

	read_frame(chains, object, frame);
	name_frame(chains, frame, &naming);
	write_object(out, NULL);
	write_fields(out, object, own ? NULL : (const char *const[]){"symbol", NULL});
	if (frame->where.image && !field_find(object, "vaddr"))
		write_vaddr(chains, &frame->where);
	if (!own)
		write_symbol(chains, frame, naming.symbol);
	if (!has_source && (!own || (naming.symbol && strcmp(own, naming.symbol) == 0)))
		write_source(out, &naming);
	write_object_end(out);
}

static void complete_frames(struct chains *chains, const struct record *record, int32_t pid)
{
	struct items addresses = value_items(record, "stack", field_find(record, "stack"));
	bool is_leaf = true, was_kernel = false;

	VALUE_EACH (each, record, "frames") {
		const struct record object = value_object(record, "frames", &each.item);
		const bool kernel = field_flag(&object, "kernel");
		struct chain_frame frame = {.pid = pid,
					    .is_caller = !is_leaf && kernel == was_kernel};

		/* A partial profile has no run-time addresses left. */
		frame.has_address = chains->from_perfetto && items_next(&addresses);
		if (frame.has_address)
			frame.address = value_address(record, "stack", &addresses.item);
		complete_frame(chains, &object, &frame);
		is_leaf = false;
		was_kernel = kernel;
	}
}

int chains_resolve(struct chains *chains, const struct record *record, struct error *error)
{
	static const char *const replaced[] = {"frames", NULL};
	struct writer *out = chains->stream->out;
	struct sampled_thread thread = {field_int_or(record, "pid", NO_TASK),
					field_time_or(record, "time", UINT64_MAX)};
	const struct interval when = {thread.time, thread.time};
	const int32_t tid = field_int_or(record, "tid", thread.pid);
	const size_t written = (size_t)(out->at - out->start);

	if (thread.pid == NO_TASK)
		thread.pid = tid == NO_TASK ? maps_sole_pid(chains->maps)
					    : maps_pid(chains->maps, tid, when);
	if (!field_find(record, "frames") && !field_find(record, "stack"))
		record_reject(record, "stack", "an array of addresses");
	writer_amend(out, record, replaced);
	if (tid != NO_TASK && !field_find(record, "comm"))
		write_text(out, "comm", maps_comm(chains->maps, tid, when));
	write_array(out, "frames");
	if (field_find(record, "frames"))
		complete_frames(chains, record, thread.pid);
	else
		write_frames(chains, record, thread);
	write_array_end(out);
	if (record_check(record, error)) {
		out->at = out->start + written;
		return -1;
	}
	writer_end(out);
	return 0;
}
