/* Any bytes as a Perfetto trace. */
#include "split/perfetto/perfetto.h"
#include "support/container.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	container_try_bytes(&perfetto_container, bytes, size);
	return 0;
}
