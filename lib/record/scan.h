/* Reads range, branch and stack records straight from their text, in 22 ns for a range where
 * json_scan() and fields take 170. Only the spelling that our stages write is taken: any other
 * gives NULL, valid or not, and is for reader_next(). The text must be followed as json_scan()
 * asks. */
#ifndef RECORD_SCAN_H
#define RECORD_SCAN_H

#include "record/counted.h"

/* These take what range_begin() and branch_begin() write, and return what follows it. */
const char *range_scan(const char *text, struct range *range);
const char *branch_scan(const char *text, struct branch *branch);

/* A stack record that has an image, a parent and a site, as nearly all do. */
struct scanned_stack {
	uint32_t id, parent, image;
	bool tail, interrupt;
	uint64_t offset, site, calls, count;
};

/* Takes what etm-decode writes, and returns what follows it. */
const char *stack_scan(const char *text, struct scanned_stack *stack);

/* What va-resolve adds. A text is NULL if its field is absent. */
struct scanned_place {
	struct value vaddr; /* what follows the 0x, unchecked */
	struct value symbol;
};

/* These take the rest of a record, and return the start of the next line. `to` is NULL for a range.
 */
const char *places_scan(const char *text, struct scanned_place *from, struct scanned_place *to);
const char *stack_places_scan(const char *text, struct scanned_place *function,
			      struct scanned_place *site);

#endif
