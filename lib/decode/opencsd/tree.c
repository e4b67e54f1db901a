#include "decode/opencsd/tree.h"

#include "arm/registers.h"
#include "base/number.h"
#include "decode/opencsd/etmv3_ptm_packets.h"

#include <pthread.h>

enum {
	ANY_TRACE_ID = 0x10, /* a tree with one source ignores it, but it must be valid */
	ETMCR_DATA_TRACE = 3 << 2 | 1 << 20,
	FEED_LIMIT = 1 << 20,
};

static pthread_mutex_t globals = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* LeakSanitizer's, if it is linked in. */
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

void opencsd_lock(void)
{
	pthread_mutex_lock(&globals);
}

void opencsd_unlock(void)
{
	pthread_mutex_unlock(&globals);
}

static ocsd_core_profile_t core_profile(const struct unit *unit)
{
	if (unit->profile == 'M')
		return profile_CortexM;
	return unit->profile == 'R' ? profile_CortexR : profile_CortexA;
}

/* Also for ETE, whose own decoder takes no packet callback in 1.3.3. It is ETMv4's code, told by
 * IDR1 that the version is 5. */
static ocsd_err_t add_etmv4(dcd_tree_handle_t tree, const struct unit *unit, int flags,
			    unsigned char *id)
{
	struct parser parser = parser_for(unit);
	uint32_t version = (parser.ete ? ETE_V1_0 : ETM_V4_0) | (parser.version & 0xf);
	/* ARCH_V8 would walk through the branches that authenticate pointers. */
	ocsd_etmv4_cfg etmv4 = {
		.reg_idr0 = unit->idr0,
		.reg_idr1 =
			(unit->idr1 & ~(TRCIDR1_TRCARCHMAJ | TRCIDR1_TRCARCHMIN)) | version << 4,
		.reg_idr2 = unit->idr2 | TRCIDR2_CCSIZE, /* or it would cut cycle counts short */
		.reg_idr8 = unit->idr8,
		.reg_configr = unit->configr,
		.reg_traceidr = ANY_TRACE_ID,
		.arch_ver = ARCH_AA64,
		.core_prof = core_profile(unit),
	};

	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &etmv4, id);
}

static ocsd_err_t add_etmv3(dcd_tree_handle_t tree, const struct unit *unit, int flags,
			    unsigned char *id)
{
	ocsd_etmv3_cfg etmv3 = {unit->etmidr, unit->etmcr, unit->etmccer,
				ANY_TRACE_ID, ARCH_V7,	   core_profile(unit)};
	ocsd_ptm_cfg ptm = {unit->etmidr, unit->etmcr, unit->etmccer,
			    ANY_TRACE_ID, ARCH_V7,     core_profile(unit)};

	if (unit->protocol == PROTOCOL_PTM)
		return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_PTM, flags, &ptm, id);
	if (unit->etmcr & ETMCR_DATA_TRACE)
		return OCSD_ERR_HW_CFG_UNSUPP;
	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV3, flags, &etmv3, id);
}

static ocsd_err_t add_code(dcd_tree_handle_t tree, const struct opencsd_listener *listener)
{
	return ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
					    listener->read_code, listener->self);
}

/* OpenCSD 1.3.3 never frees the 32 bytes that hold this callback, so a thread keeps its trees
 * from one chunk to the next. */
static ocsd_err_t add_element_callback(dcd_tree_handle_t tree,
				       const struct opencsd_listener *listener)
{
	ocsd_err_t result;

	if (__lsan_disable)
		__lsan_disable();
	result = ocsd_dt_set_gen_elem_outfn(tree, listener->element, listener->self);
	if (__lsan_enable)
		__lsan_enable();
	return result;
}

static bool equip(dcd_tree_handle_t tree, const struct unit *unit,
		  const struct opencsd_listener *listener)
{
	/* The default recovery from a bad packet frees elements that are still in use. */
	int flags = listener->element
			    ? OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS
			    : OCSD_CREATE_FLG_PACKET_PROC;
	unsigned char id;

	if ((etmv3_or_ptm(unit) ? add_etmv3 : add_etmv4)(tree, unit, flags, &id))
		return false;
	if (listener->packet &&
	    ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON,
					   (void *)listener->packet, listener->self))
		return false;
	return !listener->element ||
	       (!add_element_callback(tree, listener) && !add_code(tree, listener));
}

dcd_tree_handle_t opencsd_tree_new(const struct unit *unit, const struct opencsd_listener *listener)
{
	opencsd_lock();
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);

	if (!tree)
		fatal("out of memory");
	if (!equip(tree, unit, listener)) {
		ocsd_destroy_dcd_tree(tree);
		tree = NULL;
	}
	opencsd_unlock();
	return tree;
}

void opencsd_tree_free(dcd_tree_handle_t tree)
{
	if (!tree)
		return;
	opencsd_lock();
	ocsd_destroy_dcd_tree(tree);
	opencsd_unlock();
}

bool opencsd_tree_feed(dcd_tree_handle_t tree, uint64_t position, const uint8_t *bytes, size_t size,
		       size_t *used)
{
	for (*used = 0; *used < size;) {
		uint32_t step = 0;
		ocsd_datapath_resp_t response = ocsd_dt_process_data(
			tree, OCSD_OP_DATA, (ocsd_trc_index_t)(position + *used),
			(uint32_t)min_u64(size - *used, FEED_LIMIT), bytes + *used, &step);

		*used += min_u64(step, size - *used);
		/* No listener asks it to wait, so to stop without progress is to fail. */
		if (!OCSD_DATA_RESP_IS_CONT(response) || !step)
			return false;
	}
	return true;
}

bool opencsd_tree_feed_or_reset(dcd_tree_handle_t tree, uint64_t position, const uint8_t *bytes,
				size_t size, size_t *used)
{
	if (opencsd_tree_feed(tree, position, bytes, size, used))
		return true;
	opencsd_tree_reset(tree);
	*used = max_u64(*used, 1);
	return false;
}

void opencsd_tree_end(dcd_tree_handle_t tree)
{
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
}

void opencsd_tree_reset(dcd_tree_handle_t tree)
{
	ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

void opencsd_tree_forget_code(dcd_tree_handle_t tree, const struct opencsd_listener *listener)
{
	ocsd_dt_remove_mem_acc(tree, 0, OCSD_MEM_SPACE_ANY);
	if (add_code(tree, listener))
		fatal("out of memory");
}
