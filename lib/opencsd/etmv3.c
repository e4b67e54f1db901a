#include "opencsd/etmv3.h"

#include "base/number.h"
#include "opencsd/etmv3_packets.h"
#include "opencsd/path.h"
#include "opencsd/tree.h"

/* OpenCSD walks to an address that a packet gives even if that lies behind it. */
enum { WALK_LIMIT = 1 << 20 };

struct decoder {
	struct path path;
	struct opencsd_listener listener;
	dcd_tree_handle_t tree;
	uint64_t fed;	    /* the position of the bytes being fed */
	uint64_t walked;    /* bytes of code read for one packet */
	uint64_t gathered;  /* bytes that ran from the path's address and are not yet reported */
	uint32_t last_size; /* of the last of those instructions */
	bool adrift; /* OpenCSD follows code that cannot be right, until it gets an address */
	bool loss_reported, at_end;
	struct packet previous;
};

static enum isa isa_of(ocsd_isa isa)
{
	return isa == ocsd_isa_arm ? ISA_A32 : ISA_T32;
}

static uint32_t read_code(const void *self, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *out)
{
	struct decoder *decoder = (struct decoder *)self;
	const struct code *code = &strand_region(decoder->path.strand, address)->code;

	(void)space;
	decoder->walked += wanted;
	if (!code->bytes || decoder->walked > WALK_LIMIT)
		return 0;
	uint64_t left = code->size - (address - code->start);
	/* It reads four bytes even for a last instruction of two. */
	uint32_t given = (uint32_t)min_u64(wanted, left + 2);

	memset(out, 0, given);
	memcpy(out, code->bytes + (address - code->start), min_u64(given, left));
	return given;
}

/* Reports the gathered instructions. `atom` says whether the last is a waypoint. */
static void run_gathered(struct decoder *decoder, bool atom, bool taken)
{
	struct path *path = &decoder->path;
	struct aim aim = {AIM_ADDRESS, path->address + decoder->gathered};
	struct opencsd_block block;

	if (!decoder->gathered)
		return;
	if (atom)
		aim = (struct aim){AIM_SOURCE, aim.value - decoder->last_size};
	decoder->gathered = 0;
	decoder->adrift |= !path_approach(path, aim, &block) || !path_run(path, &block, taken);
}

/* ETMv3 reports each instruction on its own, and they are joined up to the next waypoint. */
static void take_range(struct decoder *decoder, const ocsd_generic_trace_elem *range)
{
	struct path *path = &decoder->path;

	if (range->st_addr != path->address + decoder->gathered || isa_of(range->isa) != path->isa)
		run_gathered(decoder, false, false);
	if (decoder->adrift)
		return;
	if (!decoder->gathered)
		path_go(path, range->st_addr, isa_of(range->isa));
	decoder->gathered += range->en_addr - range->st_addr;
	decoder->last_size = range->last_instr_sz;
	if (range->last_i_type != OCSD_INSTR_OTHER && range->last_i_type != OCSD_INSTR_DSB_DMB)
		run_gathered(decoder, true, range->last_instr_exec);
}

static void take_context(struct decoder *decoder, const ocsd_pe_context *from)
{
	struct strand *strand = decoder->path.strand;
	struct context context = strand->context;

	context.secure = from->security_level == ocsd_sec_secure;
	context.level = from->el_valid && from->exception_level > 0 ? from->exception_level : 0;
	if (from->ctxt_id_valid)
		context.context_id = from->context_id;
	if (from->vmid_valid)
		context.vmid = from->vmid;
	if (strand_thread_of(strand, &context) != strand->context.tid) {
		run_gathered(decoder, false, false);
		path_lose(&decoder->path);
	}
	if (strand_set_context(strand, decoder->path.position, &context))
		opencsd_tree_forget_code(decoder->tree, &decoder->listener);
}

static void take_exception(struct decoder *decoder, const ocsd_generic_trace_elem *from)
{
	struct path *path = &decoder->path;
	struct element element = {.kind = ELEMENT_EXCEPTION, .position = path->position};

	if (from->excep_ret_addr && !decoder->adrift)
		path_go(path, from->en_addr, path->isa);
	element.exception.type = from->exception_number;
	element.exception.has_address = path->known;
	element.exception.resume = path->known ? path->address : 0;
	path_lose(path);
	strand_emit(path->strand, &element);
}

static void take_unreadable(struct decoder *decoder, uint64_t address)
{
	struct path *path = &decoder->path;

	if (decoder->adrift)
		return;
	path_go(path, address, path->isa);
	if (strand_region(path->strand, address)->code.bytes)
		path_fail(path, GAP_MISMATCH, "the walk does not reach the trace's address");
	else
		strand_gap_no_code(path->strand, path->position, address);
	path->known = false;
}

static void take_interruption(struct decoder *decoder, const ocsd_generic_trace_elem *from)
{
	struct path *path = &decoder->path;

	run_gathered(decoder, false, false);
	if (from->elem_type == OCSD_GEN_TRC_ELEM_EXCEPTION) {
		take_exception(decoder, from);
	} else if (from->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
		take_unreadable(decoder, from->st_addr);
	} else if (from->elem_type == OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN) {
		path_lose(path);
		path_fail(path, GAP_NO_ADDRESS, NULL);
	} else {
		path_lose(path);
		if (from->trace_on_reason == TRACE_ON_OVERFLOW)
			path_fail(path, GAP_OVERFLOW, NULL);
		strand_emit(path->strand, &(struct element){.kind = ELEMENT_TRACE_ON,
							    .position = path->position});
	}
}

static ocsd_datapath_resp_t take_element(const void *self, ocsd_trc_index_t index, uint8_t id,
					 const ocsd_generic_trace_elem *from)
{
	struct decoder *decoder = (struct decoder *)self;
	struct strand *strand = decoder->path.strand;
	uint64_t position = opencsd_position(decoder->fed, index);

	(void)id;
	decoder->path.position = position;
	switch (from->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(decoder, from);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(decoder, &from->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		if (strand_timestamp(strand, position, from->timestamp))
			opencsd_tree_forget_code(decoder->tree, &decoder->listener);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		take_interruption(decoder, from);
		break;
	default:
		break;
	}
	if (from->has_cc)
		strand_emit(strand, &(struct element){.kind = ELEMENT_CYCLES,
						      .position = position,
						      .cycles = from->cycle_count});
	return OCSD_RESP_CONT;
}

/* OpenCSD tells an indirect branch's target only with the next range, which may never come. */
static void take_late_target(struct decoder *decoder)
{
	uint64_t address = decoder->previous.address;

	if (decoder->path.target_due && decoder->previous.kind == PACKET_ADDRESS)
		path_go(&decoder->path, address & ~UINT64_C(1), address & 1 ? ISA_T32 : ISA_A32);
}

static void lose_sync(struct decoder *decoder, enum gap_reason reason, const char *detail)
{
	run_gathered(decoder, false, false);
	path_lose(&decoder->path);
	path_fail(&decoder->path, reason, detail);
	decoder->loss_reported = true;
}

static void take_packet(const void *self, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			const void *parsed, uint32_t size, const uint8_t *bytes)
{
	struct decoder *decoder = (struct decoder *)self;
	struct path *path = &decoder->path;

	if (operation != OCSD_OP_DATA)
		return;
	struct packet packet =
		etmv3_packet(&path->strand->unit, parsed, bytes, size, decoder->at_end);

	take_late_target(decoder);
	decoder->previous = packet;
	decoder->walked = 0;
	path->position = opencsd_position(decoder->fed, index);
	if (packet.has_address && packet.kind != PACKET_SOURCE_ADDRESS)
		decoder->adrift = false;
	if (decoder->loss_reported && packet.kind == PACKET_SYNC) {
		strand_end_gap(path->strand, path->position);
		decoder->loss_reported = false;
	} else if (!decoder->loss_reported && packet.kind == PACKET_UNSYNCED) {
		lose_sync(decoder, GAP_NO_SYNC, NULL);
	}
}

static void *open_decoder(void *shared, struct strand *strand)
{
	struct decoder *decoder = must_calloc(1, sizeof *decoder);

	(void)shared;
	decoder->path = path_new(strand);
	decoder->listener =
		(struct opencsd_listener){decoder, take_packet, take_element, read_code};
	decoder->tree = opencsd_tree_new(&strand->unit, &decoder->listener);
	return decoder;
}

static void finish(struct decoder *decoder)
{
	decoder->at_end = true;
	opencsd_tree_end(decoder->tree);
	take_late_target(decoder);
	run_gathered(decoder, false, false);
	path_lose(&decoder->path);
	if (!decoder->loss_reported && decoder->previous.kind == PACKET_INCOMPLETE)
		lose_sync(decoder, GAP_TRUNCATED, "a chunk ends inside a packet");
}

static size_t feed(void *self, const uint8_t *bytes, size_t size, uint64_t position, bool last)
{
	struct decoder *decoder = self;

	if (!decoder->tree)
		return strand_refuse(decoder->path.strand, position, size, "ETMv3 with data trace");
	opencsd_lock();
	decoder->fed = position;
	for (size_t done = 0, used; done < size; done += used)
		if (!opencsd_tree_feed_or_reset(decoder->tree, position + done, bytes + done,
						size - done, &used))
			lose_sync(decoder, GAP_BAD_PACKET, NULL);
	if (last)
		finish(decoder);
	opencsd_unlock();
	return size;
}

static void close_decoder(void *self)
{
	struct decoder *decoder = self;

	opencsd_tree_free(decoder->tree);
	path_free(&decoder->path);
	free(decoder);
}

const struct engine opencsd_etmv3_engine = {open_decoder, feed, close_decoder};
