/* Any bytes as va-resolve's input. Whatever it writes must be valid input again. */
#include "base/file.h"
#include "resolve/stage.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static int resolve(int in, int out, bool lines)
{
	static const char *binaries[] = {"tests/fuzz/inputs/binary"};
	const struct resolve_options options = {
		.images.symfs = {binaries, 1, 1}, .framing.unframed = true, .lines = lines};
	struct error error;

	if (in < 0 || out < 0 || lseek(in, 0, SEEK_SET))
		abort();
	return resolve_streams(&options, in, out, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const int in = memfd_create("in", 0), once = memfd_create("once", 0),
		  twice = memfd_create("twice", 0);
	char *text = must_memdup(bytes, size);

	/* So that the only files that it can name are our own. */
	for (char *slash = text; (slash = memchr(slash, '/', size - (size_t)(slash - text)));)
		*slash = '_';
	remark_set_quiet(true);
	unsetenv("DEBUGINFOD_URLS");
	if (file_write_all(in, text, size) ||
	    (!resolve(in, once, size % 2) && resolve(once, twice, false)))
		abort();
	free(text);
	close(in);
	close(once);
	close(twice);
	return 0;
}
