/* Sums gaps by reason and by binary, and explains them to people. Zeroed, it is empty. */
#ifndef RECORD_LOSSES_H
#define RECORD_LOSSES_H

#include "base/names.h"
#include "record/gap.h"

struct losses {
	uint64_t count[GAP_REASONS], bytes[GAP_REASONS];
	uint32_t detail[GAP_REASONS]; /* of the first gap without a binary */
	bool details_differ[GAP_REASONS];
	struct table binaries;
	struct names names;
};

void losses_add(struct losses *losses, const struct gap *gap);
uint64_t losses_total(const struct losses *losses);
uint64_t losses_bytes(const struct losses *losses);

/* Appends a line for each reason, the commonest first, with the next step and the binaries most
 * missed. Each line begins with a newline and is indented. */
void losses_explain(const struct losses *losses, struct buffer *text);

void losses_free(struct losses *losses);

#endif
