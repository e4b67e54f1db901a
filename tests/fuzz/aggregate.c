/* Any bytes as records, into one format of fdo-aggregate and into a partial profile. That must not
 * depend on the spelling, and must read back as itself. */
#include "support/aggregate.h"
#include "format/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_partial(const struct buffer *records)
{
	struct buffer partial = {0}, respelled = {0}, slowly = {0}, again = {0};
	bool done = aggregate_bytes(&ndjson_format, records, &partial);

	aggregate_respell(records, &respelled);
	if (aggregate_bytes(&ndjson_format, &respelled, &slowly) != done)
		abort();
	if (done && (!aggregate_bytes(&ndjson_format, &partial, &again) ||
		     !aggregate_same(&partial, &slowly) || !aggregate_same(&partial, &again)))
		abort();
	buffer_free(&partial);
	buffer_free(&respelled);
	buffer_free(&slowly);
	buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct buffer records = {.bytes = (uint8_t *)bytes, .size = size};
	struct buffer profile = {0};
	size_t count = 1;

	while (formats[count])
		count++;
	aggregate_bytes(formats[size % count], &records, &profile);
	buffer_free(&profile);
	check_partial(&records);
	return 0;
}
