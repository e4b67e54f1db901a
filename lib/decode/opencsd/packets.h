/* ETMv4 and ETE packets as OpenCSD parses them. Our parser supplies only the search for
 * synchronisation, which must tell padding from loss, the packets that 1.3.3 does not know, and
 * the refusal of a Q from a unit that writes none. */
#ifndef DECODE_OPENCSD_PACKETS_H
#define DECODE_OPENCSD_PACKETS_H

#include "arm/packet.h"
#include "decode/opencsd/tree.h"

struct opencsd_packets {
	struct parser *framing; /* clear its `synced` to skip to the next A-sync */
	dcd_tree_handle_t tree;
	size_t fed; /* the bytes of an unfinished packet that OpenCSD already has */
	struct packet *out;
	bool complete;
};

/* Neither structure may move afterwards. False if OpenCSD refuses the unit. */
bool opencsd_packets_open(struct opencsd_packets *packets, const struct unit *unit,
			  struct parser *framing);
void opencsd_packets_close(struct opencsd_packets *packets);

/* The same contract as parser_next(). */
size_t opencsd_packets_next(struct opencsd_packets *packets, const uint8_t *bytes, size_t size,
			    bool last, struct packet *packet);

#endif
