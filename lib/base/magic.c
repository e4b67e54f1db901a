#include "base/magic.h"

#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct {
	const char *start;
	enum magic magic;
} signatures[] = {
	{"\x1f\x8b", MAGIC_GZIP},
	{"\3757zXZ", MAGIC_XZ},
	{"\x28\xb5\x2f\xfd", MAGIC_ZSTD},
	{"\x50\x2a\x4d\x18", MAGIC_ZSTD}, /* a skippable frame, with which pzstd begins */
	{"BZh", MAGIC_BZIP2},
	{"PK\3\4", MAGIC_ZIP},
	{"\177ELF", MAGIC_ELF},
	{"{", MAGIC_JSON},
	{BYTE_ORDER_MARK "{", MAGIC_JSON},
	{"\xff\xfe", MAGIC_UTF16},
	{"\xfe\xff", MAGIC_UTF16},
	{"PERFILE2", MAGIC_PERF},
	{"2ELIFREP", MAGIC_PERF_BIG_ENDIAN},
	{"PERFFILE", MAGIC_PERF_VERSION_1},
	{"simpleperf:", MAGIC_BRANCH_LIST},
};

static bool begins_with(const void *bytes, size_t size, const char *start)
{
	return size >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

enum magic magic_of(const void *bytes, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(signatures); i++)
		if (begins_with(bytes, size, signatures[i].start))
			return signatures[i].magic;
	return MAGIC_NONE;
}

size_t magic_byte_order_mark(const void *bytes, size_t size)
{
	return begins_with(bytes, size, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}
