#include "split/perf/header.h"

#include "base/file.h"
#include "base/number.h"

#include <inttypes.h>

#define MAGIC "PERFILE2"

enum { FEATURELESS_HEADER_SIZE = 72, FILE_HEADER_SIZE = 104 };
enum { SECTION_SIZE = 16, ATTR_SIZE_LIMIT = 4096 };
/* The most ids of all events together. */
enum { ID_LIMIT = 1 << 22 };
/* How far into a file without a header its attributes are looked for. */
enum { SEARCH_LIMIT = 1 << 16 };

/* The header as it is stored. */
struct stored {
	char magic[8];
	uint64_t size, entry_size;
	struct section {
		uint64_t offset, size;
	} attrs, records, unused;
	uint8_t features[PERF_FEATURES / 8];
};

static int damaged(const struct file_extent *file, uint64_t at, const char *what,
		   struct error *error)
{
	return error_set(error, "%s: byte %" PRIu64 ": damaged: %s", file->name, at, what);
}

static int check_section(const struct file_extent *file, struct section section, const char *what,
			 struct error *error)
{
	if (section.offset <= file->size && section.size <= file->size - section.offset)
		return 0;
	return error_set(error,
			 "%s: byte %" PRIu64 ": the file is cut short or damaged: its %s should "
			 "reach byte %" PRIu64,
			 file->name, file->size, what,
			 add_saturating(section.offset, section.size));
}

/* The size of the attribute entry at `at`, if its ids start at `ids`; else 0. */
static size_t entry_with_ids(const uint8_t *bytes, size_t size, size_t at, uint64_t ids)
{
	size_t attr_size = size - at >= PERF_ATTR_SIZE_MIN ? load_u32(bytes + at + 4) : 0;

	if (attr_size < PERF_ATTR_SIZE_MIN || attr_size + SECTION_SIZE > size - at)
		return 0;
	return load_u64(bytes + at + attr_size) == ids ? attr_size + SECTION_SIZE : 0;
}

/* simpleperf leaves zeros in place of the header until it ends. After them come the ids, and then
 * the attributes, which point back at the ids; the records follow. */
static bool rebuild_from(const uint8_t *bytes, size_t size, struct stored *stored)
{
	static const struct stored zeros;
	uint64_t ids = FILE_HEADER_SIZE;
	size_t at = FILE_HEADER_SIZE;

	if (size < FILE_HEADER_SIZE || memcmp(bytes, &zeros, FILE_HEADER_SIZE) != 0)
		return false;
	while (at + 8 <= size && !entry_with_ids(bytes, size, at, ids))
		at += 8;
	*stored = (struct stored){.size = FILE_HEADER_SIZE,
				  .entry_size = entry_with_ids(bytes, size, at, ids),
				  .attrs.offset = at};
	while (stored->entry_size && entry_with_ids(bytes, size, at, ids) == stored->entry_size) {
		at += stored->entry_size;
		ids += load_u64(bytes + at - 8);
	}
	stored->attrs.size = at - stored->attrs.offset;
	stored->records.offset = at;
	return stored->attrs.size && ids == stored->attrs.offset;
}

static bool rebuild(const struct file_extent *file, struct stored *stored)
{
	size_t size = min_u64(file->size, SEARCH_LIMIT);
	uint8_t *bytes = must_malloc(size + 1);
	struct error ignored;
	bool found =
		!extent_read(file, 0, bytes, size, &ignored) && rebuild_from(bytes, size, stored);

	free(bytes);
	return found;
}

bool perf_header_has_magic(const uint8_t *head, size_t size)
{
	return size >= strlen(MAGIC) && memcmp(head, MAGIC, strlen(MAGIC)) == 0;
}

bool perf_header_is_of_pipe(struct cursor head)
{
	return head.left >= PERF_PIPE_HEADER_SIZE && perf_header_has_magic(head.at, head.left) &&
	       load_u64(head.at + offsetof(struct stored, size)) == PERF_PIPE_HEADER_SIZE;
}

bool perf_header_recognise(const struct file_extent *file)
{
	uint8_t head[sizeof MAGIC - 1];
	struct stored stored;
	struct error ignored;

	if (extent_read(file, 0, head, sizeof head, &ignored))
		return false;
	return perf_header_has_magic(head, sizeof head) || rebuild(file, &stored);
}

static int read_ids(const struct file_extent *file, struct section ids, struct perf_events *events,
		    struct error *error)
{
	uint8_t *bytes = must_malloc(ids.size + 1);
	int result = extent_read(file, ids.offset, bytes, ids.size, error);

	if (!result)
		perf_events_add_ids(events, (struct cursor){.at = bytes, .left = ids.size});
	free(bytes);
	return result;
}

static int read_events(const struct file_extent *file, const struct stored *stored,
		       struct perf_events *events, struct error *error)
{
	uint64_t size = stored->entry_size;
	uint64_t ids_left = 8 * (uint64_t)ID_LIMIT;
	uint8_t entry[ATTR_SIZE_LIMIT];

	if (size < PERF_ATTR_SIZE_MIN + SECTION_SIZE || size > sizeof entry ||
	    stored->attrs.size % size)
		return damaged(file, offsetof(struct stored, entry_size),
			       "an impossible size for event attributes", error);
	if (check_section(file, stored->attrs, "event attributes", error))
		return -1;
	for (uint64_t done = 0; done < stored->attrs.size; done += size) {
		uint64_t at = stored->attrs.offset + done;
		struct section ids;

		if (extent_read(file, at, entry, size, error))
			return -1;
		memcpy(&ids, entry + size - SECTION_SIZE, sizeof ids);
		if (check_section(file, ids, "event ids", error))
			return -1;
		if (events->list.count == PERF_EVENT_LIMIT || ids.size > ids_left)
			return error_set(error,
					 "%s: byte %" PRIu64
					 ": more than the limit of %d events with %d ids",
					 file->name, at, PERF_EVENT_LIMIT, ID_LIMIT);
		ids_left -= ids.size;
		perf_events_add(events, entry, size - SECTION_SIZE);
		if (read_ids(file, ids, events, error))
			return -1;
	}
	return 0;
}

static int read_features(const struct file_extent *file, const struct stored *stored,
			 struct perf_features *features, struct error *error)
{
	struct section entry = {stored->records.offset + stored->records.size, SECTION_SIZE};

	for (unsigned feature = 0; feature < PERF_FEATURES; feature++) {
		struct section section;

		if (!(stored->features[feature / 8] >> feature % 8 & 1))
			continue;
		if (check_section(file, entry, "table of features", error) ||
		    extent_read(file, entry.offset, &section, sizeof section, error) ||
		    check_section(file, section, "features", error) ||
		    perf_features_load(features, feature,
				       &(struct file_extent){file->fd, file->name, section.offset,
							     section.size, NULL},
				       error))
			return -1;
		entry.offset += SECTION_SIZE;
	}
	return 0;
}

/* With no records, the table of features follows at once, and points just past itself. */
static bool is_finished(const struct file_extent *file, const struct stored *stored)
{
	uint64_t table_end = stored->records.offset;
	struct error ignored;
	uint64_t first;

	if (stored->records.size)
		return true;
	for (size_t i = 0; i < sizeof stored->features; i++)
		table_end += SECTION_SIZE * (uint64_t)__builtin_popcount(stored->features[i]);
	return !extent_read(file, stored->records.offset, &first, sizeof first, &ignored) &&
	       first == table_end;
}

static int read_stored(const struct file_extent *file, struct stored *stored, struct error *error)
{
	*stored = (struct stored){0};
	if (check_section(file, (struct section){0, PERF_PIPE_HEADER_SIZE}, "header", error) ||
	    extent_read(file, 0, stored, PERF_PIPE_HEADER_SIZE, error))
		return -1;
	if (stored->size != PERF_PIPE_HEADER_SIZE && stored->size != FEATURELESS_HEADER_SIZE &&
	    stored->size < FILE_HEADER_SIZE)
		return damaged(file, offsetof(struct stored, size), "an impossible header size",
			       error);
	if (check_section(file, (struct section){0, stored->size}, "header", error))
		return -1;
	return extent_read(file, 0, stored, min_u64(stored->size, sizeof *stored), error);
}

int perf_header_read(struct perf_header *header, const struct file_extent *file,
		     struct perf_events *events, struct perf_features *features,
		     struct error *error)
{
	struct stored stored;

	header->rebuilt = rebuild(file, &stored);
	if (!header->rebuilt && read_stored(file, &stored, error))
		return -1;
	if (stored.size == PERF_PIPE_HEADER_SIZE) {
		header->layout = PERF_LAYOUT_PIPE;
		stored.records.offset = PERF_PIPE_HEADER_SIZE;
	} else if (read_events(file, &stored, events, error) ||
		   check_section(file, stored.records, "records", error)) {
		return -1;
	} else {
		header->layout =
			is_finished(file, &stored) ? PERF_LAYOUT_FILE : PERF_LAYOUT_UNFINISHED;
	}
	header->records = (struct file_extent){file->fd, file->name, stored.records.offset,
					       stored.records.size, NULL};
	if (header->layout == PERF_LAYOUT_FILE)
		return read_features(file, &stored, features, error);
	header->records.size = file->size - stored.records.offset;
	return 0;
}
