/* The table of output formats. */
#ifndef AGGREGATE_FORMAT_FORMATS_H
#define AGGREGATE_FORMAT_FORMATS_H

#include "aggregate/profile/format.h"

/* The first is the default, and NULL ends it. */
extern const struct format *const formats[];

extern const struct format autofdo_format, autofdo_019_format, profgen_format, bolt_format,
	propeller_format, propeller_order_format, symbol_order_format, call_graph_format,
	branch_list_format, top_format, folded_format, flamegraph_format, pprof_format,
	callgrind_format, timeline_format, perfetto_format, annotate_format, latency_format,
	history_format, ndjson_format;

#endif
