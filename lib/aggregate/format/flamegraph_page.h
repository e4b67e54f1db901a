/* The fixed parts of a flame graph, and its escaping. */
#ifndef AGGREGATE_FORMAT_FLAMEGRAPH_PAGE_H
#define AGGREGATE_FORMAT_FLAMEGRAPH_PAGE_H

#include <stdio.h>
#include <string.h>

extern const char flamegraph_style[], flamegraph_controls[], flamegraph_script[];

/* For text that is printable UTF-8 already, but for newlines. */
void xml_print_span(FILE *file, const char *text, size_t length);

static inline void xml_print(FILE *file, const char *text)
{
	xml_print_span(file, text, strlen(text));
}

#endif
