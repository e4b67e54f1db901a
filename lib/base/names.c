#include "base/names.h"

#include <string.h>

struct name {
	uint64_t key; /* the hash, or the next free number when two texts share one */
	const char *text;
	size_t length;
};

static const struct name *find(const struct names *names, const char *text, size_t length,
			       uint64_t *key)
{
	for (*key = hash_bytes(text, length);; ++*key) {
		const struct name *name = table_find(&names->table, key);

		if (!name || (name->length == length && memcmp(name->text, text, length) == 0))
			return name;
	}
}

static uint32_t number_of(const struct names *names, const struct name *name)
{
	return name ? (uint32_t)(name - (const struct name *)names->table.entries) + 1 : 0;
}

uint32_t names_intern_span(struct names *names, const char *text, size_t length)
{
	uint64_t key;
	const struct name *known = find(names, text, length, &key);
	struct name *name;

	if (known)
		return number_of(names, known);
	if (!names->table.entry_size)
		names->table = TABLE_OF(struct name);
	name = table_add(&names->table, &key, NULL);
	name->text = arena_text(&names->texts, text, length);
	name->length = length;
	return number_of(names, name);
}

uint32_t names_intern(struct names *names, const char *text)
{
	return text ? names_intern_span(names, text, strlen(text)) : 0;
}

uint32_t names_find(const struct names *names, const char *text)
{
	uint64_t key;

	return text ? number_of(names, find(names, text, strlen(text), &key)) : 0;
}

const char *names_text(const struct names *names, uint32_t number)
{
	return number ? ((const struct name *)names->table.entries)[number - 1].text : NULL;
}

const char *names_share(struct names *names, const char *text)
{
	return names_text(names, names_intern(names, text));
}

size_t names_count(const struct names *names)
{
	return names->table.count;
}

void names_free(struct names *names)
{
	table_free(&names->table);
	arena_free(&names->texts);
}
