/* What a partial profile holds only for the views: code, weight totals and the names of threads. */
#ifndef AGGREGATE_FORMAT_NDJSON_EXTRAS_H
#define AGGREGATE_FORMAT_NDJSON_EXTRAS_H

#include "aggregate/profile/format.h"

void partial_write_extras(const struct format_job *job);

#endif
