/* The `segments` of an image record. */
#ifndef RECORD_SEGMENTS_H
#define RECORD_SEGMENTS_H

#include "base/memory.h"
#include "record/writer.h"

/* A loaded part of a file. A module has one for each section of code. */
struct segment {
	uint64_t offset, vaddr, size;
	bool exec;
};

typedef VEC(struct segment) segment_list;

/* Appends those that the record has. A fault is left for record_check(). */
void segments_read(const struct record *image, segment_list *segments);
void segments_write(struct writer *out, const segment_list *segments);

#endif
