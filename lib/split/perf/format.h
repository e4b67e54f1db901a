/* The numbers of the perf.data format, as Linux perf and simpleperf write it. */
#ifndef SPLIT_PERF_FORMAT_H
#define SPLIT_PERF_FORMAT_H

#include <stdint.h>

enum perf_type {
	PERF_MMAP = 1,
	PERF_LOST = 2,
	PERF_COMM = 3,
	PERF_EXIT = 4,
	PERF_FORK = 7,
	PERF_SAMPLE = 9,
	PERF_MMAP2 = 10,
	PERF_AUX = 11,
	PERF_ITRACE_START = 12,
	PERF_LOST_SAMPLES = 13,
	PERF_SWITCH = 14,
	PERF_SWITCH_CPU_WIDE = 15,
	PERF_KSYMBOL = 17,
	PERF_TEXT_POKE = 20,
	PERF_HW_ID = 21,
	PERF_ATTR = 64,
	PERF_TRACING_DATA = 66,
	PERF_BUILD_ID = 67,
	PERF_ID_INDEX = 69,
	PERF_AUXTRACE_INFO = 70,
	PERF_AUXTRACE = 71,
	PERF_EVENT_UPDATE = 78,
	PERF_TIME_CONV = 79,
	PERF_FEATURE = 80,
	PERF_COMPRESSED = 81,
	PERF_COMPRESSED2 = 83,
	PERF_SIMPLEPERF_TYPES = 32768, /* those above have a 32-bit size in place of `misc` */
	PERF_KERNEL_SYMBOL = 32769,
	PERF_SPLIT = 32772,
	PERF_SPLIT_END = 32773,
};

enum { PERF_HEADER_SIZE = 8 };

enum perf_misc {
	PERF_MODE = 7,
	PERF_MODE_KERNEL = 1,
	PERF_MODE_USER = 2,
	PERF_MODE_HYPERVISOR = 3,
	PERF_MODE_GUEST_KERNEL = 4,
	PERF_MODE_GUEST_USER = 5,
	PERF_MMAP_DATA = 1 << 13,
	PERF_COMM_EXEC = 1 << 13,
	PERF_FORK_SYNTHETIC = 1 << 13,
	PERF_MMAP_BUILD_ID = 1 << 14,
	PERF_BUILD_ID_SIZE = 1 << 15,
};

/* The bits of an event's sample_type. */
enum perf_field {
	PERF_IP = 1 << 0,
	PERF_TID = 1 << 1,
	PERF_TIME = 1 << 2,
	PERF_ADDR = 1 << 3,
	PERF_READ = 1 << 4,
	PERF_CALLCHAIN = 1 << 5,
	PERF_ID = 1 << 6,
	PERF_CPU = 1 << 7,
	PERF_PERIOD = 1 << 8,
	PERF_STREAM_ID = 1 << 9,
	PERF_RAW = 1 << 10,
	PERF_BRANCH_STACK = 1 << 11,
	PERF_STACK_USER = 1 << 13,
	PERF_IDENTIFIER = 1 << 16,
};

enum perf_event_flag {
	PERF_EXCLUDE_KERNEL = 1 << 5,
	PERF_FREQUENCY = 1 << 10,
	PERF_SAMPLE_ID_ALL = 1 << 18,
	PERF_USE_CLOCKID = 1 << 25,
};

enum perf_aux_flag {
	PERF_AUX_TRUNCATED = 1,
	PERF_AUX_OVERWRITE = 2,
	PERF_AUX_PARTIAL = 4,
	PERF_AUX_COLLISION = 8, /* TRBE filled up, and lost trace until the kernel restarted it */
	PERF_AUX_UNFRAMED = 0x100,
};

enum perf_feature {
	PERF_FEATURE_BUILD_IDS = 2,
	PERF_FEATURE_RELEASE = 4,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_COMMAND = 11,
	PERF_FEATURE_EVENT_NAMES = 12,
	PERF_FEATURE_DIRECTORY = 24,
	PERF_FEATURE_COMPRESSION = 27,
	PERF_FEATURE_FILE = 128,
	PERF_FEATURE_META_INFO = 129,
	PERF_FEATURE_FILE2 = 132,
	PERF_FEATURE_BRANCH_LIST = 133,
	PERF_FEATURE_INIT_MAP = 134,
	PERF_FEATURES = 256,
};

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

/* The largest size that jq and awk keep exactly. */
#define PERF_EXACT_LIMIT (UINT64_C(1) << 53)

/* As `perf report --stats` has it; NULL if unknown. */
const char *perf_type_name(uint32_t type);

#endif
