/* Demangled C++ and Rust names, made short enough to read. */
#ifndef AGGREGATE_FORMAT_SHORT_NAME_H
#define AGGREGATE_FORMAT_SHORT_NAME_H

#include "base/buffer.h"

/* Appends the name without its return type and parameters, and with "<...>" for template
 * arguments. Any other kind of name is appended as it is. */
void short_name_append(struct buffer *text, const char *name);

#endif
