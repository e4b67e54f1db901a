#include "record/reader.h"

#include "base/cli.h"
#include "base/interrupt.h"
#include "base/magic.h"
#include "base/number.h"
#include "base/splice.h"
#include "record/line_reader.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEEP_FRAMING                                                                               \
	"If a filter dropped it, keep it with\n"                                                   \
	"  jq -c 'select(.type == \"begin\" or .type == \"end\" or YOUR_TEST)'\n"                  \
	"or accept the stream as it is with --unframed."

enum framing { BETWEEN_STREAMS, IN_STREAM, IN_STREAM_WITHOUT_BEGIN };

struct reader {
	struct line_reader lines;
	struct record_source source;
	field_list fields;
	bool unframed, any_stream, piped;
	enum framing framing;
	uint64_t stream_line;
	struct record held; /* read, but an implied record went first */
	bool holding;
};

#define TYPE(name, type) {name, sizeof(name) - 1, type}
static const struct {
	const char *name;
	size_t length;
	enum record_type type;
} types[] = {
	/* clang-format off */
	TYPE("range", RECORD_RANGE),
	TYPE("branch", RECORD_BRANCH),
	TYPE("stack", RECORD_STACK),
	TYPE("call", RECORD_CALL),
	TYPE("sample", RECORD_SAMPLE),
	TYPE("mmap", RECORD_MMAP),
	TYPE("task", RECORD_TASK),
	TYPE("symbol", RECORD_SYMBOL),
	TYPE("aux", RECORD_AUX),
	TYPE("trace", RECORD_TRACE),
	TYPE("atoms", RECORD_ATOMS),
	TYPE("packet", RECORD_PACKET),
	TYPE("element", RECORD_ELEMENT),
	TYPE("function", RECORD_FUNCTION),
	TYPE("debug", RECORD_DEBUG),
	TYPE("probes", RECORD_PROBES),
	TYPE("blocks", RECORD_BLOCKS),
	TYPE("code", RECORD_CODE),
	TYPE("weight", RECORD_WEIGHT),
	TYPE("image", RECORD_IMAGE),
	TYPE("gap", RECORD_GAP),
	TYPE("inference", RECORD_INFERENCE),
	TYPE("poke", RECORD_POKE),
	TYPE("unit", RECORD_UNIT),
	TYPE("select", RECORD_SELECT),
	TYPE("search", RECORD_SEARCH),
	TYPE("build_id", RECORD_BUILD_ID),
	TYPE("round", RECORD_ROUND),
	TYPE("window", RECORD_WINDOW),
	TYPE("begin", RECORD_BEGIN),
	TYPE("end", RECORD_END),
	/* clang-format on */
};

static bool is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

struct reader *reader_new(int fd, const char *name, bool unframed)
{
	struct reader *reader;

	if (isatty(fd))
		cli_usage_error(
			"standard input is a terminal, but records come from a pipe or a file:\n"
			"  perf-split perf.data | etm-frames | etm-decode | va-resolve | "
			"fdo-aggregate");
	reader = must_calloc(1, sizeof *reader);
	reader->lines.fd = fd;
	reader->source.name = name;
	reader->unframed = unframed;
	/* Only the begin record tells whether a recorder is to be waited for. */
	reader->piped = is_pipe(fd);
	if (reader->piped) {
		interrupt_defer(NULL);
		splice_promise_to_copy(fd);
	}
	return reader;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	buffer_free(&reader->lines.buffer);
	arena_free(&reader->source.scratch);
	VEC_FREE(&reader->source.split);
	VEC_FREE(&reader->fields);
	free(reader);
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

/* Any line may have a byte-order mark, since saved files get concatenated. */
static void trim(struct line *line)
{
	const char *end = line->text + line->length;

	line->text += magic_byte_order_mark(line->text, line->length);
	while (line->text < end && is_space(*line->text))
		line->text++;
	while (line->text < end && is_space(end[-1]))
		end--;
	line->length = (size_t)(end - line->text);
}

static int parse_slowly(struct reader *reader, const struct line *line, const struct record *record,
			struct error *error)
{
	struct error cause;
	const char *advice = "";

	if (json_parse(line->text, line->length, &reader->fields, &reader->source.scratch,
		       &cause) == 0)
		return 0;
	if (line->length == 1 && line->text[0] == '{' && !line->unfinished)
		advice = "\nEach record must be on one line: give jq the -c option.";
	else if (memchr(line->text, '\r', line->length) && line->text[0] == '{')
		advice = "\nLines must end in LF or CRLF, not CR alone: convert with tr '\\r' "
			 "'\\n'.";
	else if (line->text[0] != '{' && !reader->any_stream)
		advice = "\nThis stage reads records; a recording goes to perf-split first, and "
			 "fdo-aggregate comes last.";
	else if (line->unfinished)
		advice = "\nThe input stops in this line: it was cut short, or an earlier stage "
			 "failed.";
	return record_fail(record, error, "%s%s", cause.message, advice);
}

static int classify(struct record *record, struct error *error)
{
	const struct value *value = field_find(record, "type");
	struct value name;

	if (LIKELY(value && value->kind == VALUE_PLAIN)) {
		name = *value;
	} else {
		name.text = field_text(record, "type");
		name.length = (uint32_t)strlen(name.text);
		if (record_check(record, error))
			return -1;
	}
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (types[i].length == name.length && types[i].name[0] == name.text[0] &&
		    memcmp(types[i].name, name.text, name.length) == 0) {
			record->type = types[i].type;
			break;
		}
	}
	return 0;
}

static int read_record(struct reader *reader, struct record *record, struct error *error)
{
	const char *text, *scanned;
	struct line line;

	*record = (struct record){.source = &reader->source};
	if (reader->source.scratch.used)
		arena_reset(&reader->source.scratch);
	reader->source.failed = false;
	do {
		int status = line_reader_fill(&reader->lines, error);

		if (status == 0)
			return 0;
		reader->source.line++;
		if (status < 0)
			return error_prefix(error, "%s: line %" PRIu64, reader->source.name,
					    reader->source.line);
		/* The scan mostly finds the line's end too, which saves a pass over a long one. */
		text = (const char *)reader->lines.buffer.bytes + reader->lines.next;
		scanned = json_scan(text, &reader->fields);
		line = line_reader_take(&reader->lines, scanned ? scanned : text);
		trim(&line);
	} while (!line.length);
	if (line.text != text)
		scanned = json_scan(line.text, &reader->fields);
	if (scanned != line.text + line.length && parse_slowly(reader, &line, record, error))
		return -1;
	record->text = line.text;
	record->length = line.length;
	record->fields = reader->fields.items;
	record->field_count = reader->fields.count;
	return classify(record, error) ? -1 : 1;
}

static int check_version(const struct record *begin, struct error *error)
{
	uint64_t version = field_number(begin, "version");

	if (version == 0)
		record_reject(begin, "version", "1 or more");
	if (record_check(begin, error))
		return -1;
	if (version > RECORD_VERSION)
		return record_fail(begin, error,
				   "the stream is of version %" PRIu64
				   ", and this release reads up "
				   "to version %d: use a newer etm-tools",
				   version, RECORD_VERSION);
	return 0;
}

/* Gives an implied record now, and keeps the one that was read, if any, for the next call. */
static int imply(struct reader *reader, struct record *record, enum record_type type, bool hold)
{
	reader->held = *record;
	reader->holding = hold;
	*record = (struct record){.type = type, .implied = true, .source = &reader->source};
	return 1;
}

static int open_stream(struct reader *reader, struct record *record, struct error *error)
{
	reader->any_stream = true;
	reader->stream_line = reader->source.line;
	if (reader->piped && record->type == RECORD_BEGIN && field_flag(record, "live"))
		interrupt_defer(NULL);
	else
		interrupt_allow();
	if (record->type != RECORD_BEGIN) {
		reader->framing = IN_STREAM_WITHOUT_BEGIN;
		return imply(reader, record, RECORD_BEGIN, true);
	}
	reader->framing = IN_STREAM;
	return check_version(record, error) ? -1 : 1;
}

/* At an end, a begin, or (without a record) the end of the input. */
static int close_stream(struct reader *reader, struct record *record, bool has_record,
			struct error *error)
{
	bool has_end = has_record && record->type == RECORD_END;

	if (!reader->unframed && reader->framing == IN_STREAM_WITHOUT_BEGIN)
		return error_set(error,
				 "%s: line %" PRIu64
				 ": no begin record comes before this one. " KEEP_FRAMING,
				 reader->source.name, reader->stream_line);
	if (!reader->unframed && !has_end)
		return record_fail(record, error,
				   "the stream has no end record: it was cut short, or an earlier "
				   "stage failed. " KEEP_FRAMING);
	reader->framing = BETWEEN_STREAMS;
	return has_end ? 1 : imply(reader, record, RECORD_END, has_record);
}

int reader_next(struct reader *reader, struct record *record, struct error *error)
{
	int status = 1;

	if (UNLIKELY(reader->holding))
		*record = reader->held;
	else
		status = read_record(reader, record, error);
	reader->holding = false;
	if (status < 0)
		return -1;
	if (reader->framing != BETWEEN_STREAMS) {
		if (LIKELY(status && record->type != RECORD_BEGIN && record->type != RECORD_END))
			return 1;
		return close_stream(reader, record, status, error);
	}
	if (status)
		return open_stream(reader, record, error);
	if (!reader->any_stream)
		interrupt_allow();
	if (!reader->any_stream && !reader->unframed)
		return error_set(error,
				 "%s: no records, not even begin and end: an earlier stage "
				 "failed, or a filter dropped them all",
				 reader->source.name);
	return 0;
}

const char *reader_waiting(const struct reader *reader, const char **end)
{
	const struct line_reader *lines = &reader->lines;
	const char *start = (const char *)lines->buffer.bytes + lines->next;
	const bool has_lines = reader->framing != BETWEEN_STREAMS && !reader->holding &&
			       lines->next < lines->whole;

	*end = has_lines ? (const char *)lines->buffer.bytes + lines->whole : start;
	return start;
}

void reader_skip(struct reader *reader, const char *next, uint64_t lines)
{
	reader->lines.next = (size_t)(next - (const char *)reader->lines.buffer.bytes);
	reader->source.line += lines;
}
