/* Reads simpleperf's branch lists, in either container, as atoms and sample records. */
#ifndef SPLIT_BRANCH_LIST_H
#define SPLIT_BRANCH_LIST_H

#include "split/input/input.h"

enum {
	BRANCHLIST_MESSAGE_LIMIT = 256 << 20, /* bytes in one message, once decompressed */
	BRANCHLIST_UNPACKED_LIMIT = 1 << 30,  /* bytes that it takes in memory */
	BRANCHLIST_PATH_LIMIT = 4096,	      /* bytes in a binary's path */
	BRANCHLIST_BUILD_ID_LIMIT = 128,      /* hex digits in its build id */
	BRANCHLIST_STACK_LIMIT = 256,	      /* branches in one sample */
};

extern const struct container branchlist_container;

/* For a list inside another recording; writes no begin record. The caller adds the list's place to
 * an error, whose byte offset counts from `bytes`. */
int branchlist_split(struct input *input, const uint8_t *bytes, size_t size, struct error *error);

#endif
