#include "decode/listing/packets.h"

#include "decode/listing/line.h"
#include "decode/opencsd/etmv3_ptm_packets.h"
#include "decode/opencsd/packets.h"

struct packet_listing {
	struct writer *out;
	bool by_opencsd;
};

struct packet_sink {
	struct writer *out;
	struct trace_stream *trace;
	bool readable, by_opencsd;
	struct parser parser;
	struct opencsd_packets opencsd;
	dcd_tree_handle_t older; /* for ETMv3 and PTM */
	uint64_t fed;
	bool at_end;
	/* Bytes that are no packets come in parts that depend on how they were fed. */
	struct packet filler;
	uint64_t filler_size;
};

static void write_atoms(struct writer *out, uint32_t atoms)
{
	char text[32];
	size_t count = 0;

	for (; atoms > NO_ATOMS; atoms >>= 1)
		text[count++] = atoms & 1 ? 'E' : 'N';
	if (count)
		write_span(out, "atoms", text, count);
}

static void write_packet_context(struct writer *out, const struct packet_context *context)
{
	write_number(out, "level", context->level);
	write_flag(out, "aarch64", context->aarch64);
	write_flag(out, "secure", context->secure);
	if (context->has_context_id)
		write_number(out, "context_id", context->context_id);
	if (context->has_vmid)
		write_number(out, "vmid", context->vmid);
}

static void write_packet_value(struct writer *out, const struct packet *packet)
{
	if (packet->kind == PACKET_TIMESTAMP)
		write_time(out, "ticks", packet->value);
	else if (packet->kind == PACKET_EXCEPTION)
		write_number(out, "exception", packet->value);
	else if (packet->kind == PACKET_Q)
		write_number(out, "insns", packet->value);
	else if (packet->kind == PACKET_TRACE_INFO)
		write_number(out, "uncommitted", packet->value);
	else
		write_address(out, "value", packet->value);
}

static void write_packet(const struct packet_sink *lister, const struct packet *packet,
			 uint64_t size)
{
	struct writer *out = lister->out;

	listing_begin(out, "packet", packet_name(packet->kind), lister->trace->unit.id,
		      &lister->trace->chunk, packet->position);
	write_number(out, "size", size);
	write_atoms(out, packet->atoms);
	if (packet->has_address) {
		write_address(out, "addr", packet->address & ~UINT64_C(1));
		write_flag(out, "thumb", packet->address & 1);
	}
	if (packet->has_context)
		write_packet_context(out, &packet->context);
	if (packet->has_value)
		write_packet_value(out, packet);
	if (packet->has_cycles)
		write_number(out, "cycles", packet->cycles);
	write_nonzero(out, "commit", packet->commit);
	write_nonzero(out, "cancel", packet->cancel);
	write_flag(out, "mispredict", packet->mispredict);
	writer_end(out);
}

static void flush_filler(struct packet_sink *lister)
{
	if (lister->filler_size)
		write_packet(lister, &lister->filler, lister->filler_size);
	lister->filler_size = 0;
}

static void list(struct packet_sink *lister, const struct packet *packet, size_t size)
{
	if (packet->kind != PACKET_PADDING && packet->kind != PACKET_UNSYNCED) {
		flush_filler(lister);
		write_packet(lister, packet, size);
		return;
	}
	if (!lister->filler_size)
		lister->filler = *packet;
	if (packet->kind == PACKET_UNSYNCED)
		lister->filler.kind = PACKET_UNSYNCED;
	lister->filler_size += size;
}

static void list_etmv3_ptm(const void *self, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			   const void *parsed, uint32_t size, const uint8_t *bytes)
{
	struct packet_sink *lister = (struct packet_sink *)self;
	struct packet packet;

	if (operation != OCSD_OP_DATA || !size)
		return;
	packet = etmv3_ptm_packet(&lister->trace->unit, parsed, bytes, size, lister->at_end);
	packet.position = opencsd_position(lister->fed, index);
	list(lister, &packet, size);
}

static size_t feed_etmv3_ptm(struct packet_sink *lister, const uint8_t *bytes, size_t size,
			     uint64_t position, bool last)
{
	lister->fed = position;
	opencsd_lock();
	for (size_t at = 0, used; at < size; at += used)
		opencsd_tree_feed_or_reset(lister->older, position + at, bytes + at, size - at,
					   &used);
	lister->at_end = last;
	if (last)
		opencsd_tree_end(lister->older);
	opencsd_unlock();
	return size;
}

static size_t feed_etmv4(struct packet_sink *lister, const uint8_t *bytes, size_t size,
			 uint64_t position, bool last)
{
	size_t at = 0;

	while (at < size) {
		struct packet packet;
		size_t used = lister->by_opencsd
				      ? opencsd_packets_next(&lister->opencsd, bytes + at,
							     size - at, last, &packet)
				      : parser_next(&lister->parser, bytes + at, size - at, last,
						    &packet);

		if (!used)
			break;
		packet.position = position + at;
		list(lister, &packet, used);
		at += used;
	}
	return at;
}

static size_t feed_lister(void *self, const uint8_t *bytes, size_t size, uint64_t position,
			  bool last)
{
	struct packet_sink *lister = self;
	size_t used;

	if (!lister->readable)
		return trace_stream_refuse(lister->trace, position, size,
					   "OpenCSD refuses the unit's registers");
	used = (lister->older ? feed_etmv3_ptm : feed_etmv4)(lister, bytes, size, position, last);
	if (last)
		flush_filler(lister);
	return used;
}

static void *open_lister(void *shared, struct trace_stream *trace)
{
	const struct packet_listing *listing = shared;
	struct packet_sink *lister = must_calloc(1, sizeof *lister);
	const struct unit *unit = &trace->unit;

	lister->out = listing->out;
	lister->trace = trace;
	lister->parser = parser_for(unit);
	lister->parser.has_q =
		true; /* a listing shows what the bytes spell, as trc_pkt_lister does */
	lister->readable = true;
	if (etmv3_or_ptm(unit)) {
		lister->older = opencsd_tree_new(
			unit, &(struct opencsd_listener){lister, .packet = list_etmv3_ptm});
		lister->readable = lister->older;
	} else if (listing->by_opencsd) {
		lister->readable = lister->by_opencsd =
			opencsd_packets_open(&lister->opencsd, unit, &lister->parser);
	}
	return lister;
}

static void close_lister(void *self)
{
	struct packet_sink *lister = self;

	if (lister->by_opencsd)
		opencsd_packets_close(&lister->opencsd);
	opencsd_tree_free(lister->older);
	free(lister);
}

const struct engine packet_lister = {open_lister, feed_lister, close_lister};

static void *open_nothing(void *self, const struct unit *unit, const struct chunk *chunk)
{
	(void)unit;
	(void)chunk;
	return self;
}

static void ignore_element(void *self, const struct element *element)
{
	(void)self;
	(void)element;
}

static void close_nothing(void *self)
{
	(void)self;
}

struct sink packet_listing_open(struct writer *out, bool by_opencsd)
{
	struct packet_listing listing = {out, by_opencsd};

	return (struct sink){must_memdup(&listing, sizeof listing), open_nothing, ignore_element,
			     .close = close_nothing};
}
