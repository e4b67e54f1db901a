/* C++ and Rust names as people write them. */
#ifndef AGGREGATE_FORMAT_DEMANGLE_H
#define AGGREGATE_FORMAT_DEMANGLE_H

/* For the caller to free; NULL if the symbol is not mangled, or is beyond our limits. */
char *demangle(const char *symbol);

#endif
