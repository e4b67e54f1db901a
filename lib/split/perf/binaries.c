#include "split/perf/binaries.h"

#include "base/number.h"
#include "split/perf/simpleperf_file.pb-c.h"

enum { BUILD_ID_SIZE = 20 };

struct id_owner {
	uint32_t key; /* the build id */
	size_t binary;
};

struct perf_binaries perf_binaries_new(void)
{
	return (struct perf_binaries){.table = TABLE_OF(struct perf_binary),
				      .kernel_ids = TABLE_OF(struct id_owner)};
}

void perf_binaries_free(struct perf_binaries *binaries)
{
	names_free(&binaries->names);
	table_free(&binaries->table);
	table_free(&binaries->kernel_ids);
	VEC_FREE(&binaries->symbols);
	arena_free(&binaries->symbol_names);
	buffer_free(&binaries->kallsyms);
}

struct perf_binary *perf_binaries_add(struct perf_binaries *binaries, const char *path)
{
	uint32_t key =
		names_intern(&binaries->names,
			     text_starts_with(path, PERF_KERNEL_PATH) ? PERF_KERNEL_PATH : path);
	bool added;
	struct perf_binary *binary = table_add(&binaries->table, &key, &added);

	if (added) {
		binary->type = PERF_FILE_UNKNOWN;
		binary->offset = PERF_NO_OFFSET;
	}
	return binary;
}

bool perf_path_is_module(const char *path)
{
	if (*path == '[')
		return !text_starts_with(path, PERF_KERNEL_PATH);
	return text_ends_with(path, ".ko") || strstr(text_base_name(path), ".ko.");
}

uint32_t perf_binaries_intern_id(struct perf_binaries *binaries, const uint8_t *id, size_t size)
{
	char text[2 * BUILD_ID_SIZE + 1];

	text_from_bytes(text, id, min_u64(size, BUILD_ID_SIZE));
	return build_id_length(text) ? names_intern(&binaries->names, text) : 0;
}

/* One module may be listed as "[a_b]" and as "/lib/a-b.ko.xz". */
static bool same_module(const char *left, const char *right)
{
	const char *a = text_base_name(left) + (*left == '['),
		   *b = text_base_name(right) + (*right == '[');
	const size_t length = strcspn(a, ".]");

	if (length != strcspn(b, ".]"))
		return false;
	for (size_t i = 0; i < length; i++)
		if (a[i] != b[i] && !(strchr("-_", a[i]) && strchr("-_", b[i])))
			return false;
	return true;
}

/* Some recorders give a module that has no id the one that they read last. */
static void note_kernel_id(struct perf_binaries *binaries, struct perf_binary *binary, uint32_t id)
{
	bool added;
	struct id_owner *owner = table_add(&binaries->kernel_ids, &id, &added);
	struct perf_binary *first;

	if (added)
		owner->binary = table_index(&binaries->table, binary);
	first = table_at(&binaries->table, owner->binary);
	if (same_module(names_text(&binaries->names, first->key),
			names_text(&binaries->names, binary->key)))
		return;
	first->shares_id = binary->shares_id = true;
	first->build_id = binary->build_id = 0;
}

const struct perf_binary *perf_binaries_read_build_id(struct perf_binaries *binaries, uint16_t misc,
						      struct cursor *body)
{
	const uint8_t *fixed = cursor_take(body, 4 + BUILD_ID_SIZE + 4);
	const char *path = cursor_text(body);
	unsigned mode = misc & PERF_MODE;
	struct perf_binary *binary;
	uint32_t id;

	if (!fixed || mode == PERF_MODE_GUEST_KERNEL || mode == PERF_MODE_GUEST_USER)
		return NULL;
	id = perf_binaries_intern_id(binaries, fixed + 4,
				     misc & PERF_BUILD_ID_SIZE ? fixed[4 + BUILD_ID_SIZE]
							       : BUILD_ID_SIZE);
	if (!id)
		return NULL;
	/* perf files the kernel's id under the vmlinux that it found. */
	if (mode == PERF_MODE_KERNEL && text_starts_with(text_base_name(path), "vmlinu"))
		path = PERF_KERNEL_PATH;
	binary = perf_binaries_add(binaries, path);
	if (mode == PERF_MODE_KERNEL &&
	    (perf_path_is_module(path) || text_starts_with(path, PERF_KERNEL_PATH)))
		note_kernel_id(binaries, binary, id);
	if (binary->shares_id)
		return NULL;
	if (!binary->build_id)
		binary->build_id = id;
	binary->several_ids |= !build_id_equal(names_text(&binaries->names, binary->build_id),
					       names_text(&binaries->names, id));
	return binary;
}

static bool read_build_id_entry(struct perf_binaries *binaries, struct cursor *section)
{
	const uint8_t *header = cursor_take(section, PERF_HEADER_SIZE);
	size_t size = header ? load_u16(header + 6) - (size_t)PERF_HEADER_SIZE : 0;
	struct cursor body = cursor_part(section, size);

	if (!header || section->overrun)
		return false;
	perf_binaries_read_build_id(binaries, load_u16(header + 4), &body);
	return !body.overrun;
}

static void add_symbol(struct perf_binaries *binaries, const struct perf_binary *binary,
		       uint64_t vaddr, uint32_t size, const char *name)
{
	if (name && *name)
		VEC_PUSH(&binaries->symbols,
			 (struct perf_symbol){
				 (uint32_t)table_index(&binaries->table, binary), size, vaddr,
				 arena_text(&binaries->symbol_names, name, strlen(name))});
}

static struct perf_binary *add_file(struct perf_binaries *binaries, const char *path, uint32_t type,
				    uint64_t min_vaddr)
{
	struct perf_binary *binary = perf_binaries_add(binaries, path);

	binary->type = (enum perf_file_type)min_u64(type, PERF_FILE_UNKNOWN);
	binary->min_vaddr = min_vaddr;
	return binary;
}

static bool read_file_entry(struct perf_binaries *binaries, struct cursor *section)
{
	struct cursor entry = cursor_part(section, cursor_u32(section));
	const char *path = cursor_text(&entry);
	uint32_t type = cursor_u32(&entry);
	struct perf_binary *binary = add_file(binaries, path, type, cursor_u64(&entry));

	for (uint32_t count = cursor_u32(&entry); count && !entry.overrun; count--) {
		uint64_t vaddr = cursor_u64(&entry);
		uint32_t size = cursor_u32(&entry);

		add_symbol(binaries, binary, vaddr, size, cursor_text(&entry));
	}
	/* Older releases stop before the offset. */
	if ((type == PERF_FILE_ELF || type == PERF_FILE_MODULE) && entry.left >= 8)
		binary->offset = cursor_u64(&entry);
	return !entry.overrun;
}

static bool read_file2_entry(struct perf_binaries *binaries, struct cursor *section)
{
	struct cursor bytes = cursor_part(section, cursor_u32(section));
	SimpleperfFile__Entry *entry =
		bytes.overrun ? NULL : simpleperf_file__entry__unpack(NULL, bytes.left, bytes.at);
	struct perf_binary *binary;

	if (!entry)
		return false;
	binary = add_file(binaries, entry->path ? entry->path : "", entry->type, entry->min_vaddr);
	if (entry->elf || entry->module)
		binary->offset = (entry->elf ? entry->elf : entry->module)->value;
	for (size_t i = 0; i < entry->n_symbols; i++)
		add_symbol(binaries, binary, entry->symbols[i]->vaddr, entry->symbols[i]->size,
			   entry->symbols[i]->name);
	simpleperf_file__entry__free_unpacked(entry, NULL);
	return true;
}

int perf_binaries_read_features(struct perf_binaries *binaries,
				const struct perf_features *features, struct error *error)
{
	static const struct {
		enum perf_feature feature;
		const char *name;
		bool (*read_entry)(struct perf_binaries *binaries, struct cursor *section);
	} lists[] = {
		{PERF_FEATURE_BUILD_IDS, "the list of build ids", read_build_id_entry},
		{PERF_FEATURE_FILE, "the FILE feature", read_file_entry},
		{PERF_FEATURE_FILE2, "the FILE2 feature", read_file2_entry},
	};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		struct cursor section = perf_feature(features, lists[i].feature);

		for (size_t size = section.left; section.left;) {
			struct file_extent place = features->sections[lists[i].feature].place;

			place.offset += size - section.left;
			if (lists[i].read_entry(binaries, &section))
				continue;
			error_set(error, "damaged: an entry of %s", lists[i].name);
			return perf_fail_at(&place, error);
		}
	}
	return 0;
}
