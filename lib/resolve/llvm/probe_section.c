#include "resolve/llvm/probe_section.h"

#include "record/function.h"

#include <md5.h>

enum {
	FLAG_KIND = 0x0f,
	FLAG_SENTINEL = 0x20,
	FLAG_DISCRIMINATOR = 0x40,
	FLAG_DELTA = 0x80,
};

struct body_reader {
	struct cursor bytes;
	uint64_t address; /* of the last probe */
	uint64_t symbol_guid;
	/* Unset when a body is only skipped. */
	const struct table *descriptors;
	struct probed_function *function;
	uint64_t vaddr;
};

uint64_t probe_guid(const char *name)
{
	uint8_t digest[MD5_DIGEST_LENGTH];
	MD5_CTX context;

	MD5Init(&context);
	MD5Update(&context, (const uint8_t *)name, strlen(name));
	MD5Final(digest, &context);
	return load_u64(digest);
}

bool probe_descriptors_read(struct cursor section, struct table *descriptors, struct names *names)
{
	while (section.left) {
		uint64_t guid = cursor_u64(&section), checksum = cursor_u64(&section);
		uint64_t length = cursor_uleb128(&section);
		const char *name = (const char *)cursor_take(&section, length);

		if (section.overrun || !length || memchr(name, '\0', length))
			return false;
		struct probe_descriptor *descriptor = table_add(descriptors, &guid, NULL);

		if (!descriptor->name)
			*descriptor = (struct probe_descriptor){
				guid, checksum,
				names_text(names, names_intern_span(names, name, length))};
	}
	return true;
}

static bool read_probe(struct body_reader *reader, uint32_t scope)
{
	uint64_t id = cursor_uleb128(&reader->bytes);
	uint8_t flags = cursor_u8(&reader->bytes);

	if (flags & FLAG_DELTA)
		reader->address += (uint64_t)cursor_sleb128(&reader->bytes);
	else if (flags & FLAG_SENTINEL)
		reader->symbol_guid = cursor_u64(&reader->bytes);
	else
		reader->address = cursor_u64(&reader->bytes);
	uint64_t discriminator = flags & FLAG_DISCRIMINATOR ? cursor_uleb128(&reader->bytes) : 0;
	uint64_t at = reader->address - reader->vaddr;

	if (reader->bytes.overrun || (id | discriminator) > UINT32_MAX ||
	    (flags & FLAG_KIND) > PROBE_DIRECT_CALL)
		return false;
	if (scope != UINT32_MAX && !(flags & FLAG_SENTINEL) && at < reader->function->size)
		VEC_PUSH(&reader->function->probes,
			 (struct probe){(uint32_t)at, scope, (uint32_t)id, (uint32_t)discriminator,
					flags & FLAG_KIND});
	return true;
}

/* UINT32_MAX if the body is left out. */
static uint32_t add_scope(struct body_reader *reader, uint64_t guid, uint32_t parent, uint32_t site)
{
	const struct probe_descriptor *descriptor =
		parent == UINT32_MAX ? NULL : table_find(reader->descriptors, &guid);

	if (!descriptor)
		return UINT32_MAX;
	VEC_PUSH(&reader->function->scopes,
		 (struct probe_scope){descriptor->name, descriptor->checksum, parent, site});
	return (uint32_t)reader->function->scopes.count - 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by LINES_DEPTH_LIMIT */
static bool read_body(struct body_reader *reader, uint32_t parent, uint32_t site, size_t depth)
{
	uint32_t scope = add_scope(reader, cursor_u64(&reader->bytes), parent, site);
	uint64_t probes = cursor_uleb128(&reader->bytes);
	uint64_t inlined = cursor_uleb128(&reader->bytes);

	if (reader->bytes.overrun || depth == LINES_DEPTH_LIMIT)
		return false;
	for (; probes; probes--)
		if (!read_probe(reader, scope))
			return false;
	for (; inlined; inlined--) {
		uint64_t call = cursor_uleb128(&reader->bytes);

		if (call > UINT32_MAX || !read_body(reader, scope, (uint32_t)call, depth + 1))
			return false;
	}
	return true;
}

bool probe_body_skip(struct cursor *section, uint64_t *guid, uint64_t *symbol_guid)
{
	struct cursor first = *section;
	struct body_reader reader = {*section, .symbol_guid = *guid = cursor_u64(&first)};
	bool whole = read_body(&reader, UINT32_MAX, 0, 0);

	*section = reader.bytes;
	*symbol_guid = reader.symbol_guid;
	return whole;
}

void probe_body_read(struct cursor body, const struct table *descriptors, uint64_t vaddr,
		     struct probed_function *function)
{
	struct body_reader reader = {body, .address = vaddr, .descriptors = descriptors,
				     .function = function, .vaddr = vaddr};

	read_body(&reader, 0, 0, 0);
}
