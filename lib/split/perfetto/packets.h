/* Reads a Perfetto trace one packet at a time, opening compressed ones on the way. */
#ifndef SPLIT_PERFETTO_PACKETS_H
#define SPLIT_PERFETTO_PACKETS_H

#include "split/input/input.h"
#include "split/perfetto/trace.pb-c.h"

enum {
	PERFETTO_PACKET_LIMIT = 64 << 20,    /* bytes in a packet, before or after decompression */
	PERFETTO_UNPACKED_LIMIT = 128 << 20, /* bytes that it takes in memory */
};

struct packet_visitor {
	/* The packet is valid during the call. An error is given the packet's place. */
	int (*packet)(void *context, const Perfetto__Packet *packet, struct error *error);
	/* Optional: packets of unknown sequences were lost, as the gap says. */
	void (*loss)(void *context, const struct gap *gap);
	void *context;
};

bool packets_recognise(const uint8_t *head, size_t size);

/* Damage inside a packet, and a file that ends inside one, are losses. Damage between packets is
 * an error, as there is then no finding the next. */
int packets_visit(struct input *input, const struct packet_visitor *visitor, struct error *error);

#endif
