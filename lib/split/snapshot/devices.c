#include "split/snapshot/devices.h"

#include "split/snapshot/ini_file.h"

#include <strings.h>
#include <unistd.h>

static char *keep(struct devices *devices, const char *text)
{
	return arena_text(&devices->texts, text, strlen(text));
}

const char *devices_path(struct devices *devices, const char *name)
{
	const char *directory = *name == '/' ? "" : devices->directory;
	char *joined = must_asprintf("%s%s", directory, name);
	char *path = keep(devices, joined);

	free(joined);
	/* Arm's debugger also runs on Windows. */
	if (strchr(name, '\\') && access(path, F_OK) != 0)
		for (char *at = path + strlen(directory); (at = strchr(at, '\\'));)
			*at = '/';
	return path;
}

static int find_number(struct ini_span section, const char *key, uint64_t *value,
		       struct error *error)
{
	const struct ini_entry *entry;

	if (ini_find(section, section.begin->section, key, &entry, error))
		return -1;
	if (entry && ini_parse_number(entry->value, value, error))
		return ini_blame(section.file, entry, error);
	return 0;
}

static int read_dump(struct devices *devices, int32_t core, struct ini_span section,
		     struct error *error)
{
	const char *name = section.begin->section;
	const struct ini_entry *file;
	const struct ini_entry *address;
	struct dump dump = {0};

	if (ini_require(section, name, "file", &file, error) ||
	    ini_require(section, name, "address", &address, error) ||
	    find_number(section, "address", &dump.addr, error) ||
	    find_number(section, "offset", &dump.offset, error) ||
	    find_number(section, "length", &dump.size, error))
		return -1;
	dump.path = devices_path(devices, file->value);
	if (memory_map_add(&devices->memory, core, dump, error))
		return ini_blame(section.file, address, error);
	return 0;
}

static int read_registers(struct device *device, struct ini_span section, struct error *error)
{
	INI_EACH (entry, section) {
		enum source_register which = source_register_named(entry->key);

		if (which != REGISTER_UNKNOWN &&
		    source_register_set(&device->registers, which, entry->value, error))
			return ini_blame(section.file, entry, error);
	}
	return 0;
}

static int read_identity(struct devices *devices, struct device *device, struct ini_span all,
			 struct error *error)
{
	const struct ini_entry *name;
	const struct ini_entry *class;
	const struct ini_entry *type;
	const struct ini_entry *location;

	if (ini_require(all, "device", "name", &name, error) ||
	    ini_find(all, "device", "class", &class, error) ||
	    ini_find(all, "device", "location", &location, error))
		return -1;
	device->is_source = class && strcasecmp(class->value, "trace_source") == 0;
	if ((device->is_source ? ini_require : ini_find)(all, "device", "type", &type, error))
		return -1;
	if (devices_find(devices, name->value)) {
		error_set(error, "another device is called '%s'", name->value);
		return ini_blame(all.file, name, error);
	}
	device->name = keep(devices, name->value);
	device->type = type ? keep(devices, type->value) : "";
	device->location = location ? keep(devices, location->value) : NULL;
	device->core = class && strcasecmp(class->value, "core") == 0 ? devices->core_count++ : -1;
	return 0;
}

static int read_device(struct devices *devices, const struct ini_file *file, struct error *error)
{
	struct device device = {.path = file->path};

	if (read_identity(devices, &device, ini_all(file), error))
		return -1;
	for (struct ini_span section = {.file = file}; ini_next_section(&section);) {
		if (device.is_source && ini_in_section(section.begin, "regs") &&
		    read_registers(&device, section, error))
			return -1;
		if (strncasecmp(section.begin->section, "dump", 4) == 0 &&
		    read_dump(devices, device.core, section, error))
			return -1;
	}
	VEC_PUSH(&devices->list, device);
	return 0;
}

int devices_read(struct devices *devices, const char *name, struct error *error)
{
	struct ini_file file;
	int result;

	if (devices->list.count == DEVICE_LIMIT)
		return error_set(error, "more than the limit of %d devices", DEVICE_LIMIT);
	result = ini_file_read(&file, devices_path(devices, name), error);
	if (!result)
		result = read_device(devices, &file, error);
	ini_file_free(&file);
	return result;
}

struct device *devices_find(const struct devices *devices, const char *reference)
{
	const char *stream = strstr(reference, "(stream:");
	size_t length = stream ? (size_t)(stream - reference) : strlen(reference);

	for (size_t i = 0; i < devices->list.count; i++) {
		struct device *device = &devices->list.items[i];

		if (strncasecmp(device->name, reference, length) == 0 && !device->name[length])
			return device;
		if (*reference == '@' && device->location &&
		    strcasecmp(device->location, reference + 1) == 0)
			return device;
	}
	return NULL;
}

void devices_free(struct devices *devices)
{
	VEC_FREE(&devices->list);
	memory_map_free(&devices->memory);
	arena_free(&devices->texts);
}
