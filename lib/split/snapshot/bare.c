#include "split/snapshot/bare.h"

#include "split/snapshot/buffer.h"
#include "split/snapshot/ini_file.h"
#include "split/snapshot/memory_map.h"
#include "split/snapshot/snapshot.h"
#include "split/snapshot/source.h"

#include <stdio.h>
#include <strings.h>

struct unit_options {
	VEC(struct unit) list;
	/* Of the last one, for the next to start from. */
	struct source_registers registers;
	const char *protocol, *core;
	struct arena texts;
};

struct image_option {
	const char *path;
	uint64_t addr;
};

typedef VEC(struct image_option) image_options;

static struct bare_options {
	struct unit_options units;
	image_options images;
	enum buffer_format format;
} options;

static int parse_setting(struct unit_options *units, struct source_registers *registers,
			 char *setting, struct error *error)
{
	char *equals = strchr(setting, '=');

	if (!equals)
		return error_set(error, "'%s' is not NAME=VALUE", setting);
	setting[strcspn(setting, " =")] = '\0';

	const char *value = equals + 1 + strspn(equals + 1, " ");
	enum source_register which = source_register_named(setting);

	if (strcasecmp(setting, "protocol") == 0)
		units->protocol = value;
	else if (strcasecmp(setting, "core") == 0)
		units->core = value;
	else if (which == REGISTER_UNKNOWN)
		return error_set(error, "'%s' is no register that decoding uses; see perf-split(1)",
				 setting);
	else if (source_register_set(registers, which, value, error))
		return error_prefix(error, "%s", setting);
	return 0;
}

static int parse_unit(void *value, const char *text, struct error *error)
{
	struct unit_options *units = value;
	struct source_registers changed = {0};
	struct unit unit;
	char *setting;

	while ((setting = ini_next_item(&text, &units->texts)))
		if (parse_setting(units, &changed, setting, error))
			return -1;
	for (int which = 0; which < REGISTER_COUNT; which++) {
		if (changed.given[which]) {
			units->registers.values[which] = changed.values[which];
			units->registers.given[which] = true;
		}
	}
	if (source_unit(&unit, units->protocol, &units->registers, error))
		return -1;
	if (unit.protocol == PROTOCOL_OTHER)
		return error_set(error, "protocol '%s' is not etmv4, ete, etmv3 or ptm",
				 units->protocol);
	if (units->core)
		source_set_core(&unit, units->core);
	unit.id = (uint32_t)units->list.count;
	unit.cpu = (int32_t)unit.id;
	snprintf(unit.name, sizeof unit.name, "unit %u", unit.id);
	VEC_PUSH(&units->list, unit);
	return 0;
}

static int parse_image(void *value, const char *text, struct error *error)
{
	const char *at = strrchr(text, '@');
	struct image_option image;

	if (!at || at == text)
		return error_set(error, "'%s' is not FILE@ADDRESS", text);
	/* Addresses are always printed in hex, often without the prefix. */
	if (strncasecmp(at + 1, "0x", 2) != 0 && strcmp(at + 1, "0") != 0)
		return error_set(error, "write the address in '%s' as hex after 0x", text);
	if (ini_parse_number(at + 1, &image.addr, error))
		return -1;
	image.path = must_strndup(text, (size_t)(at - text));
	VEC_PUSH((image_options *)value, image);
	return 0;
}

struct cli_group bare_cli(void)
{
	static const struct cli_option table[] = {
		CLI_OPTION(struct bare_options, units, CLI_CUSTOM, "unit", "REGISTER=VALUE,...",
			   "FILE is a bare buffer with this unit's trace: TRCCONFIGR, TRCIDR0, "
			   "TRCIDR1, TRCIDR2, TRCTRACEIDR...; repeatable",
			   .parse = parse_unit),
		CLI_OPTION(struct bare_options, images, CLI_CUSTOM, "image", "FILE@ADDRESS",
			   "a bare buffer's code: an ELF file or a dump; repeatable",
			   .parse = parse_image),
		CLI_OPTION(struct bare_options, format, CLI_CHOICE, "buffer-format",
			   "auto|raw|framed|port|dstream", "how a bare buffer is laid out"),
		{0},
	};

	return (struct cli_group){table, &options};
}

static bool recognise(const struct input *input)
{
	(void)input;
	return options.units.list.count || options.images.count || options.format;
}

static int check_options(const struct input *input, struct error *error)
{
	if (input->directory || snapshot_container.recognise(input) ||
	    memcmp(input->head, "PERFILE2", 8) == 0)
		return error_set(
			error,
			"%s: a perf.data or a snapshot names its own registers and maps: "
			"drop --unit, --image and --buffer-format, and give etm-decode --symfs",
			input->name);
	if (!options.units.list.count)
		return error_set(error,
				 "%s: --image and --buffer-format are for a bare buffer, which "
				 "needs its registers: add --unit",
				 input->name);
	return 0;
}

/* Nothing marks a buffer that has wrapped as raw or as frames, so that guess is owned up to. */
static int guess_format(const struct input *input, struct trace_buffer *buffer, struct error *error)
{
	if (trace_buffer_detect(buffer, error))
		return -1;
	if (buffer->format == BUFFER_FRAMED && buffer->units.count == 1 &&
	    input->head[0] != (buffer->units.items->trace_id << 1 | 1))
		remark("%s: taken for frames; give --buffer-format raw or framed to be sure",
		       input->name);
	return 0;
}

static int write_buffer(struct input *input, struct trace_buffer *buffer, struct memory_map *memory,
			struct error *error)
{
	if (check_options(input, error))
		return -1;
	VEC_EACH (image, &options.images)
		if (memory_map_add_image(memory, image->path, image->addr, error))
			return error_prefix(error, "--image");
	input_begin(input, "buffer", NULL, -1);
	memory_map_write(memory, 0, input);
	VEC_PUSH(&buffer->extents,
		 (struct file_extent){input->fd, input->name, 0, input->size, NULL});
	VEC_EACH (unit, &options.units.list) {
		unit->pid = memory_map_pid(memory, -1);
		VEC_PUSH(&buffer->units, *unit);
	}
	if (!options.format && guess_format(input, buffer, error))
		return -1;
	VEC_EACH (unit, &buffer->units)
		if (buffer->format != BUFFER_RAW && unit->trace_id < 0)
			return error_set(error,
					 "%s: in frames, %s needs a TRCTRACEIDR of 0x1 to 0x6f",
					 input->name, unit->name);
	progress_start(&input->progress, input->size);
	return trace_buffer_write(buffer, input, error);
}

static int split(struct input *input, struct error *error)
{
	struct trace_buffer buffer = {.format = options.format};
	struct memory_map memory = {0};
	int result = write_buffer(input, &buffer, &memory, error);

	VEC_FREE(&buffer.extents);
	VEC_FREE(&buffer.units);
	memory_map_free(&memory);
	return result;
}

const struct container bare_container = {recognise, split};
