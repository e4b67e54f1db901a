/* The fixed parts of a flame graph. */
#ifndef FORMAT_FLAMEGRAPH_PAGE_H
#define FORMAT_FLAMEGRAPH_PAGE_H

extern const char flamegraph_style[], flamegraph_controls[], flamegraph_script[];

#endif
