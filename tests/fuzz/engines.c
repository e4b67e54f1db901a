/* Any bytes as a unit, its code and its trace, through all of etm-decode. No mode may crash or
 * hang. Where both parsers see the same packets, the engines must write the same bytes. */
#include "base/bytes.h"
#include "base/number.h"
#include "base/table.h"
#include "decode/stage.h"
#include "record/unit.h"
#include "support/container.h"

#include <endian.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* An input is two bytes of settings, the length of the code in words, the code, and the trace. */
enum { HEADER_SIZE = 3, CODE_ADDRESS = 0x400000, FUNCTION_SIZE = 32 };
enum {
	PROTOCOL_BITS = 3,
	RETURN_STACK = 1 << 2,
	WAITS_HAVE_ATOMS = 1 << 3,
	COMMITS_IN_CYCLE_COUNTS = 1 << 4,
	M_PROFILE = 1 << 5,
	SMALL_PIECES = 1 << 6,
	CYCLE_ACCURATE = 1 << 7,
};

/* Around BR and RET lie encodings that cannot run, which the engines need not agree on. */
static uint32_t allocated(uint32_t opcode)
{
	static const uint32_t branches[] = {
		0xd61f0200, 0xd63f0200, 0xd65f03c0, 0xd69f03e0, 0xd71f0a11, 0xd61f0e1f, 0xd73f0e11,
		0xd63f0a1f, 0xd65f0bff, 0xd65f0fff, 0xd69f0bff, 0xd65f0be1, 0xd6ff03e0,
	};

	if (opcode >> 25 != branches[0] >> 25)
		return opcode;
	for (size_t i = 0; i < COUNT_OF(branches); i++)
		if (opcode == branches[i])
			return opcode;
	return branches[opcode % COUNT_OF(branches)];
}

static int code_file(const uint8_t *code, size_t size)
{
	uint32_t words[UINT8_MAX + 1];

	for (size_t i = 0; i < size / 4; i++)
		words[i] = htole32(allocated(load_u32(code + 4 * i)));
	return file_holding(words, size);
}

static struct unit unit_for(unsigned settings, unsigned depth)
{
	struct unit unit = unit_default(0, settings & PROTOCOL_BITS);
	bool ete = unit.protocol == PROTOCOL_ETE;

	unit.pid = 7;
	unit.profile = settings & M_PROFILE && !ete ? 'M' : 'A';
	unit.configr = settings & RETURN_STACK ? 0x1840 : 0x840;
	unit.idr0 = settings & COMMITS_IN_CYCLE_COUNTS ? 0x08018ea1 : 0x28018ea1;
	unit.idr1 = ete ? 0x4100fff0 : 0x4100f462;
	unit.idr2 = settings & WAITS_HAVE_ATOMS ? 0x80001088 : 0x1088;
	unit.idr8 = depth;
	unit.devarch = ete ? 0x47735a13 : 0;
	unit.etmidr = unit.protocol == PROTOCOL_PTM ? 0x411cf312 : 0x410cf250;
	unit.etmcr = 0xc000 | (settings & CYCLE_ACCURATE ? 1 << 12 : 0) |
		     (settings & RETURN_STACK ? 1 << 29 : 0);
	unit.etmccer = settings & RETURN_STACK ? 1 << 23 : 0;
	return unit;
}

static void write_code(struct writer *out, int fd, size_t size)
{
	char path[32];

	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	writer_begin(out, "mmap");
	write_number(out, "pid", 7);
	write_address(out, "addr", CODE_ADDRESS);
	write_number(out, "size", size);
	write_address(out, "offset", 0);
	write_text(out, "path", "code");
	write_text(out, "kind", "memory");
	write_text(out, "file", path);
	writer_end(out);
	for (size_t offset = 0; offset < size; offset += FUNCTION_SIZE) {
		writer_begin(out, "symbol");
		write_text(out, "path", "code");
		write_text(out, "name", "f");
		write_address(out, "offset", offset);
		write_number(out, "size", FUNCTION_SIZE);
		writer_end(out);
	}
}

static void write_trace(struct writer *out, struct cursor trace, size_t piece_size)
{
	while (trace.left) {
		size_t size = min_u64(trace.left, piece_size);

		writer_begin(out, "trace");
		write_number(out, "chunk", 0);
		write_number(out, "unit", 0);
		write_flag(out, "more", size < trace.left);
		write_bytes(out, "data", cursor_take(&trace, size), size);
		writer_end(out);
	}
}

static int stream_for(const uint8_t *header, int code, size_t code_size, struct cursor trace)
{
	struct unit unit = unit_for(header[0], header[1]);
	struct writer *out = writer_new(-1);
	int fd;

	writer_begin(out, "begin");
	write_number(out, "version", RECORD_VERSION);
	writer_end(out);
	unit_write(out, &unit);
	write_code(out, code, code_size);
	write_trace(out, trace, header[0] & SMALL_PIECES ? 7 : 1 << 16);
	writer_begin(out, "end");
	writer_end(out);
	fd = file_holding(out->start, (size_t)(out->at - out->start));
	writer_free(out);
	return fd;
}

struct outcome {
	uint64_t hash; /* of what etm-decode wrote */
	bool has_bad_packet;
};

static struct outcome decode(int stream, struct decode_options options, enum engine_choice engine)
{
	static const char bad[] = "\"kind\":\"bad\"";
	int out = file_holding("", 0);
	struct error error;
	struct outcome outcome;
	size_t size;
	void *text;

	options.engine = engine;
	options.threads = 1;
	if (lseek(stream, 0, SEEK_SET) ||
	    stream_filter(&decode_stage, &options, (struct stream_options){0}, stream, out, &error))
		abort();
	size = (size_t)lseek(out, 0, SEEK_END);
	text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, out, 0);
	outcome = (struct outcome){hash_bytes(text, size), memmem(text, size, bad, strlen(bad))};
	munmap(text, size);
	close(out);
	return outcome;
}

/* The parsers may differ only in what they take for bad: OpenCSD reads counts of any length. */
static bool parsers_agree(int stream)
{
	struct decode_options options = {.emit = EMIT_PACKETS};
	struct outcome ours = decode(stream, options, ENGINE_AUTO);
	struct outcome theirs = decode(stream, options, ENGINE_OPENCSD);

	if (ours.hash != theirs.hash && !ours.has_bad_packet && !theirs.has_bad_packet)
		abort();
	return ours.hash == theirs.hash;
}

/* One mode for each input, since starting a decoder costs more than running it. */
static void check_engines(int stream, unsigned mode)
{
	static const struct decode_options modes[] = {
		{.emit = EMIT_ELEMENTS}, {.emit = EMIT_COUNTS}, {.compat = COMPAT_SIMPLEPERF},
		{.emit = EMIT_CALLS},	 {.stacks = true},
	};
	struct decode_options options = modes[mode % COUNT_OF(modes)];
	bool comparable = parsers_agree(stream);

	if (decode(stream, options, ENGINE_AUTO).hash !=
		    decode(stream, options, ENGINE_OPENCSD).hash &&
	    comparable)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct cursor in = {bytes, size, false};
	const uint8_t *header = cursor_take(&in, HEADER_SIZE);
	size_t code_size = header ? 4 * (header[2] + (size_t)1) : 0;
	const uint8_t *code = cursor_take(&in, code_size);

	if (!header || !code)
		return 0;
	remark_set_quiet(true);
	int file = code_file(code, code_size);
	int stream = stream_for(header, file, code_size, in);

	check_engines(stream, (unsigned)size);
	close(stream);
	close(file);
	return 0;
}
