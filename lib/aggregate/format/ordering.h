/* What the files that order symbols have in common. */
#ifndef AGGREGATE_FORMAT_ORDERING_H
#define AGGREGATE_FORMAT_ORDERING_H

#include <stdbool.h>

/* The files have no quoting, and a stub has no symbol until the link is over. Accepts NULL. */
bool linker_can_take(const char *symbol);

#endif
