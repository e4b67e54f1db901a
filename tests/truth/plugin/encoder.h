/* Turns one thread's branches into ETMv4 packets, in slices that each decode alone. */
#ifndef PLUGIN_ENCODER_H
#define PLUGIN_ENCODER_H

#include <stdbool.h>
#include <stdint.h>

enum { EXCEPTION_CALL = 0x02, EXCEPTION_IRQ = 0x0e };
enum { CONTEXT_HAS_VMID = 0x40, CONTEXT_HAS_ID = 0x80 };
enum { RETURN_STACK_DEPTH = 8 };

struct encoder {
	uint32_t tid;
	uint64_t cycle_threshold; /* 0 if cycles are not counted */
	uint8_t *slice;
	uint64_t used, last_sync, written;
	uint64_t history[3], returns[RETURN_STACK_DEPTH];
	unsigned return_top, return_count, atom_count;
	uint32_t atoms;
	uint64_t ticks;	     /* since the slice began */
	uint64_t last_stamp; /* UINT64_MAX if the next timestamp must be whole */
};

void encoder_trace_on(struct encoder *encoder, uint64_t address);
void encoder_sync(struct encoder *encoder); /* an A-sync and a Trace Info */
/* `context` is the exception level, and whether the tid follows. */
void encoder_context(struct encoder *encoder, uint64_t address, unsigned context);
void encoder_bytes(struct encoder *encoder, uint64_t little_endian, int size);
void encoder_atom(struct encoder *encoder, bool taken);
void encoder_address(struct encoder *encoder, uint64_t address);
void encoder_exception(struct encoder *encoder, unsigned type, uint64_t resume);
void encoder_timestamp(struct encoder *encoder);
/* A whole timestamp, to which packer.py adds the time at which the slice began. */
void encoder_relative_timestamp(struct encoder *encoder);
void encoder_cycle_count(struct encoder *encoder, uint64_t above_threshold);
void encoder_unknown_cycle_count(struct encoder *encoder);
void encoder_push_return(struct encoder *encoder, uint64_t address);

/* Pops the return stack if it predicts this target, which then needs no address packet. */
bool encoder_pop_return(struct encoder *encoder, uint64_t target);

/* True if it was due. */
bool encoder_sync_if_due(struct encoder *encoder, uint64_t address);

/* Logs the slice, if it has any bytes. */
void encoder_close_slice(struct encoder *encoder);

#endif
