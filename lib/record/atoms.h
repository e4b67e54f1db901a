/* The atoms record: one entry of a simpleperf branch list. */
#ifndef RECORD_ATOMS_H
#define RECORD_ATOMS_H

#include "record/writer.h"

enum { ATOMS_LIMIT = 15 << 20 }; /* atoms in one entry, which must fit in a line */

struct atoms_record {
	const char *path;
	const char *build_id, *kind; /* or NULL */
	uint64_t vaddr;
	bool thumb, has_kernel_start;
	uint64_t kernel_start;
	const char *atoms; /* 'E' and 'N', oldest first */
	uint64_t count;
};

/* The texts last as long as the record. */
int atoms_read(const struct record *record, struct atoms_record *entry, struct error *error);
void atoms_write(struct writer *writer, const struct atoms_record *entry);

#endif
