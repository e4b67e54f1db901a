/* Any bytes as a perf.data, in a file and through a pipe. */
#include "split/perf/perf.h"
#include "split/perf/pipe.h"
#include "support/container.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	container_try_bytes(&perf_container, bytes, size);
	container_try_pipe(&perf_pipe_container, bytes, size);
	return 0;
}
