#include "split/perf/features.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdio.h>

/* The largest feature section that is read whole, in MiB. */
enum { FEATURE_LIMIT = 1024 };

static const bool read_whole[PERF_FEATURES] = {
	[PERF_FEATURE_BUILD_IDS] = true,   [PERF_FEATURE_RELEASE] = true,
	[PERF_FEATURE_ARCH] = true,	   [PERF_FEATURE_CPUID] = true,
	[PERF_FEATURE_COMMAND] = true,	   [PERF_FEATURE_EVENT_NAMES] = true,
	[PERF_FEATURE_DIRECTORY] = true,   [PERF_FEATURE_FILE] = true,
	[PERF_FEATURE_META_INFO] = true,   [PERF_FEATURE_FILE2] = true,
	[PERF_FEATURE_BRANCH_LIST] = true,
};

int perf_features_load(struct perf_features *features, unsigned feature,
		       const struct file_extent *place, struct error *error)
{
	struct perf_section *section = &features->sections[feature];

	section->present = true;
	section->place = *place;
	if (!read_whole[feature] || !place->size)
		return 0;
	if (place->size > (uint64_t)FEATURE_LIMIT << 20) {
		error_set(error, "feature %u is larger than the limit of %d MiB", feature,
			  FEATURE_LIMIT);
		return perf_fail_at(place, error);
	}
	if (extent_read(place, 0, buffer_reserve(&section->bytes, place->size), place->size, error))
		return -1;
	section->bytes.size = place->size;
	return 0;
}

void perf_features_read_record(struct perf_features *features, struct perf_record *record)
{
	uint64_t feature = cursor_u64(&record->body);
	struct perf_section *section;

	if (feature >= PERF_FEATURES || !read_whole[feature])
		return;
	section = &features->sections[feature];
	section->present = true;
	section->place = record->place;
	section->bytes.size = 0;
	buffer_append(&section->bytes, record->body.at, record->body.left);
}

void perf_features_free(struct perf_features *features)
{
	for (size_t i = 0; i < PERF_FEATURES; i++)
		buffer_free(&features->sections[i].bytes);
}

struct cursor perf_feature(const struct perf_features *features, enum perf_feature feature)
{
	const struct buffer *bytes = &features->sections[feature].bytes;

	return (struct cursor){.at = bytes->size ? bytes->bytes : (const uint8_t *)"",
			       .left = bytes->size};
}

/* A length, then text padded with NULs. "" if it is not that. */
static const char *take_string(struct cursor *cursor)
{
	struct cursor text = cursor_part(cursor, cursor_u32(cursor));

	return cursor_text(&text);
}

const char *perf_feature_text(const struct perf_features *features, enum perf_feature feature)
{
	struct cursor section = perf_feature(features, feature);
	const char *text = take_string(&section);

	return *text ? text : NULL;
}

const char *perf_feature_meta(const struct perf_features *features, const char *key)
{
	struct cursor section = perf_feature(features, PERF_FEATURE_META_INFO);

	while (section.left) {
		const char *name = cursor_text(&section);
		const char *value = cursor_text(&section);

		if (strcmp(name, key) == 0)
			return value;
	}
	return NULL;
}

bool perf_features_are_simpleperf(const struct perf_features *features)
{
	struct cursor command = perf_feature(features, PERF_FEATURE_COMMAND);

	for (size_t i = PERF_FEATURE_FILE; i < PERF_FEATURES; i++)
		if (features->sections[i].present)
			return true;
	/* Its first releases had no features of their own. */
	cursor_u32(&command);
	return text_starts_with(text_base_name(take_string(&command)), "simpleperf");
}

static void name_as_perf_did(struct cursor section, struct perf_events *events)
{
	uint32_t count = cursor_u32(&section);
	uint32_t attr_size = cursor_u32(&section);

	for (size_t i = 0; i < count && i < events->list.count; i++) {
		uint64_t ids;
		const char *name;

		cursor_take(&section, attr_size);
		ids = cursor_u32(&section);
		name = take_string(&section);
		cursor_take(&section, 8 * ids);
		if (*name)
			perf_event_set_name(&events->list.items[i], name, strlen(name));
	}
}

/* Lines of "name,type,config". */
static void name_as_simpleperf_did(const char *lines, struct perf_event *event)
{
	char key[64];
	size_t key_length = (size_t)snprintf(key, sizeof key, ",%" PRIu32 ",%" PRIu64, event->type,
					     event->config);

	while (*lines) {
		size_t length = strcspn(lines, "\n");

		if (length > key_length && !memcmp(lines + length - key_length, key, key_length)) {
			perf_event_set_name(event, lines, length - key_length);
			return;
		}
		lines += length + (lines[length] == '\n');
	}
}

void perf_features_name_events(const struct perf_features *features, struct perf_events *events)
{
	const char *lines = perf_feature_meta(features, "event_type_info");

	name_as_perf_did(perf_feature(features, PERF_FEATURE_EVENT_NAMES), events);
	VEC_EACH (event, &events->list)
		name_as_simpleperf_did(lines ? lines : "", event);
}

void perf_features_command(const struct perf_features *features, struct buffer *text)
{
	struct cursor section = perf_feature(features, PERF_FEATURE_COMMAND);

	for (uint32_t count = cursor_u32(&section); count && section.left; count--)
		buffer_printf(text, "%s%s", text->size ? " " : "", take_string(&section));
}
