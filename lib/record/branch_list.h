/* What the reader and the writer of branch lists agree on, beside branch_list.proto. */
#ifndef RECORD_BRANCH_LIST_H
#define RECORD_BRANCH_LIST_H

#include "record/branch_list.pb-c.h"

#define BRANCHLIST_MAGIC "simpleperf:EtmBranchList"

/* The records' name for each kind of binary, by its number. */
static const char *const branchlist_kinds[] = {NULL, "kernel", "module"};

enum { BRANCHLIST_KERNEL = 1 };

#endif
