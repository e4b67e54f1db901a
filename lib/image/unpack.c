#include "image/unpack.h"

#include "base/decompress.h"
#include "base/memory.h"
#include "base/text.h"

const char *unpack_suffix(const char *path)
{
	static const char *const suffixes[] = {".xz", ".gz", ".zst"};

	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (text_ends_with(path, suffixes[i]))
			return path + strlen(path) - strlen(suffixes[i]);
	return NULL;
}

int unpack(const uint8_t *bytes, size_t size, struct buffer *out, struct error *error)
{
	if (!decompress(bytes, size, UNPACK_LIMIT, out, error))
		return 0;
	return out->size > UNPACK_LIMIT ? -1 : error_set(error, "the compressed data is damaged");
}
