#include "encoder.h"

#include <string.h>

#include "log.h"

enum { SYNC_PERIOD = 4096, MAX_ATOMS = 24 };

/* A slice's own timestamps give the low 21 bits of the time, in steps of 256 as on hardware. A
 * whole one ends in this marker, which packer.py replaces with the rest. */
enum { SLICE_TICKS = 1 << 21, TICK_STEP = 256 };
#define HIGH_TICKS_MARKER 0x7f8f8f8f8f8fu
/* The same for a timestamp that has 28 bits of its own. */
#define RELATIVE_TICKS_MARKER 0x7e8e8e8e8eu

static void put(struct encoder *encoder, uint64_t little_endian, int size)
{
	for (; size--; little_endian >>= 8)
		encoder->slice[encoder->used++] = (uint8_t)little_endian;
}

static void put_leb128(struct encoder *encoder, uint64_t value)
{
	for (; value >> 7; value >>= 7)
		put(encoder, 0x80 | value, 1);
	put(encoder, value, 1);
}

/* The longest packet that the oldest atoms allow. `count` becomes the number that it holds. */
static uint8_t atom_packet(uint32_t atoms, unsigned *count)
{
	static const uint8_t fives[32] = {[0x1e] = 0xf5, [0] = 0xd5, [0x0a] = 0xd6, [0x15] = 0xd7};
	static const uint8_t fours[16] = {[0xe] = 0xdc, [0] = 0xdd, [0xa] = 0xde, [5] = 0xdf};
	static const uint8_t up_to_three[] = {0, 0xf6, 0xd8, 0xf8};
	unsigned taken_run = __builtin_ctz(~atoms);

	if (taken_run >= 3 && *count >= 4) {
		*count = taken_run + 1 < *count ? taken_run + 1 : *count;
		return (atoms >> (*count - 1) & 1 ? 0xc0 : 0xe0) | (*count - 4);
	}
	if (*count >= 5 && fives[atoms & 31]) {
		*count = 5;
		return fives[atoms & 31];
	}
	if (*count >= 4 && fours[atoms & 15]) {
		*count = 4;
		return fours[atoms & 15];
	}
	*count = *count > 3 ? 3 : *count;
	return up_to_three[*count] | (atoms & ((1u << *count) - 1));
}

static void put_atom_packet(struct encoder *encoder)
{
	unsigned count = encoder->atom_count;

	put(encoder, atom_packet(encoder->atoms, &count), 1);
	encoder->atoms >>= count;
	encoder->atom_count -= count;
}

static void flush_atoms(struct encoder *encoder)
{
	while (encoder->atom_count)
		put_atom_packet(encoder);
}

void encoder_atom(struct encoder *encoder, bool taken)
{
	encoder->atoms |= (uint32_t)taken << encoder->atom_count;
	if (++encoder->atom_count == MAX_ATOMS)
		put_atom_packet(encoder);
}

static void remember(struct encoder *encoder, uint64_t address)
{
	encoder->history[2] = encoder->history[1];
	encoder->history[1] = encoder->history[0];
	encoder->history[0] = address;
}

static void put_long_address(struct encoder *encoder, uint8_t header, uint64_t address, int size)
{
	put(encoder, header, 1);
	put(encoder, (address & ~0xffffull) | (address >> 1 & 0x7f00) | (address >> 2 & 0x7f),
	    size);
}

void encoder_address(struct encoder *encoder, uint64_t address)
{
	const uint64_t *history = encoder->history;
	uint64_t changed = address ^ history[0], low = address >> 2 & 0x7f;

	flush_atoms(encoder);
	if (address == history[0] || address == history[1] || address == history[2])
		put(encoder, address == history[0] ? 0x90 : address == history[1] ? 0x91 : 0x92, 1);
	else if (changed >> 9 == 0)
		put(encoder, 0x95 | low << 8, 2);
	else if (changed >> 17 == 0)
		put(encoder, 0x95 | (0x80 | low) << 8 | address >> 9 << 16, 3);
	else if (changed >> 32 == 0)
		put_long_address(encoder, 0x9a, address, 4);
	else
		put_long_address(encoder, 0x9d, address, 8);
	remember(encoder, address);
}

void encoder_bytes(struct encoder *encoder, uint64_t little_endian, int size)
{
	flush_atoms(encoder);
	put(encoder, little_endian, size);
}

void encoder_context(struct encoder *encoder, uint64_t address, unsigned context)
{
	flush_atoms(encoder);
	put_long_address(encoder, 0x85, address, 8);
	put(encoder, 0x30 | context, 1); /* AArch64, non-secure */
	if (context & (CONTEXT_HAS_VMID | CONTEXT_HAS_ID))
		put(encoder, encoder->tid, 4);
	remember(encoder, address);
}

void encoder_sync(struct encoder *encoder)
{
	flush_atoms(encoder);
	encoder->last_sync = encoder->used;
	put(encoder, 0, 11);
	put(encoder, 0x80, 1);
	put(encoder, encoder->cycle_threshold ? 0x010901 : 0x000101, 3);
	if (encoder->cycle_threshold)
		put_leb128(encoder, encoder->cycle_threshold);
	memset(encoder->history, 0, sizeof encoder->history);
	encoder->last_stamp = UINT64_MAX;
	encoder->return_count = 0;
}

bool encoder_sync_if_due(struct encoder *encoder, uint64_t address)
{
	if (encoder->used - encoder->last_sync < SYNC_PERIOD)
		return false;
	encoder_sync(encoder);
	encoder_context(encoder, address, CONTEXT_HAS_ID);
	return true;
}

void encoder_trace_on(struct encoder *encoder, uint64_t address)
{
	bool opens_slice = encoder->used == 0;

	if (opens_slice)
		encoder_sync(encoder);
	put(encoder, 0x04, 1);
	encoder_context(encoder, address, CONTEXT_HAS_ID);
	if (opens_slice) { /* a timestamp, for packer.py to fill in */
		put(encoder, 0x02, 1);
		put(encoder, 0x8080808080808080u, 9);
		encoder->ticks = encoder->last_stamp = 0;
	}
	encoder->return_count = 0;
}

void encoder_exception(struct encoder *encoder, unsigned type, uint64_t resume)
{
	flush_atoms(encoder);
	put(encoder, 0x06, 1);
	put(encoder, type << 1 | 1, 1);
	encoder_address(encoder, resume);
}

void encoder_timestamp(struct encoder *encoder)
{
	uint64_t now =
		(encoder->ticks < SLICE_TICKS ? encoder->ticks : SLICE_TICKS - 1) & -TICK_STEP;
	uint64_t changed = now ^ encoder->last_stamp;
	bool whole = encoder->last_stamp == UINT64_MAX;
	int size = changed >> 14 ? 3 : changed >> 7 ? 2 : 1;

	flush_atoms(encoder);
	put(encoder, 0x02, 1);
	for (int i = 0; i < size; i++)
		put(encoder, (now >> 7 * i & 0x7f) | (i + 1 < size || whole) << 7, 1);
	if (whole)
		put(encoder, HIGH_TICKS_MARKER, 6);
	encoder->last_stamp = now;
}

void encoder_relative_timestamp(struct encoder *encoder)
{
	flush_atoms(encoder);
	put(encoder, 0x02, 1);
	for (int i = 0; i < 4; i++)
		put(encoder, 0x80 | encoder->ticks >> 7 * i, 1);
	put(encoder, RELATIVE_TICKS_MARKER, 5);
}

/* The shortest of the three formats. The unit does not speculate, so none of them commits. */
void encoder_cycle_count(struct encoder *encoder, uint64_t above_threshold)
{
	flush_atoms(encoder);
	if (above_threshold < 4) {
		put(encoder, 0x10 | above_threshold, 1);
	} else if (above_threshold < 16) {
		put(encoder, 0x0c | above_threshold << 8, 2);
	} else {
		put(encoder, 0x0e, 1);
		put_leb128(encoder, above_threshold);
	}
}

void encoder_unknown_cycle_count(struct encoder *encoder)
{
	flush_atoms(encoder);
	put(encoder, 0x0f, 1);
}

void encoder_push_return(struct encoder *encoder, uint64_t address)
{
	encoder->return_top = (encoder->return_top + 1) % RETURN_STACK_DEPTH;
	encoder->returns[encoder->return_top] = address;
	encoder->return_count += encoder->return_count < RETURN_STACK_DEPTH;
}

bool encoder_pop_return(struct encoder *encoder, uint64_t target)
{
	if (!encoder->return_count || encoder->returns[encoder->return_top] != target)
		return false;
	encoder->return_top = (encoder->return_top + RETURN_STACK_DEPTH - 1) % RETURN_STACK_DEPTH;
	encoder->return_count--;
	return true;
}

void encoder_close_slice(struct encoder *encoder)
{
	flush_atoms(encoder);
	if (encoder->used)
		log_bytes(LOG_SLICE, encoder->tid, encoder->slice, encoder->used);
	encoder->written += encoder->used;
	encoder->used = 0;
}
