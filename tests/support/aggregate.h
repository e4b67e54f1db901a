/* Runs fdo-aggregate in this process, from memory to memory. */
#ifndef SUPPORT_AGGREGATE_H
#define SUPPORT_AGGREGATE_H

#include "aggregate/profile/format.h"
#include "base/buffer.h"

/* With --allow-empty. Appends the profile or, when it returns false, the message. */
bool aggregate_bytes(const struct format *format, const struct buffer *records, struct buffer *out);

/* Appends the records with a space after each line, which keeps them from record/scan.h. */
void aggregate_respell(const struct buffer *records, struct buffer *out);

bool aggregate_same(const struct buffer *a, const struct buffer *b);

#endif
