/* Reads the A64 address packets that have no context, without a branch on their kind, which cannot
 * be predicted. */
#ifndef ARM_PLAIN_ADDRESS_H
#define ARM_PLAIN_ADDRESS_H

#include "arm/packet.h"
#include "base/bytes.h"
#include "base/number.h"

enum { NO_ADDRESS = 1 }; /* no A64 instruction lies there */

/* The parser's, for a loop to keep in registers. */
struct address_history {
	uint64_t newest, older, oldest;
};

INLINE struct address_history address_history_of(const struct parser *parser)
{
	return (struct address_history){parser->history[0], parser->history[1], parser->history[2]};
}

INLINE void address_history_push(struct address_history *history, uint64_t address)
{
	*history = (struct address_history){address, history->newest, history->older};
}

/* The bits that a packet takes from its payload, and from each earlier address. */
struct address_form {
	uint64_t payload;
	struct address_history kept;
	size_t size;   /* 0 for a packet of another kind */
	uint8_t match; /* 1 for an exact match of the older address, 2 of the oldest, or else 0 */
} __attribute__((aligned(64)));

extern const struct address_form address_forms[512];

/* From a packet's first two bytes: by the header, and the top bit of the next. */
INLINE const struct address_form *plain_address_form(uint16_t start)
{
	return &address_forms[(uint16_t)(start << 1 | start >> 15) % COUNT_OF(address_forms)];
}

/* Reads nine bytes. */
INLINE uint64_t plain_address_read(const struct address_form *form, const uint8_t *packet,
				   const struct address_history *history)
{
	uint64_t bits = load_u64(packet + 1) & form->payload;

	/* The first byte moves up by two bits, and the second by one. */
	return (bits + (uint16_t)bits + 2 * (uint64_t)(uint8_t)bits) |
	       (history->oldest & form->kept.oldest) | (history->older & form->kept.older) |
	       (history->newest & form->kept.newest);
}

#endif
