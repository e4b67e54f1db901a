/* ETMv3 and PTM packets, as the kinds of ETMv4 that are nearest to them. An I-sync is a Trace Info
 * with an address (and, in ETMv3, its reason as `value`), and a branch that tells of an exception
 * is an exception with its target. */
#ifndef DECODE_OPENCSD_ETMV3_PTM_PACKETS_H
#define DECODE_OPENCSD_ETMV3_PTM_PACKETS_H

#include "arm/packet.h"

static inline bool etmv3_or_ptm(const struct unit *unit)
{
	return unit->protocol == PROTOCOL_ETMV3 || unit->protocol == PROTOCOL_PTM;
}

/* From the arguments of OpenCSD's packet callback. The caller sets `position`. `at_end` says that
 * it came from opencsd_tree_end(), when OpenCSD passes off a part of an ETMv3 packet as a whole
 * one. */
struct packet etmv3_ptm_packet(const struct unit *unit, const void *parsed, const uint8_t *bytes,
			       size_t size, bool at_end);

#endif
