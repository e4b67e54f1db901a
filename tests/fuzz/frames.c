/* Any bytes as frames, in memory and from a port: the vector path, cut at random, must give what
 * the scalar path gives for the whole. */
#include "support/frames.h"
#include "arm/trace_port.h"
#include "base/simd.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static uint64_t digest_of(const uint8_t *bytes, size_t size, bool port, bool vector)
{
	struct deformatted result;

	simd_allow(vector);
	frames_deformat(&result, bytes, size, port, vector ? size : 0);
	if (result.disordered)
		abort();
	deformatted_free(&result);
	return result.digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	bool port = frame_port_recognise(bytes, size) ^ (size % 4 == 3);

	if (digest_of(bytes, size, port, false) != digest_of(bytes, size, port, true))
		abort();
	return 0;
}
