/* The formats that speak of source lines. */
#ifndef SOURCE_FORMATS_H
#define SOURCE_FORMATS_H

#include "profile/format.h"

extern const struct format llvm_format, llvm_cs_format, gcc_format, lcov_format;

#endif
