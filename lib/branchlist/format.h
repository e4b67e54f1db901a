/* What the reader and the writer of branch lists agree on, beside list.proto. */
#ifndef BRANCHLIST_FORMAT_H
#define BRANCHLIST_FORMAT_H

#include "branchlist/list.pb-c.h"

#define BRANCHLIST_MAGIC "simpleperf:EtmBranchList"

/* The records' name for each kind of binary, by its number. */
static const char *const branchlist_kinds[] = {NULL, "kernel", "module"};

enum { BRANCHLIST_KERNEL = 1 };

#endif
