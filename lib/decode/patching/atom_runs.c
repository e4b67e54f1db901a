#include "decode/patching/atom_runs.h"

#include "arm/registers.h"

#include <string.h>

/* Bytes of trace. The follower waits for a run to end, so this bounds what is held back. */
enum { RUN_LIMIT = 64 << 10 };

enum { LONG_ADDRESS_WITH_CONTEXT = 0x85, SHORT_ADDRESS = 0x95, LONG_ADDRESS = 0x9d };

bool run_reader_suits(const struct unit *unit)
{
	return unit_is_etmv4_or_ete(unit) && !unit->idr8 && unit->profile == 'A' &&
	       !parser_for(unit).refusal;
}

static bool has_kernel_address(const uint8_t *bytes, size_t size, uint8_t header)
{
	const uint8_t *end = bytes + size - sizeof(uint64_t);

	for (const uint8_t *at = bytes; (at = memchr(at, header, (size_t)(end - at))); at++)
		if (at[8] == 0xff && at[7] >= 0xf0)
			return true;
	return false;
}

bool trace_may_enter_kernel(const uint8_t *bytes, size_t size)
{
	return size > sizeof(uint64_t) &&
	       (has_kernel_address(bytes, size, LONG_ADDRESS) ||
		has_kernel_address(bytes, size, LONG_ADDRESS_WITH_CONTEXT));
}

struct run_reader run_reader_new(const struct unit *unit, uint64_t position, bool synced)
{
	struct run_reader reader = {.parser = parser_for(unit),
				    .position = position,
				    .host_at_el2 = unit->configr & TRCCONFIGR_VMIDOPT,
				    .ready = synced};

	reader.parser.synced = reader.parser.aarch64 = synced;
	return reader;
}

void run_reader_free(struct run_reader *reader)
{
	buffer_free(&reader->run.atoms);
}

struct reading {
	struct run_reader *reader;
	run_listener *listener;
	void *self;
};

static void end_run(const struct reading *reading, enum run_ending ending, uint64_t end)
{
	struct run_reader *reader = reading->reader;
	struct atom_run *run = &reader->run;

	run->ending = ending;
	run->end = end;
	run->end_position = reader->position;
	if (reader->in_run && (run->atoms.size || ending == RUN_ENDS_IN_EXCEPTION)) {
		reading->listener(reading->self, run);
		run->returns = RETURNS_AS_LEFT;
	}
	if (reader->emptied_stack || ending == RUN_ENDS_UNSEEN)
		run->returns = reader->emptied_stack ? RETURNS_EMPTY : RETURNS_UNKNOWN;
	run->atoms.size = 0;
	reader->in_run = reader->emptied_stack = false;
}

static void take_address(const struct reading *reading, uint64_t address)
{
	struct run_reader *reader = reading->reader;
	const bool cuts = reader->after_exception && !reader->ends_at_target;

	end_run(reading, cuts ? RUN_ENDS_IN_EXCEPTION : RUN_ENDS_AT_ADDRESS, address);
	reader->after_exception = false;
	reader->in_run = address >> 63 && !(address & 3) && reader->ready;
	reader->run.start = address;
	reader->run.first_position = reader->position;
}

static void take_other(const struct reading *reading, const struct packet *packet)
{
	struct run_reader *reader = reading->reader;

	switch (packet->kind) {
	case PACKET_EXCEPTION:
		reader->after_exception = !packet->ends_here;
		reader->ends_at_target = packet->shares_target;
		if (packet->ends_here)
			end_run(reading, RUN_ENDS_UNSEEN, 0);
		break;
	case PACKET_TRACE_INFO:
		reader->ready = reader->emptied_stack = true;
		break;
	case PACKET_TRACE_ON:
		reader->run.pauses = reader->emptied_stack = true;
		end_run(reading, RUN_ENDS_UNSEEN, 0);
		reader->run.pauses = reader->after_exception = false;
		break;
	case PACKET_BAD:
		reader->parser.synced = false;
		/* fall through */
	case PACKET_OVERFLOW:
		reader->ready = false;
		/* fall through */
	case PACKET_SOURCE_ADDRESS:
	case PACKET_Q:
	case PACKET_DISCARD:
	case PACKET_TRANSACTION_FAIL:
		reader->after_exception = false;
		end_run(reading, RUN_ENDS_UNSEEN, 0);
		break;
	default:
		break;
	}
}

/* Most addresses are a short one, which is worth reading without the parser. */
static size_t take_short_address(const struct reading *reading, const uint8_t *bytes)
{
	uint64_t *history = reading->reader->parser.history;
	const bool longer = bytes[1] & 0x80;
	const uint64_t mask = longer ? 0x1ffff : 0x1ff;
	const uint64_t low = (bytes[1] & 0x7fU) << 2 | (uint64_t)bytes[2] << 9;

	history[2] = history[1];
	history[1] = history[0];
	history[0] = (history[0] & ~mask) | (low & mask);
	reading->reader->position += 2 + longer;
	take_address(reading, history[0]);
	return 2 + longer;
}

/* Returns the bytes that it used: none if the packet is not whole yet. */
static size_t take_packet(const struct reading *reading, const uint8_t *bytes, size_t size,
			  bool last)
{
	struct run_reader *reader = reading->reader;
	struct packet packet;
	const size_t used = parser_next(&reader->parser, bytes, size, last, &packet);

	if (!used)
		return 0;
	reader->position += used;
	if (packet.has_context)
		reader->in_guest = reader->host_at_el2 && packet.context.level == 1;
	if (packet.kind == PACKET_ADDRESS)
		take_address(reading, packet.address);
	else
		take_other(reading, &packet);
	return used;
}

static void append_atoms(struct buffer *atoms, const uint8_t *bytes, size_t size)
{
	if (atoms->capacity - atoms->size < size + sizeof(uint64_t))
		buffer_reserve(atoms, size + sizeof(uint64_t));
	memcpy(atoms->bytes + atoms->size, bytes, size);
	atoms->size += size;
	memset(atoms->bytes + atoms->size, 0, sizeof(uint64_t));
}

/* Stops at the limit of a run, so that this is the same place however the bytes were cut. */
static size_t take_atoms(struct run_reader *reader, const uint8_t *bytes, size_t size)
{
	size_t used = 1;

	reader->in_run &= !reader->in_guest;
	if (reader->in_run && size > reader->run.first_position + RUN_LIMIT - reader->position)
		size = reader->run.first_position + RUN_LIMIT - reader->position;
	while (used < size && bytes[used] >= FIRST_ATOM_HEADER)
		used++;
	if (reader->in_run)
		append_atoms(&reader->run.atoms, bytes, used);
	else
		reader->run.returns = RETURNS_UNKNOWN;
	reader->position += used;
	return used;
}

void run_reader_read(struct run_reader *reader, const uint8_t *bytes, size_t size,
		     uint64_t position, bool last, run_listener *listener, void *self)
{
	const struct reading reading = {reader, listener, self};

	for (size_t at = reader->position - position, used = 1; used && at < size; at += used) {
		if (bytes[at] >= FIRST_ATOM_HEADER && reader->parser.synced)
			used = take_atoms(reader, bytes + at, size - at);
		else if (bytes[at] == SHORT_ADDRESS && reader->parser.synced && size - at > 2)
			used = take_short_address(&reading, bytes + at);
		else
			used = take_packet(&reading, bytes + at, size - at, last);
		if (reader->in_run && reader->position - reader->run.first_position >= RUN_LIMIT)
			end_run(&reading, RUN_ENDS_UNSEEN, 0);
	}
	if (last)
		end_run(&reading, RUN_ENDS_UNSEEN, 0);
}
