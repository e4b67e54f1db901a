#include "split/perf/format.h"

#include "base/memory.h"

/* clang-format off */
static const char *const linux_names[] = {
	[PERF_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ",
	"SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE",
	"NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID",
	"CALLCHAIN_DEFERRED",
	[PERF_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
	"AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT",
	"STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT",
	"COMPRESSED2", "BPF_METADATA",
};

static const char *const simpleperf_names[] = {
	[1] = "SIMPLEPERF_KERNEL_SYMBOL", "SIMPLEPERF_DSO", "SIMPLEPERF_SYMBOL", "SIMPLEPERF_SPLIT",
	"SIMPLEPERF_SPLIT_END", "SIMPLEPERF_EVENT_ID", "SIMPLEPERF_CALLCHAIN",
	"SIMPLEPERF_UNWINDING_RESULT", "SIMPLEPERF_TRACING_DATA", "SIMPLEPERF_DEBUG",
};
/* clang-format on */

const char *perf_type_name(uint32_t type)
{
	if (type < COUNT_OF(linux_names))
		return linux_names[type];
	type -= PERF_SIMPLEPERF_TYPES;
	return type < COUNT_OF(simpleperf_names) ? simpleperf_names[type] : NULL;
}
