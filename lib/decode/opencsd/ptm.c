/* Takes the elements of OpenCSD's PTM decoder, and checks its ranges against the code. */
#include "base/number.h"
#include "decode/opencsd/etmv3_ptm.h"

/* OpenCSD walks to an address that a packet gives even if that lies behind it. */
enum { WALK_LIMIT = 1 << 20 };

static uint32_t read_code(const void *self, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *out)
{
	struct older *older = (struct older *)self;
	const struct code *code = &strand_region(older->path.strand, address)->code;

	(void)space;
	older->walked += wanted;
	if (!code->bytes || older->walked > WALK_LIMIT)
		return 0;
	uint64_t left = code->size - (address - code->start);
	/* It reads four bytes even for a last instruction of two. */
	uint32_t given = (uint32_t)min_u64(wanted, left + 2);

	memset(out, 0, given);
	memcpy(out, code->bytes + (address - code->start), min_u64(given, left));
	return given;
}

/* A range may end at a barrier or a waypoint update, and is then joined to the next. */
static void take_range(struct older *older, const ocsd_generic_trace_elem *range)
{
	struct path *path = &older->path;
	enum isa isa = range->isa == ocsd_isa_arm ? ISA_A32 : ISA_T32;
	struct aim aim = {AIM_SOURCE, range->en_addr - range->last_instr_sz};
	struct opencsd_block block;

	if (range->st_addr != path->address + older->gathered || isa != path->isa)
		older_run_gathered(older);
	if (older->adrift)
		return;
	if (!older->gathered)
		path_go(path, range->st_addr, isa);
	older->gathered += range->en_addr - range->st_addr;
	if (range->last_i_type == OCSD_INSTR_OTHER || range->last_i_type == OCSD_INSTR_DSB_DMB)
		return;
	older->gathered = 0;
	older->adrift = !path_approach(path, aim, &block) ||
			!path_run(path, &block, range->last_instr_exec);
}

static bool take_context(struct older *older, const ocsd_pe_context *from)
{
	return older_set_context(older, &(struct packet_context){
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

static void take_exception(struct older *older, const ocsd_generic_trace_elem *from)
{
	older_run_gathered(older);
	if (from->excep_ret_addr && !older->adrift && older->path.known)
		path_go(&older->path, from->en_addr, older->path.isa);
	older_exception(older, from->exception_number);
}

static void take_unreadable(struct older *older, uint64_t address)
{
	struct path *path = &older->path;

	older_run_gathered(older);
	if (older->adrift)
		return;
	path_go(path, address, path->isa);
	if (strand_region(path->strand, address)->code.bytes)
		path_fail(path, GAP_MISMATCH, "the walk does not reach the trace's address");
	else
		strand_gap_no_code(path->strand, path->position, address);
	path->known = false;
}

static ocsd_datapath_resp_t take_element(const void *self, ocsd_trc_index_t index, uint8_t id,
					 const ocsd_generic_trace_elem *from)
{
	struct older *older = (struct older *)self;
	struct strand *strand = older->path.strand;
	uint64_t position = opencsd_position(older->fed, index);
	bool maps_change = false;

	(void)id;
	if (older->unsynced)
		return OCSD_RESP_CONT;
	older->path.position = position;
	switch (from->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(older, from);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		maps_change = take_context(older, &from->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		maps_change = strand_timestamp(strand, position, from->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		take_exception(older, from);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		take_unreadable(older, from->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		older_trace_on(older, from->trace_on_reason == TRACE_ON_OVERFLOW);
		break;
	default:
		break;
	}
	if (maps_change)
		opencsd_tree_forget_code(older->tree, &older->listener);
	if (from->has_cc)
		strand_emit(strand, &(struct element){.kind = ELEMENT_CYCLES,
						      .position = position,
						      .cycles = from->cycle_count});
	return OCSD_RESP_CONT;
}

struct opencsd_listener ptm_listener(struct older *older)
{
	return (struct opencsd_listener){older, NULL, take_element, read_code};
}

/* OpenCSD tells an indirect branch's target only with the next range, which may never come. */
void ptm_settle(struct older *older)
{
	uint64_t address = older->previous.address;

	if (older->path.target_due && older->previous.kind == PACKET_ADDRESS)
		path_go(&older->path, address & ~UINT64_C(1), address & 1 ? ISA_T32 : ISA_A32);
}

void ptm_take(struct older *older, const struct packet *packet)
{
	ptm_settle(older);
	older->walked = 0;
	/* A branch address is first an atom, for the code that was being followed. */
	if (packet->kind == PACKET_TRACE_INFO || older->previous.kind == PACKET_ADDRESS ||
	    older->previous.kind == PACKET_EXCEPTION)
		older->adrift = false;
}
