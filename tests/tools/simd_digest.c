/* Prints which vector instructions are in use, then digests of what base64 and the deformatter make
 * of seeded input. Needs only libc, so that it can be cross-built and its output compared. */
#include "base/base64.h"
#include "base/simd.h"
#include "base/table.h"
#include "support/frames.h"
#include "support/random.h"

#include <inttypes.h>
#include <stdio.h>

static void print_base64(uint64_t seed)
{
	uint8_t bytes[600];
	uint8_t decoded[sizeof bytes + 3];
	char text[sizeof bytes / 3 * 4];
	size_t size = 1 + random_below(&seed, sizeof bytes);
	size_t length;
	bool valid;

	random_fill(&seed, bytes, size);
	length = base64_encode(text, bytes, size);
	printf("base64 %" PRIx64, hash_bytes(text, length));

	size_t spoiled = random_below(&seed, length);

	text[spoiled] = (char)random_next(&seed);
	valid = base64_decode(decoded, &size, text, length);
	printf(" %d %" PRIx64 "\n", base64_is_valid(text, length),
	       valid ? hash_bytes(decoded, size) : 0);
}

static void print_frames(uint64_t seed)
{
	struct buffer frames = {0};
	struct deformatted result;

	frames_generate(&frames, seed, true);
	frames_deformat(&result, frames.bytes, frames.size, false, seed);
	printf("frames %" PRIx64 "\n", result.digest);
	deformatted_free(&result);
	buffer_free(&frames);
}

int main(void)
{
	puts(simd_name());
	for (uint64_t seed = 0; seed < 4000; seed++)
		print_base64(seed);
	for (uint64_t seed = 0; seed < 100; seed++)
		print_frames(seed);
	return 0;
}
