/* Compresses a file, and expands it again. */
#include "file.h"

#include <bzlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	static char packed[2 * FILE_LIMIT], unpacked[FILE_LIMIT];
	unsigned packed_size = sizeof packed, unpacked_size = sizeof unpacked;
	size_t size;
	char *text = read_file(argv[argc - 1], &size);

	if (BZ2_bzBuffToBuffCompress(packed, &packed_size, text, size, 9, 0, 0) ||
	    BZ2_bzBuffToBuffDecompress(unpacked, &unpacked_size, packed, packed_size, 0, 0))
		return EXIT_FAILURE;
	printf("%u %u\n", packed_size, unpacked_size);
	return memcmp(text, unpacked, size) != 0;
}
