#include "split/snapshot/snapshot.h"

#include "base/file.h"
#include "split/snapshot/buffer.h"
#include "split/snapshot/devices.h"
#include "split/snapshot/ini_file.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

static const char index_name[] = "snapshot.ini";

/* Indexed by the format. */
static const char *const format_names[] = {
	[BUFFER_RAW] = "source_data",
	[BUFFER_FRAMED] = "coresight",
	[BUFFER_DSTREAM] = "dstream_coresight",
};

struct listed_buffer {
	const struct ini_entry *name, *files, *format;
	VEC(const struct device *) sources;
};

struct snapshot {
	struct input *input;
	struct ini_file index, metadata;
	struct devices devices;
	VEC(struct listed_buffer) buffers;
	uint32_t unit_count;
	size_t missing_buffers;
};

static int read_index(struct snapshot *snapshot, struct error *error)
{
	struct devices *devices = &snapshot->devices;
	const struct ini_file *index = &snapshot->index;
	const struct ini_entry *version;
	const struct ini_entry *metadata;

	if (ini_file_read(&snapshot->index, devices_path(devices, index_name), error) ||
	    ini_find(ini_all(index), "snapshot", "version", &version, error) ||
	    ini_require(ini_all(index), "trace", "metadata", &metadata, error))
		return -1;
	if (version && strtoul(version->value, NULL, 10) > 1) {
		error_set(error, "'%s' is later than 1, the one that is supported", version->value);
		return ini_blame(index, version, error);
	}
	INI_EACH (entry, ini_all(index))
		if (ini_in_section(entry, "device_list") &&
		    devices_read(devices, entry->value, error))
			return ini_blame(index, entry, error);
	return ini_file_read(&snapshot->metadata, devices_path(devices, metadata->value), error);
}

static struct listed_buffer *find_buffer(struct snapshot *snapshot, const char *name)
{
	VEC_EACH (buffer, &snapshot->buffers)
		if (strcasecmp(buffer->name->value, name) == 0)
			return buffer;
	return NULL;
}

static int list_buffers(struct snapshot *snapshot, struct error *error)
{
	struct ini_span all = ini_all(&snapshot->metadata);
	const struct ini_entry *list;
	const char *section;

	if (ini_require(all, "trace_buffers", "buffers", &list, error))
		return -1;
	for (const char *rest = list->value;
	     (section = ini_next_item(&rest, &snapshot->devices.texts));) {
		struct listed_buffer buffer = {0};

		if (ini_require(all, section, "name", &buffer.name, error) ||
		    ini_require(all, section, "file", &buffer.files, error) ||
		    ini_find(all, section, "format", &buffer.format, error))
			return -1;
		if (find_buffer(snapshot, buffer.name->value)) {
			error_set(error, "two buffers are called '%s'", buffer.name->value);
			return ini_blame(all.file, list, error);
		}
		if (snapshot->buffers.count == SNAPSHOT_BUFFER_LIMIT) {
			error_set(error, "more than the limit of %d", SNAPSHOT_BUFFER_LIMIT);
			return ini_blame(all.file, list, error);
		}
		VEC_PUSH(&snapshot->buffers, buffer);
	}
	return 0;
}

static void add_source(struct listed_buffer *buffer, const struct device *source)
{
	VEC_EACH (known, &buffer->sources)
		if (*known == source)
			return;
	VEC_PUSH(&buffer->sources, source);
}

/* Debuggers list links to what they did not save. Trace that this leaves unowned becomes a gap. */
static void link_source(struct snapshot *snapshot, const struct ini_entry *entry)
{
	const struct device *source = devices_find(&snapshot->devices, entry->key);
	const char *rest = entry->value;
	const char *name;

	while (source && source->is_source &&
	       (name = ini_next_item(&rest, &snapshot->devices.texts))) {
		struct listed_buffer *buffer = find_buffer(snapshot, name);

		if (buffer)
			add_source(buffer, source);
	}
}

static void link_core(struct snapshot *snapshot, const struct ini_entry *entry)
{
	const struct device *core = devices_find(&snapshot->devices, entry->key);
	const char *rest = entry->value;
	const char *name;

	while (core && (name = ini_next_item(&rest, &snapshot->devices.texts))) {
		struct device *source = devices_find(&snapshot->devices, name);

		if (source)
			source->traced_core = core;
	}
}

static void link_devices(struct snapshot *snapshot)
{
	bool linked = false;

	INI_EACH (entry, ini_all(&snapshot->metadata)) {
		if (ini_in_section(entry, "core_trace_sources"))
			link_core(snapshot, entry);
		if (ini_in_section(entry, "source_buffers")) {
			link_source(snapshot, entry);
			linked = true;
		}
	}
	if (linked || snapshot->buffers.count != 1)
		return;
	VEC_EACH (device, &snapshot->devices.list)
		if (device->is_source)
			add_source(snapshot->buffers.items, device);
}

static int add_unit(struct snapshot *snapshot, struct trace_buffer *buffer,
		    const struct device *source, struct error *error)
{
	const struct device *core = source->traced_core;
	struct unit unit;

	if (source_unit(&unit, source->type, &source->registers, error))
		return error_prefix(error, "%s: section [regs]", source->path);
	if (snapshot->unit_count == UNIT_LIMIT)
		return error_set(error, "%s: more than the limit of %d trace units",
				 snapshot->metadata.path, UNIT_LIMIT);
	unit.id = snapshot->unit_count++;
	unit.sink = buffer->sink;
	snprintf(unit.name, sizeof unit.name, "%s", source->name);
	if (core) {
		unit.cpu = core->core;
		source_set_core(&unit, core->type);
	}
	if (unit.cpu < 0 && unit.protocol != PROTOCOL_OTHER)
		remark("%s: section [core_trace_sources] gives '%s' no device of class core",
		       snapshot->metadata.path, source->name);
	unit.pid = memory_map_pid(&snapshot->devices.memory, unit.cpu);
	VEC_PUSH(&buffer->units, unit);
	return 0;
}

static int open_files(struct snapshot *snapshot, const char *list, struct trace_buffer *buffer,
		      struct error *error)
{
	const char *name;

	while ((name = ini_next_item(&list, &snapshot->devices.texts))) {
		struct file_extent extent = {.name = devices_path(&snapshot->devices, name)};

		if (buffer->extents.count == BUFFER_FILE_LIMIT)
			return error_set(error, "more than the limit of %d", BUFFER_FILE_LIMIT);
		extent.fd = file_open(extent.name, &extent.size, error);
		if (extent.fd < 0)
			return -1;
		VEC_PUSH(&buffer->extents, extent);
	}
	return buffer->extents.count ? 0 : error_set(error, "no file is named");
}

/* False for a format that we do not know. */
static bool choose_format(struct trace_buffer *buffer, const struct ini_entry *format)
{
	for (size_t i = 0; format && i < COUNT_OF(format_names); i++)
		if (format_names[i] && strcasecmp(format_names[i], format->value) == 0)
			buffer->format = (enum buffer_format)i;
	return !format || buffer->format != BUFFER_UNSTATED;
}

/* Turns the message in `error` into a gap, so that the other buffers are still read. */
static int skip_buffer(struct snapshot *snapshot, const struct trace_buffer *buffer,
		       const struct ini_entry *culprit, enum gap_reason reason, struct error *error)
{
	struct gap gap = {.reason = reason, .detail = error->message};

	ini_blame(&snapshot->metadata, culprit, error);
	if (++snapshot->missing_buffers == snapshot->buffers.count)
		return -1;
	for (size_t i = 0; i < buffer->extents.count; i++)
		gap.bytes += buffer->extents.items[i].size;
	remark("%s; the buffer is left out", error->message);
	stream_gap(&snapshot->input->stream, &gap);
	return 0;
}

static int write_buffer(struct snapshot *snapshot, const struct listed_buffer *listed,
			struct trace_buffer *buffer, struct error *error)
{
	if (open_files(snapshot, listed->files->value, buffer, error))
		return skip_buffer(snapshot, buffer, listed->files, GAP_MISSING_AUX, error);
	if (!choose_format(buffer, listed->format)) {
		error_set(error, "'%s' is not coresight, dstream_coresight or source_data",
			  listed->format->value);
		return skip_buffer(snapshot, buffer, listed->format, GAP_UNSUPPORTED, error);
	}
	if (!listed->sources.count) {
		error_set(error, "section [source_buffers] gives '%s' no source among the devices",
			  listed->name->value);
		return skip_buffer(snapshot, buffer, listed->name, GAP_UNKNOWN_ID, error);
	}
	for (size_t i = 0; i < listed->sources.count; i++)
		if (add_unit(snapshot, buffer, listed->sources.items[i], error))
			return -1;
	if (trace_buffer_detect(buffer, error))
		return -1;
	return trace_buffer_write(buffer, snapshot->input, error);
}

static int write_snapshot(struct snapshot *snapshot, struct error *error)
{
	int result = 0;

	if (read_index(snapshot, error) || list_buffers(snapshot, error))
		return -1;
	link_devices(snapshot);
	input_begin(snapshot->input, "snapshot", NULL, -1);
	memory_map_write(&snapshot->devices.memory, snapshot->devices.core_count, snapshot->input);
	for (size_t i = 0; i < snapshot->buffers.count && !result; i++) {
		struct trace_buffer buffer = {.sink = i};

		result = write_buffer(snapshot, &snapshot->buffers.items[i], &buffer, error);
		VEC_EACH (extent, &buffer.extents)
			close(extent->fd);
		VEC_FREE(&buffer.extents);
		VEC_FREE(&buffer.units);
	}
	return result;
}

/* NULL unless the input is a directory with an index, or that index. */
static char *directory_of(const struct input *input)
{
	char *index = input->directory ? input_member(input, index_name) : must_strdup(input->path);

	if (index && strcmp(text_base_name(index), index_name) == 0) {
		index[strlen(index) - strlen(index_name)] = '\0';
		return index;
	}
	free(index);
	return NULL;
}

static bool recognise(const struct input *input)
{
	char *directory = directory_of(input);
	bool found = directory != NULL;

	free(directory);
	return found;
}

static int split(struct input *input, struct error *error)
{
	char *directory = directory_of(input);
	struct snapshot snapshot = {.input = input, .devices.directory = directory};
	int result = directory ? write_snapshot(&snapshot, error)
			       : error_set(error, "%s: %s has gone", input->name, index_name);

	VEC_EACH (buffer, &snapshot.buffers)
		VEC_FREE(&buffer->sources);
	VEC_FREE(&snapshot.buffers);
	ini_file_free(&snapshot.metadata);
	ini_file_free(&snapshot.index);
	devices_free(&snapshot.devices);
	free(directory);
	return result;
}

const struct container snapshot_container = {recognise, split};
