/* Stands in for libFuzzer: gives a target each file named, with any compiler. */
#include "base/file.h"
#include "base/memory.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv)
{
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	for (int i = 1; i < argc; i++) {
		struct mapped_file file;
		struct error error;
		uint8_t *copy;

		fprintf(stderr, "# %s\n", argv[i]);
		if (file_map(&file, argv[i], &error)) {
			fprintf(stderr, "%s\n", error.message);
			return EXIT_FAILURE;
		}
		/* On the heap and of the exact size, so that ASan sees a read past the end. */
		copy = must_memdup(file.size ? (const void *)file.bytes : "", file.size);
		LLVMFuzzerTestOneInput(copy, file.size);
		free(copy);
		file_unmap(&file);
	}
	return EXIT_SUCCESS;
}
