/* Any bytes as a snapshot: five .ini files, each ended by a form feed, and then data.bin. */
#include "split/snapshot/snapshot.h"
#include "support/container.h"

#include <stdio.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const char *const names[] = {"snapshot.ini", "trace.ini", "a.ini",
				    "b.ini",	    "c.ini",	 "data.bin"};

/* Text loses its slashes, so that it names no file outside the directory. */
static void save(const char *path, const uint8_t *bytes, size_t size, bool text)
{
	FILE *file = fopen(path, "w");

	if (!file)
		abort();
	for (size_t i = 0; i < size; i++) {
		bool leads_out = bytes[i] == '/' || (bytes[i] == '.' && i && bytes[i - 1] == '.');

		putc(text && leads_out ? '_' : bytes[i], file);
	}
	fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *directory = must_asprintf("%s/snapshot-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	char *paths[COUNT_OF(names)];
	struct input input = {.name = directory, .path = directory, .directory = true, .fd = -1};

	if (!mkdtemp(directory))
		abort();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		bool text = i + 1 < COUNT_OF(names);
		const uint8_t *end = text ? memchr(bytes, '\f', size) : NULL;
		size_t length = end ? (size_t)(end - bytes) : size;

		paths[i] = must_asprintf("%s/%s", directory, names[i]);
		save(paths[i], bytes, length, text);
		bytes += length + (end != NULL);
		size -= length + (end != NULL);
	}
	container_try(&snapshot_container, &input);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		unlink(paths[i]);
		free(paths[i]);
	}
	rmdir(directory);
	free(directory);
	return 0;
}
