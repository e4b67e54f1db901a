#include "record/unit.h"

#include <stdio.h>

static const char *const protocols[] = {"etmv4", "ete", "etmv3", "ptm"};
static const char *const profiles[] = {"A", "R", "M"};

#define REGISTER(name, early) {#name, offsetof(struct unit, name), early}
static const struct {
	const char *name;
	size_t offset;
	bool early; /* ETMv3 and PTM */
} registers[] = {
	REGISTER(configr, false),    REGISTER(idr0, false), REGISTER(idr1, false),
	REGISTER(idr2, false),	     REGISTER(idr8, false), REGISTER(devarch, false),
	REGISTER(authstatus, false), REGISTER(etmcr, true), REGISTER(etmccer, true),
	REGISTER(etmidr, true),
};

struct unit unit_default(uint32_t id, enum protocol protocol)
{
	return (struct unit){.id = id,
			     .protocol = protocol,
			     .cpu = -1,
			     .trace_id = -1,
			     .pid = -1,
			     .profile = 'A',
			     .arch_version = 8};
}

const char *unit_protocol_name(const struct unit *unit)
{
	return unit->protocol == PROTOCOL_OTHER ? unit->protocol_name : protocols[unit->protocol];
}

uint64_t unit_time(const struct unit_clock *clock, uint64_t ticks)
{
	if (clock->mask)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	return clock->zero + (uint64_t)((__uint128_t)ticks * clock->mult >> (clock->shift & 127));
}

int unit_read(const struct record *record, struct unit *unit, struct error *error)
{
	const char *protocol = field_text(record, "protocol");
	int known = text_index(protocol, protocols, COUNT_OF(protocols));
	uint64_t id = field_number(record, "id");

	if (id >= UNIT_LIMIT)
		record_reject(record, "id", "a number below the limit of 65536 units");
	*unit = unit_default((uint32_t)id, known < 0 ? PROTOCOL_OTHER : (enum protocol)known);
	snprintf(unit->protocol_name, sizeof unit->protocol_name, "%s", protocol);
	snprintf(unit->name, sizeof unit->name, "%s", field_text_or(record, "name", ""));
	unit->cpu = field_int_or(record, "cpu", -1);
	unit->trace_id = field_int_or(record, "trace_id", -1);
	if (unit->trace_id < -1 || unit->trace_id > 127)
		record_reject(record, "trace_id", "a number from 0 to 127");
	unit->pid = field_int_or(record, "pid", -1);
	unit->sink = field_number_or(record, "sink", 0);
	unit->profile = *profiles[field_choice(record, "profile", profiles, COUNT_OF(profiles), 0)];
	unit->arch_version = (uint32_t)field_int_or(record, "arch_version", 8);
	for (size_t i = 0; i < COUNT_OF(registers); i++) {
		uint32_t value = (uint32_t)field_address_or(record, registers[i].name, 0);

		memcpy((char *)unit + registers[i].offset, &value, sizeof value);
	}
	unit->clock = (struct unit_clock){
		.mult = field_number_or(record, "time_mult", 0),
		.shift = field_number_or(record, "time_shift", 0),
		.zero = field_address_or(record, "time_zero", 0),
		.cycles = field_address_or(record, "time_cycles", 0),
		.mask = field_address_or(record, "time_mask", 0),
	};
	return record_check(record, error);
}

static void write_clock(struct writer *writer, const struct unit_clock *clock)
{
	write_number(writer, "time_mult", clock->mult);
	write_number(writer, "time_shift", clock->shift);
	write_address(writer, "time_zero", clock->zero);
	if (clock->mask) {
		write_address(writer, "time_cycles", clock->cycles);
		write_address(writer, "time_mask", clock->mask);
	}
}

void unit_write(struct writer *writer, const struct unit *unit)
{
	bool early = unit->protocol == PROTOCOL_ETMV3 || unit->protocol == PROTOCOL_PTM;

	writer_begin(writer, "unit");
	write_number(writer, "id", unit->id);
	write_text(writer, "protocol", unit_protocol_name(unit));
	write_text(writer, "name", unit->name[0] ? unit->name : NULL);
	write_known(writer, "cpu", unit->cpu);
	write_known(writer, "trace_id", unit->trace_id);
	write_nonzero(writer, "sink", unit->sink);
	if (unit->profile != 'A')
		write_span(writer, "profile", &unit->profile, 1);
	if (unit->arch_version != 8)
		write_number(writer, "arch_version", unit->arch_version);
	write_known(writer, "pid", unit->pid);
	for (size_t i = 0; unit->protocol != PROTOCOL_OTHER && i < COUNT_OF(registers); i++) {
		uint32_t value;

		memcpy(&value, (const char *)unit + registers[i].offset, sizeof value);
		if (registers[i].early == early)
			write_address(writer, registers[i].name, value);
	}
	if (unit->clock.mult)
		write_clock(writer, &unit->clock);
	writer_end(writer);
}
