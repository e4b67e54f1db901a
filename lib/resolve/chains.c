#include "resolve/chains.h"

#include "arm/a64.h"
#include "base/bytes.h"
#include "base/number.h"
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

/* A frame that has been written, and will be spelled the same whenever it comes again. */
struct known_frame {
	struct known_frame_key {
		struct image *image;
		uint64_t offset;
		uint64_t kernel_address; /* kallsyms names by it */
		uint64_t is_caller;
	} key;
	const char *json;
	size_t length;
};

struct naming {
	const char *symbol;
	bool by_process; /* another process may have another name at the same offset */
	size_t depth;
	struct lines_frame lines[LINES_DEPTH_LIMIT + 1]; /* innermost first */
};

void chains_start(struct chains *chains)
{
	chains->known_frames = TABLE_OF(struct known_frame);
	chains->unwinder = unwinder_new(chains->maps);
}

void chains_free(struct chains *chains)
{
	table_free(&chains->known_frames);
	arena_free(&chains->spellings);
	unwinder_free(&chains->unwinder);
	VEC_FREE(&chains->stack.addresses);
}

void chains_finish(struct chains *chains)
{
	unwinder_report(&chains->unwinder, chains->stream);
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
	naming->by_process = false;
	naming->depth = 0;
	if (image)
		name_from_files(chains, frame, naming);
	if (naming->symbol)
		return;
	if (image)
		symbol = symbol_table_find(
			symbols_by_offset(maps_symbols(chains->maps), image_name(image)->path),
			frame->where.offset);
	if (!symbol && frame->has_address) {
		symbol = symbol_by_address(chains, frame);
		naming->by_process = !frame->where.kernel;
	}
	naming->symbol = symbol ? symbol->name : NULL;
}

static void write_source(struct writer *out, const struct naming *naming)
{
	const struct lines_frame *outer = &naming->lines[naming->depth ? naming->depth - 1 : 0];

	if (naming->depth)
		lines_frame_write(out, NULL, outer->file, outer->line, outer->decl_line);
	if (naming->depth < 2)
		return;
	write_array(out, "inlined");
	for (const struct lines_frame *inner = naming->lines; inner < outer; inner++) {
		write_object(out, NULL);
		lines_frame_write(out, inner->name, inner->file, inner->line, inner->decl_line);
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

static void write_frame_fields(struct chains *chains, const struct chain_frame *frame,
			       const struct naming *naming)
{
	struct writer *out = chains->stream->out;
	const struct map_location *where = &frame->where;

	if (where->image) {
		write_text(out, "path", image_name(where->image)->path);
		write_address(out, "offset", where->offset);
		write_text(out, "build_id", image_name(where->image)->build_id);
		write_vaddr(chains, where);
		if (!naming->symbol || !frame->is_caller)
			code_records_want(chains->code, where->image, image_name(where->image),
					  where->offset, frame->is_caller);
	} else {
		chains->unmapped++;
	}
	write_flag(out, "kernel", where->kernel);
	write_symbol(chains, frame, naming->symbol);
	write_source(out, naming);
}

/* Call it while the frame's object, which began at `start` in the output, is still open. */
static void remember_frame(struct chains *chains, const struct known_frame_key *key, size_t start)
{
	struct writer *out = chains->stream->out;
	struct known_frame *known = table_add(&chains->known_frames, key, NULL);

	if (chains->numbers_frames) {
		write_number(out, "id", table_index(&chains->known_frames, known));
		return;
	}
	known->length = (size_t)(out->at - out->start) - start;
	known->json = memcpy(arena_alloc(&chains->spellings, known->length), out->start + start,
			     known->length);
}

static void write_frame(struct chains *chains, const struct chain_frame *frame)
{
	struct writer *out = chains->stream->out;
	const struct map_location *where = &frame->where;
	const struct known_frame_key key = {where->image, where->offset,
					    where->kernel ? frame->address : 0, frame->is_caller};
	const struct known_frame *known = table_find(&chains->known_frames, &key);
	struct naming naming;
	size_t start;

	if (known && chains->numbers_frames) {
		write_number(out, NULL, table_index(&chains->known_frames, known));
		return;
	}
	write_object(out, NULL);
	start = (size_t)(out->at - out->start);
	if (known) {
		writer_raw(out, known->json, known->length);
	} else {
		name_frame(chains, frame, &naming);
		chains->has_placed |= where->image || naming.symbol;
		write_frame_fields(chains, frame, &naming);
		if (naming.symbol && where->image && !naming.by_process)
			remember_frame(chains, &key, start);
	}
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

/* The kernel announces an exec before it returns from it, so the user frames of a sample in there
 * still belong to the program that called it. */
static uint64_t time_of_user_frames(struct maps *maps, const struct sampled_stack *stack)
{
	struct map_location where;
	uint64_t address, exec;

	if (!stack->kernel_frames || stack->kernel_frames >= stack->addresses.count)
		return stack->time;
	address = stack->addresses.items[stack->kernel_frames];
	if (maps_locate(maps, stack->pid, stack->time, address, &where))
		return stack->time;
	exec = maps_last_exec(maps, stack->pid, stack->time);
	return exec && maps_locate(maps, stack->pid, exec - 1, address, &where) ? exec - 1
										: stack->time;
}

/* True if it now differs from the record's. */
static bool read_stack(struct chains *chains, const struct record *record,
		       struct sampled_thread thread)
{
	struct sampled_stack *stack = &chains->stack;
	struct user_regs regs;
	bool has_regs = user_regs_read(record, &regs);

	stack->addresses.count = 0;
	VALUE_EACH (each, record, "stack")
		VEC_PUSH(&stack->addresses, value_address(record, "stack", &each.item));
	stack->kernel_frames =
		min_u64(field_number_or(record, "kernel_frames", 0), stack->addresses.count);
	if (has_regs && stack->kernel_frames == stack->addresses.count &&
	    user_regs_has(&regs, regs.arch->pc))
		VEC_PUSH(&stack->addresses, regs.values[regs.arch->pc]);
	stack->pid = thread.pid;
	stack->time = thread.time;
	stack->time = time_of_user_frames(chains->maps, stack);
	if (has_regs)
		unwind_sample(&chains->unwinder, record, &regs, stack);
	return has_regs;
}

static void write_stack(struct writer *out, const struct sampled_stack *stack)
{
	write_array(out, "stack");
	VEC_EACH (address, &stack->addresses)
		write_address(out, NULL, *address);
	write_array_end(out);
}

static void write_frames(struct chains *chains, uint64_t time)
{
	const struct sampled_stack *stack = &chains->stack;

	for (size_t depth = 0; depth < stack->addresses.count; depth++) {
		bool in_kernel = depth < stack->kernel_frames;
		/* The first user frame is where the thread was interrupted, and no call. */
		struct chain_frame frame = {.has_address = true,
					    .address = stack->addresses.items[depth],
					    .pid = stack->pid,
					    .is_caller = depth && depth != stack->kernel_frames};

		locate(chains->maps, &frame, in_kernel ? time : stack->time, in_kernel);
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

/* Starts the record anew, without what is consumed or replaced. */
static void begin_sample(struct chains *chains, const struct record *record,
			 struct sampled_thread thread)
{
	static const char *const replaced[] = {"user_stack", "user_regs", "stack", "frames", NULL};
	struct writer *out = chains->stream->out;
	bool has_frames = field_find(record, "frames");
	bool changed = !has_frames && read_stack(chains, record, thread);

	if (has_frames || !(changed || chains->numbers_frames)) {
		writer_amend(out, record, (const char *const[]){"frames", NULL});
		return;
	}
	writer_amend(out, record, replaced);
	if (!chains->numbers_frames)
		write_stack(out, &chains->stack);
}

int chains_resolve(struct chains *chains, const struct record *record, struct error *error)
{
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
	begin_sample(chains, record, thread);
	if (tid != NO_TASK && !field_find(record, "comm"))
		write_text(out, "comm", maps_comm(chains->maps, tid, when));
	write_array(out, "frames");
	if (field_find(record, "frames"))
		complete_frames(chains, record, thread.pid);
	else
		write_frames(chains, thread.time);
	write_array_end(out);
	if (record_check(record, error)) {
		out->at = out->start + written;
		return -1;
	}
	writer_end(out);
	code_records_write(chains->code, out);
	return 0;
}
