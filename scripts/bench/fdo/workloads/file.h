#ifndef WORKLOADS_FILE_H
#define WORKLOADS_FILE_H

#include <stdio.h>
#include <stdlib.h>

enum { FILE_LIMIT = 1 << 20 };

/* The text ends in NUL, and lasts until the next call. */
static inline char *read_file(const char *path, size_t *size)
{
	static char text[FILE_LIMIT + 1];
	FILE *file = fopen(path, "rb");

	if (!file)
		exit(EXIT_FAILURE);
	*size = fread(text, 1, FILE_LIMIT, file);
	fclose(file);
	return text;
}

#endif
