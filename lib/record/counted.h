/* The range and branch records as etm-decode writes them, without what va-resolve adds. */
#ifndef RECORD_COUNTED_H
#define RECORD_COUNTED_H

#include "record/writer.h"

#define NO_ID UINT32_MAX

enum branch_kind {
	BRANCH_UNKNOWN,
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_CALL,
	BRANCH_INDIRECT_JUMP,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_EXCEPTION_RETURN,
	BRANCH_KINDS,
};

const char *branch_kind_name(enum branch_kind kind);

static inline bool branch_is_indirect(enum branch_kind kind)
{
	return kind >= BRANCH_INDIRECT_JUMP;
}

static inline bool branch_links(enum branch_kind kind)
{
	return kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL;
}

/* Whose a count is, when counts are kept apart. */
struct owner {
	int32_t pid, tid; /* -1 if absent */
	uint32_t stack;	  /* NO_ID if absent */
};

#define NO_OWNER ((struct owner){-1, -1, NO_ID})

struct range {
	uint32_t image;
	struct owner owner;
	uint64_t start, last;
	uint64_t insns; /* 0 if absent */
	uint64_t count, not_taken;
	uint64_t cycles, nanoseconds; /* 0 if absent */
};

struct branch {
	uint32_t image;
	struct owner owner;
	uint64_t from;
	uint64_t to;
	uint32_t to_image; /* NO_ID, with `to` 0, if absent */
	enum branch_kind kind;
	uint64_t count, mispredicted;
};

/* An id field, which is below NO_ID; that stands for an absent one. */
uint32_t field_id(const struct record *record, const char *key);
uint32_t field_id_or_none(const struct record *record, const char *key);

int range_read(const struct record *record, struct range *range, struct error *error);
int branch_read(const struct record *record, struct branch *branch, struct error *error);

/* These start a record; add any other fields, then writer_end(). */
void range_begin(struct writer *writer, const struct range *range);
void branch_begin(struct writer *writer, const struct branch *branch);

#endif
