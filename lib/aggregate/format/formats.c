#include "aggregate/format/formats.h"

#include "aggregate/format/source_formats.h"

/* clang-format off */
const struct format *const formats[] = {
	&autofdo_format,
	&autofdo_019_format,
	&llvm_format,
	&llvm_cs_format,
	&llvm_probe_format,
	&llvm_probe_cs_format,
	&gcc_format,
	&lcov_format,
	&profgen_format,
	&bolt_format,
	&propeller_format,
	&propeller_order_format,
	&symbol_order_format,
	&call_graph_format,
	&branch_list_format,
	&top_format,
	&annotate_format,
	&folded_format,
	&flamegraph_format,
	&pprof_format,
	&callgrind_format,
	&timeline_format,
	&perfetto_format,
	&latency_format,
	&history_format,
	&ndjson_format,
	NULL,
};
/* clang-format on */
