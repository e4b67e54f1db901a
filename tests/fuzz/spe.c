/* Any bytes as SPE's packets. The records must not depend on how the bytes are cut into pieces. */
#include "arm/spe.h"
#include "base/number.h"
#include "split/perf/spe_sample.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct writer *samples_of(const uint8_t *bytes, size_t size, size_t piece, bool summed)
{
	struct writer *out = writer_new(-1);
	struct perf_sums *sums = perf_sums_new(out, summed);
	struct spe_sample sample = {.event = "arm_spe", .period = 1, .midr = 0x410fd0c0};
	struct spe_parser parser = {0};
	struct cursor rest = {.at = bytes};

	for (size_t given = 0; given < size; given += piece) {
		rest.left += min_u64(piece, size - given);
		while ((sample.record = spe_parse(&parser, &rest)))
			spe_sample_write(sums, &sample);
		if (rest.overrun || rest.left >= SPE_PACKET_MAX)
			abort();
	}
	perf_sums_flush(sums);
	perf_sums_free(sums);
	return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct writer *whole = samples_of(bytes, size, size, size % 2);
	struct writer *pieces = samples_of(bytes, size, 1 + size % 7, size % 2);
	size_t length = (size_t)(whole->at - whole->start);

	if (length != (size_t)(pieces->at - pieces->start) ||
	    (length && memcmp(whole->start, pieces->start, length) != 0))
		abort();
	writer_free(whole);
	writer_free(pieces);
	return 0;
}
