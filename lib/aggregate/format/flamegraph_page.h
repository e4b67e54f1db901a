/* The fixed parts of a flame graph. */
#ifndef AGGREGATE_FORMAT_FLAMEGRAPH_PAGE_H
#define AGGREGATE_FORMAT_FLAMEGRAPH_PAGE_H

extern const char flamegraph_style[], flamegraph_controls[], flamegraph_script[];

#endif
