/* Any bytes as a perf.data. */
#include "split/perf/perf.h"
#include "support/container.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	container_try_bytes(&perf_container, bytes, size);
	return 0;
}
