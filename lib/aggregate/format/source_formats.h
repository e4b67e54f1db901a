/* The formats that speak of source lines. */
#ifndef AGGREGATE_FORMAT_SOURCE_FORMATS_H
#define AGGREGATE_FORMAT_SOURCE_FORMATS_H

#include "aggregate/profile/format.h"

extern const struct format llvm_format, llvm_cs_format, llvm_probe_format, llvm_probe_cs_format,
	gcc_format, lcov_format;

#endif
