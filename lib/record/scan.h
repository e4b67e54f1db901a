/* Reads range and branch records straight from their text, several times faster than through
 * fields. Only the spelling that our stages write is taken: any other gives NULL, valid or not, and
 * is for reader_next(). The text must be followed as json_scan() asks. */
#ifndef RECORD_SCAN_H
#define RECORD_SCAN_H

#include "record/counted.h"

/* These take what range_begin() and branch_begin() write, and return what follows it. */
const char *range_scan(const char *text, struct range *range);
const char *branch_scan(const char *text, struct branch *branch);

/* What va-resolve adds. A text is NULL if its field is absent. */
struct scanned_place {
	struct value vaddr; /* what follows the 0x, unchecked */
	struct value symbol;
};

/* Takes the rest of a record, of a range if `to` is NULL. Returns the start of the next line. */
const char *places_scan(const char *text, struct scanned_place *from, struct scanned_place *to);

#endif
