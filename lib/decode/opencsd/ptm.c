/* Takes the elements of OpenCSD's PTM decoder, and checks its ranges against the code. */
#include "base/number.h"
#include "decode/opencsd/etmv3_ptm.h"

/* OpenCSD walks to an address that a packet gives even if that lies behind it. */
enum { WALK_LIMIT = 1 << 20 };

static uint32_t read_code(const void *self, ocsd_vaddr_t address, ocsd_mem_space_acc_t maps,
			  uint32_t wanted, uint8_t *out)
{
	struct etmv3_ptm *decoder = (struct etmv3_ptm *)self;
	const struct code *code = &trace_stream_region(decoder->trace, address)->code;

	(void)maps;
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

/* A range may end at a barrier or a waypoint update, and is then joined to the next. */
static void take_range(struct etmv3_ptm *decoder, const ocsd_generic_trace_elem *range)
{
	uint64_t start = range->st_addr | (range->isa != ocsd_isa_arm);

	if (start != etmv3_ptm_address(decoder))
		etmv3_ptm_run_gathered(decoder);
	if (decoder->out_of_sync)
		return;
	if (!decoder->gathered)
		flow_move_to(&decoder->flow, start, decoder->position);
	decoder->gathered += range->en_addr - range->st_addr;
	if (range->last_i_type != OCSD_INSTR_OTHER && range->last_i_type != OCSD_INSTR_DSB_DMB)
		etmv3_ptm_run_to(decoder, TO_SOURCE, range->en_addr - range->last_instr_sz,
				 range->last_instr_exec);
}

/* In the same instruction set. */
static void move_to(struct etmv3_ptm *decoder, uint64_t address)
{
	flow_move_to(&decoder->flow, address | (decoder->flow.walker.isa == ISA_T32),
		     decoder->position);
}

static bool take_context(struct etmv3_ptm *decoder, const ocsd_pe_context *from)
{
	return etmv3_ptm_set_context(decoder,
				     &(struct packet_context){
					     .context_id = from->context_id,
					     .vmid = from->vmid,
					     .level = from->el_valid && from->exception_level > 0
							      ? from->exception_level
							      : 0,
					     .secure = from->security_level == ocsd_sec_secure,
					     .has_context_id = from->ctxt_id_valid,
					     .has_vmid = from->vmid_valid,
				     });
}

static void take_exception(struct etmv3_ptm *decoder, const ocsd_generic_trace_elem *from)
{
	etmv3_ptm_run_gathered(decoder);
	if (from->excep_ret_addr && !decoder->out_of_sync && etmv3_ptm_has_address(decoder))
		move_to(decoder, from->en_addr);
	etmv3_ptm_exception(decoder, from->exception_number);
}

static void take_unreadable(struct etmv3_ptm *decoder, uint64_t address)
{
	const struct region *region;

	etmv3_ptm_run_gathered(decoder);
	if (decoder->out_of_sync)
		return;
	move_to(decoder, address);
	region = walker_region(&decoder->flow.walker);
	if (region->code.bytes)
		flow_lose(&decoder->flow, decoder->position, GAP_MISMATCH,
			  "the walk does not reach the trace's address");
	else
		flow_lose(&decoder->flow, decoder->position, region->reason, region->detail);
}

static ocsd_datapath_resp_t take_element(const void *self, ocsd_trc_index_t index, uint8_t id,
					 const ocsd_generic_trace_elem *from)
{
	struct etmv3_ptm *decoder = (struct etmv3_ptm *)self;
	struct trace_stream *trace = decoder->trace;
	uint64_t position = opencsd_position(decoder->fed, index);
	bool maps_change = false;

	(void)id;
	if (decoder->unsynced)
		return OCSD_RESP_CONT;
	decoder->position = position;
	switch (from->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(decoder, from);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		maps_change = take_context(decoder, &from->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		maps_change = etmv3_ptm_timestamp(decoder, from->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		take_exception(decoder, from);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		take_unreadable(decoder, from->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		etmv3_ptm_trace_on(decoder, from->trace_on_reason == TRACE_ON_OVERFLOW);
		break;
	default:
		break;
	}
	if (maps_change)
		opencsd_tree_forget_code(decoder->tree, &decoder->listener);
	if (from->has_cc)
		trace_stream_emit(trace, &(struct element){.kind = ELEMENT_CYCLES,
							   .position = position,
							   .cycles = from->cycle_count});
	return OCSD_RESP_CONT;
}

struct opencsd_listener ptm_listener(struct etmv3_ptm *decoder)
{
	return (struct opencsd_listener){decoder, NULL, take_element, read_code};
}

/* OpenCSD tells an indirect branch's target only with the next range, which may never come. */
void ptm_settle(struct etmv3_ptm *decoder)
{
	if (decoder->flow.state == FLOW_TARGET_DUE && decoder->previous.kind == PACKET_ADDRESS)
		flow_move_to(&decoder->flow, decoder->previous.address, decoder->position);
}

void ptm_take(struct etmv3_ptm *decoder, const struct packet *packet)
{
	ptm_settle(decoder);
	decoder->walked = 0;
	/* A branch address is first an atom, for the code that was being followed. */
	if (packet->kind == PACKET_TRACE_INFO || decoder->previous.kind == PACKET_ADDRESS ||
	    decoder->previous.kind == PACKET_EXCEPTION)
		decoder->out_of_sync = false;
}
