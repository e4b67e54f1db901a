/* Compresses a file at two levels, and expands it again. */
#include "file.h"

#include <zlib.h>

int main(int argc, char **argv)
{
	static Bytef packed[2 * FILE_LIMIT], unpacked[FILE_LIMIT];
	size_t size;
	const Bytef *text = (const Bytef *)read_file(argv[argc - 1], &size);

	for (int level = 1; level <= 6; level += 5) {
		uLongf packed_size = sizeof packed, unpacked_size = sizeof unpacked;

		if (compress2(packed, &packed_size, text, size, level) ||
		    uncompress(unpacked, &unpacked_size, packed, packed_size))
			return EXIT_FAILURE;
		printf("%lu %lx\n", packed_size, crc32(0, unpacked, unpacked_size));
	}
	return EXIT_SUCCESS;
}
