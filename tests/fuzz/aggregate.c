/* Any bytes as records into a partial profile, which must not depend on their spelling and must
 * read back as itself. What gets that far goes into every other format. */
#include "support/aggregate.h"
#include "aggregate/format/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool makes_partial(const struct buffer *records)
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
	return done;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct buffer records = {.bytes = (uint8_t *)bytes, .size = size};
	struct buffer profile = {0};

	if (makes_partial(&records))
		for (const struct format *const *format = formats; *format; format++)
			aggregate_bytes(*format, &records, &profile);
	buffer_free(&profile);
	return 0;
}
