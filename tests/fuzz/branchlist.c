/* Any bytes as a simpleperf branch list. */
#include "split/branch_list.h"
#include "support/container.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	container_try_bytes(&branchlist_container, bytes, size);
	return 0;
}
