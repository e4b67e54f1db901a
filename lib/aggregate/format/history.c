/* The last things that each thread did, and the stack where its trace ends. A thread keeps --last
 * rows. Ranges that follow one another on a line share a row, and so do the passes of a loop. */
#include "aggregate/format/formats.h"
#include "aggregate/format/text_table.h"
#include "aggregate/format/tracks.h"
#include "aggregate/format/view.h"
#include "base/number.h"

#include <inttypes.h>

enum { LOOP_ROWS_LIMIT = 8 };

struct history_row {
	struct {
		const struct profile_image *image;
		const char *name;     /* of a function, or of what happened to the thread */
		uint64_t first, last; /* offsets of the first byte and of the last; 0 for no code */
		const char *ending;   /* a call or the like, or NULL */
	} key;
	uint64_t address, passes, insns;
};

struct history_frame {
	const struct profile_image *image;
	const char *name;
	uint64_t depth;
	uint64_t site; /* of its call, in the frame before; NO_VADDR if unknown */
};

struct history_thread {
	struct track track;
	VEC(struct history_row) rows;
	struct history_row open; /* the next range may still join it */
	struct {
		const char *file;
		uint64_t line;
	} open_source;
	VEC(struct history_frame) stack;
	/* The frames from this depth on are no longer seen. They stay, in case the trace ends. */
	uint64_t unseen_depth;
	bool has_unseen;
	uint64_t time;
};

struct history {
	struct tracks tracks;
	bool has_calls;
};

static bool repeats(const struct history_row *rows, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (memcmp(&rows[i].key, &rows[length + i].key, sizeof rows->key) != 0)
			return false;
	return true;
}

static void fold_loop(struct history_thread *thread)
{
	for (size_t length = 1; length <= LOOP_ROWS_LIMIT && 2 * length <= thread->rows.count;
	     length++) {
		struct history_row *rows = thread->rows.items + thread->rows.count - 2 * length;

		if (!repeats(rows, length))
			continue;
		for (size_t i = 0; i < length; i++) {
			rows[i].passes += rows[length + i].passes;
			rows[i].insns = add_saturating(rows[i].insns, rows[length + i].insns);
		}
		thread->rows.count -= length;
		return;
	}
}

static void close_row(const struct history *history, struct history_thread *thread)
{
	uint64_t kept = add_saturating(history->tracks.job->view->last, 2 * LOOP_ROWS_LIMIT);

	if (!thread->open.passes)
		return;
	if (thread->rows.count / 2 >= kept) {
		memmove(thread->rows.items, thread->rows.items + thread->rows.count - kept,
			kept * sizeof *thread->rows.items);
		thread->rows.count = kept;
	}
	VEC_PUSH(&thread->rows, thread->open);
	fold_loop(thread);
	thread->open.passes = 0;
}

static const char *ending_of(const struct record *record)
{
	static const char *const shown[] = {"call", "indirect_call", "indirect_jump", "return",
					    "exception_return"};
	int kind = text_index(field_text_or(record, "branch", ""), shown, COUNT_OF(shown));

	return kind >= 0 && strcmp(field_text_or(record, "ending", ""), "taken") == 0 ? shown[kind]
										      : NULL;
}

/* Without symbols, a range goes by the name of the frame that it runs in. */
static const char *function_of(struct history *history, const struct history_thread *thread,
			       const struct streamed *range)
{
	const struct history_frame *top =
		thread->stack.count ? &thread->stack.items[thread->stack.count - 1] : NULL;

	if (top && !thread->has_unseen && top->image == range->image &&
	    !field_find(range->record, "symbol"))
		return top->name;
	return tracks_function(&history->tracks, range);
}

static void add_range(struct history *history, struct history_thread *thread,
		      const struct streamed *range)
{
	const struct record *record = range->record;
	const char *name = function_of(history, thread, range);
	const char *file =
		names_share(&history->tracks.namer.names, field_text_or(record, "file", NULL));
	uint64_t line = field_number_or(record, "line", 0);
	uint64_t offset = field_address_or(record, "offset", 0);
	struct history_row *row = &thread->open;

	if (row->key.name != name || row->key.ending || thread->open_source.file != file ||
	    thread->open_source.line != line)
		close_row(history, thread);
	if (!row->passes)
		*row = (struct history_row){
			.key = {.image = range->image, .name = name, .first = offset},
			.address = field_address_or(record, "vaddr", field_address(record, "addr")),
			.passes = 1};
	row->key.last = offset + max_u64(field_number(record, "size"), 1) - 1;
	row->key.ending = ending_of(record);
	row->insns = add_saturating(row->insns, field_number(record, "insns"));
	thread->open_source.file = file;
	thread->open_source.line = line;
}

/* By the numbers of the Exception packet for A-profile cores. */
static const char *exception_name(uint64_t type)
{
	static const char *const names[] = {"reset",
					    "debug halt",
					    "system call",
					    "trap",
					    "system error",
					    [6] = "breakpoint",
					    "watchpoint",
					    [10] = "alignment fault",
					    "instruction fault",
					    "data fault",
					    [14] = "interrupt",
					    "fast interrupt"};

	return type < COUNT_OF(names) && names[type] ? names[type] : "exception";
}

static void add_event(struct history *history, struct history_thread *thread, const char *what,
		      const char *detail)
{
	char *text = must_asprintf("[%s%s]", what, detail);

	close_row(history, thread);
	thread->open = (struct history_row){.key.name = namer_text(&history->tracks.namer, text),
					    .passes = 1};
	free(text);
}

static void add_element(struct history *history, const struct streamed *element)
{
	const struct record *record = element->record;
	const char *kind = field_text(record, "kind");
	struct history_thread *thread = tracks_find(&history->tracks, record);

	thread->time = max_u64(thread->time, field_time_or(record, "time", 0));
	if (strcmp(kind, "range") == 0 && tracks_keep_image(&history->tracks, element->image))
		add_range(history, thread, element);
	else if (strcmp(kind, "exception") == 0)
		add_event(history, thread, exception_name(field_number(record, "exception")), "");
	else if (strcmp(kind, "gap") == 0)
		add_event(history, thread, "trace lost: ", field_text(record, "reason"));
}

static void add_call(struct history *history, const struct streamed *streamed)
{
	const struct record *record = streamed->record;
	struct history_thread *thread = tracks_find(&history->tracks, record);
	struct call_event call = tracks_read_call(&history->tracks, &thread->track, record);
	uint64_t depth;

	history->has_calls = true;
	thread->time = max_u64(thread->time, field_time_or(record, "time", 0));
	if (call.unseen && !call.enters) {
		thread->has_unseen = true;
		thread->unseen_depth = call.depth;
		return;
	}
	depth = thread->has_unseen ? min_u64(thread->unseen_depth, call.depth) : call.depth;
	thread->has_unseen = false;
	while (thread->stack.count && thread->stack.items[thread->stack.count - 1].depth >= depth)
		thread->stack.count--;
	if (call.enters)
		VEC_PUSH(&thread->stack,
			 (struct history_frame){
				 streamed->image, tracks_function(&history->tracks, streamed),
				 call.depth, field_address_or(record, "site", NO_VADDR)});
}

static void add_record(void *state, const struct streamed *streamed)
{
	struct history *history = state;

	if (streamed->record->type == RECORD_ELEMENT)
		add_element(history, streamed);
	else if (streamed->record->type == RECORD_CALL)
		add_call(history, streamed);
	else if (streamed->record->type == RECORD_TASK)
		tracks_find(&history->tracks, streamed->record);
	else if (streamed->record->type == RECORD_END)
		history->tracks.stream++;
}

/* Returns how many frames there are, innermost first. */
static size_t frames_of(const struct profile_image *image, uint64_t offset,
			struct lines_frame frames[LINES_DEPTH_LIMIT])
{
	return image && offset != NO_VADDR
		       ? lines_frames(image->lines, offset, frames, LINES_DEPTH_LIMIT)
		       : 0;
}

static void append_place(struct buffer *text, const struct profile_image *image,
			 const struct lines_frame *source)
{
	if (source && source->file && source->line)
		buffer_printf(text, "%s:%" PRIu32, source->file, source->line);
	else if (image)
		buffer_append_text(text, text_base_name(image->path));
}

/* The lines of the function itself: "a.c:10-12", or "a.c:12,10" where the code goes back. */
static void append_span(struct buffer *text, const struct history_row *row)
{
	struct lines_frame first = view_source(row->key.image, row->key.first);
	struct lines_frame last = view_source(row->key.image, row->key.last);

	append_place(text, row->key.image, &first);
	if (first.file && first.line && last.file == first.file && last.line &&
	    last.line != first.line)
		buffer_printf(text, "%c%" PRIu32, last.line > first.line ? '-' : ',', last.line);
}

static void add_row(struct text_table *table, const struct history_row *row)
{
	struct buffer place = {0};

	/* A precision of 0 prints nothing for an event, which has neither. */
	text_table_cell(table, "%#.0" PRIx64, row->address);
	text_table_cell(table, "%" PRIu64, row->passes);
	text_table_cell(table, "%.0" PRIu64, row->insns);
	text_table_cell(table, "%s", row->key.ending ? row->key.ending : "");
	append_span(&place, row);
	text_table_name(table, row->key.name, place.size ? buffer_text(&place) : NULL);
	buffer_free(&place);
}

static void print_rows(struct history *history, const struct history_thread *thread)
{
	static const char *const headings[] = {"address", "times", "instructions", "ends in"};
	struct text_table table = text_table_new(history->tracks.job, &history->tracks.namer);
	size_t count = thread->rows.count;

	for (size_t i = 0; i < COUNT_OF(headings); i++)
		text_table_cell(&table, "%s", headings[i]);
	text_table_name(&table, "function", NULL);
	for (size_t i = count - min_u64(count, history->tracks.job->view->last); i < count; i++)
		add_row(&table, &thread->rows.items[i]);
	text_table_print(&table, 0);
}

static void add_frame(struct text_table *table, const struct history_frame *frame, uint64_t offset)
{
	struct lines_frame sources[LINES_DEPTH_LIMIT];
	size_t depth = frames_of(frame->image, offset, sources);

	for (size_t i = 0; i < max_u64(depth, 1); i++) {
		bool inlined = i + 1 < depth && sources[i].name;
		struct buffer place = {0};

		append_place(&place, frame->image, depth ? &sources[i] : NULL);
		buffer_append_text(&place, inlined ? ", inlined" : "");
		text_table_cell(table, "%zu", table->rows.count - 1);
		text_table_name(table,
				inlined ? namer_symbol(table->namer, sources[i].name) : frame->name,
				place.size ? buffer_text(&place) : NULL);
		buffer_free(&place);
	}
}

static uint64_t last_offset(const struct history_thread *thread, const struct history_frame *frame)
{
	for (size_t i = thread->rows.count; i--;)
		if (thread->rows.items[i].key.last)
			return thread->rows.items[i].key.name == frame->name
				       ? thread->rows.items[i].key.last
				       : NO_VADDR;
	return NO_VADDR;
}

static void print_stack(struct history *history, const struct history_thread *thread)
{
	struct text_table table = text_table_new(history->tracks.job, &history->tracks.namer);
	const struct history_frame *frames = thread->stack.items;
	uint64_t offset = last_offset(thread, &frames[thread->stack.count - 1]);

	putc('\n', history->tracks.job->file);
	text_table_cell(&table, "frame");
	text_table_name(&table, "stack where the trace ends", NULL);
	for (size_t i = thread->stack.count; i--;) {
		add_frame(&table, &frames[i], offset);
		offset = frames[i].site;
		if (frames[i].depth > (i ? frames[i - 1].depth + 1 : 0)) {
			add_frame(&table, &(struct history_frame){.name = UNKNOWN_NAME}, NO_VADDR);
			offset = NO_VADDR;
		}
	}
	text_table_print(&table, 0);
}

static void print_thread(struct history *history, const struct history_thread *thread)
{
	const struct track *track = &thread->track;
	FILE *file = history->tracks.job->file;

	if (track->key.tid)
		fprintf(file, "thread %" PRId32 " of process %" PRId32, track->key.tid, track->pid);
	else
		fprintf(file, "unit %" PRId32 ", in no known thread", track->key.lane);
	if (track->name)
		fprintf(file, " (%s)", track->name);
	if (thread->time)
		fprintf(file, ", until %s%" PRIu64, track->interpolated ? "about " : "",
			thread->time);
	fputs("\n\n", file);
	print_rows(history, thread);
	if (thread->stack.count)
		print_stack(history, thread);
}

/* The thread that ran last stays on the screen. */
DEFINE_ORDER(earliest_end_first, struct history_thread, track.key.stream, time, track.index)

static int finish_history(void *state, bool *empty, struct error *error)
{
	struct history *history = state;

	(void)error;
	*empty = true;
	table_sort(&history->tracks.table, earliest_end_first);
	TABLE_EACH (struct history_thread, thread, &history->tracks.table) {
		close_row(history, thread);
		if (!thread->rows.count)
			continue;
		fputs(*empty ? "" : "\n", history->tracks.job->file);
		print_thread(history, thread);
		*empty = false;
	}
	if (!*empty && !history->has_calls)
		remark("for stacks, and for the order of a thread that moved between CPUs, give "
		       "etm-decode --emit history");
	return 0;
}

static void *open_history(const struct format_job *job)
{
	return must_memdup(&(struct history){tracks_new(job, sizeof(struct history_thread)), false},
			   sizeof(struct history));
}

static void close_history(void *state)
{
	struct history *history = state;

	TABLE_EACH (struct history_thread, thread, &history->tracks.table) {
		VEC_FREE(&thread->rows);
		VEC_FREE(&thread->stack);
	}
	tracks_free(&history->tracks);
	free(history);
}

const struct format history_format = {
	.name = "history",
	.summary = "the last things that each thread did, and its stack at the end",
	.keeps = KEEP_LISTINGS | KEEP_CALLS | KEEP_LINES,
	.needs = {.decode = "--emit history", .resolve = "--lines"},
	.streamer = &(const struct format_streamer){open_history, add_record, finish_history,
						    close_history},
};
