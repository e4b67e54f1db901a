#include "split/snapshot/source.h"

#include "arm/frame.h"
#include "split/snapshot/ini_file.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

enum {
	NEEDED_BY_V4 = 1 << PROTOCOL_ETMV4 | 1 << PROTOCOL_ETE,
	NEEDED_BY_V3 = 1 << PROTOCOL_ETMV3 | 1 << PROTOCOL_PTM,
	/* The first versions, for a source that does not give its own. */
	ETMV4_0_IDR1 = 0x4100f403,
	ETE_1_0_DEVARCH = 0x47705a13,
};

static const struct {
	const char *names[3];
	unsigned needed_by;
} known_registers[REGISTER_COUNT] = {
	[REGISTER_CONFIGR] = {{"TRCCONFIGR", "configr"}, NEEDED_BY_V4},
	[REGISTER_IDR0] = {{"TRCIDR0", "idr0"}, NEEDED_BY_V4},
	[REGISTER_IDR1] = {{"TRCIDR1", "idr1"}, 0},
	[REGISTER_IDR2] = {{"TRCIDR2", "idr2"}, NEEDED_BY_V4},
	[REGISTER_IDR8] = {{"TRCIDR8", "idr8"}, 0},
	[REGISTER_DEVARCH] = {{"TRCDEVARCH", "devarch"}, 0},
	[REGISTER_AUTHSTATUS] = {{"TRCAUTHSTATUS", "authstatus"}, 0},
	[REGISTER_ETMCR] = {{"ETMCR"}, NEEDED_BY_V3},
	[REGISTER_ETMCCER] = {{"ETMCCER"}, NEEDED_BY_V3},
	[REGISTER_ETMIDR] = {{"ETMIDR"}, NEEDED_BY_V3},
	[REGISTER_TRACE_ID] = {{"TRCTRACEIDR", "ETMTRACEIDR", "trace_id"}, 0},
	[REGISTER_SOFTWARE_CONTROL] = {{"STMTCSR", "ITMTCR"}, 0},
};

static const struct {
	const char *pattern;
	enum protocol protocol;
} source_types[] = {
	{"ETM4*", PROTOCOL_ETMV4},  {"ETMv4*", PROTOCOL_ETMV4}, {"ETM3*", PROTOCOL_ETMV3},
	{"ETMv3*", PROTOCOL_ETMV3}, {"ETE*", PROTOCOL_ETE},	{"PTM*", PROTOCOL_PTM},
	{"PFT*", PROTOCOL_PTM},
};

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_CASEFOLD) == 0;
}

enum source_register source_register_named(const char *name)
{
	size_t length = strcspn(name, "( \t");

	for (int which = 0; which < REGISTER_COUNT; which++) {
		for (size_t i = 0; i < COUNT_OF(known_registers->names); i++) {
			const char *known = known_registers[which].names[i];

			if (known && strlen(known) == length &&
			    strncasecmp(known, name, length) == 0)
				return which;
		}
	}
	return REGISTER_UNKNOWN;
}

int source_register_set(struct source_registers *registers, enum source_register which,
			const char *value, struct error *error)
{
	uint64_t number;

	if (ini_parse_number(value, &number, error))
		return -1;
	if (number > UINT32_MAX)
		return error_set(error, "%s does not fit a register of 32 bits", value);
	if (registers->given[which] && registers->values[which] != number)
		return error_set(error, "given twice with different values: keep one");
	registers->values[which] = (uint32_t)number;
	registers->given[which] = true;
	return 0;
}

static enum protocol protocol_of_type(const char *type)
{
	for (size_t i = 0; i < COUNT_OF(source_types); i++)
		if (matches(source_types[i].pattern, type))
			return source_types[i].protocol;
	return PROTOCOL_OTHER;
}

/* ETE has major version 5 in TRCDEVARCH and 15 in TRCIDR1; PTM has 3 in ETMIDR. */
static enum protocol protocol_of_registers(const struct source_registers *registers)
{
	const uint32_t *values = registers->values;

	if (registers->given[REGISTER_ETMCR] || registers->given[REGISTER_ETMIDR])
		return (values[REGISTER_ETMIDR] >> 8 & 15) == 3 ? PROTOCOL_PTM : PROTOCOL_ETMV3;
	if (registers->given[REGISTER_DEVARCH])
		return (values[REGISTER_DEVARCH] >> 12 & 15) == 5 ? PROTOCOL_ETE : PROTOCOL_ETMV4;
	return (values[REGISTER_IDR1] >> 8 & 15) == 15 ? PROTOCOL_ETE : PROTOCOL_ETMV4;
}

static void copy_registers(struct unit *unit, const struct source_registers *registers)
{
	const uint32_t *values = registers->values;
	uint32_t trace_id = registers->given[REGISTER_TRACE_ID]
				    ? values[REGISTER_TRACE_ID] & 0x7f
				    : values[REGISTER_SOFTWARE_CONTROL] >> 16 & 0x7f;

	if (trace_id != FRAME_ID_PADDING && trace_id < FRAME_ID_RESERVED)
		unit->trace_id = (int32_t)trace_id;
	unit->configr = values[REGISTER_CONFIGR];
	unit->idr0 = values[REGISTER_IDR0];
	unit->idr1 = values[REGISTER_IDR1];
	unit->idr2 = values[REGISTER_IDR2];
	unit->idr8 = values[REGISTER_IDR8];
	unit->devarch = values[REGISTER_DEVARCH];
	unit->authstatus = values[REGISTER_AUTHSTATUS];
	unit->etmcr = values[REGISTER_ETMCR];
	unit->etmccer = values[REGISTER_ETMCCER];
	unit->etmidr = values[REGISTER_ETMIDR];
	if (unit->protocol == PROTOCOL_ETMV4 && !registers->given[REGISTER_IDR1])
		unit->idr1 = ETMV4_0_IDR1;
	if (unit->protocol == PROTOCOL_ETE && !registers->given[REGISTER_DEVARCH])
		unit->devarch = ETE_1_0_DEVARCH;
}

int source_unit(struct unit *unit, const char *type, const struct source_registers *registers,
		struct error *error)
{
	*unit = unit_default(0, type ? protocol_of_type(type) : protocol_of_registers(registers));
	for (int which = 0; which < REGISTER_COUNT; which++)
		if (known_registers[which].needed_by >> unit->protocol & 1 &&
		    !registers->given[which])
			return error_set(error, "%s trace cannot be decoded without register %s",
					 unit_protocol_name(unit), known_registers[which].names[0]);
	if (type && unit->protocol == PROTOCOL_OTHER)
		for (size_t i = 0; type[i] && i + 1 < sizeof unit->protocol_name; i++)
			unit->protocol_name[i] = (char)tolower((unsigned char)type[i]);
	if (unit->protocol == PROTOCOL_ETMV3 || unit->protocol == PROTOCOL_PTM)
		unit->arch_version = 7;
	copy_registers(unit, registers);
	return 0;
}

void source_set_core(struct unit *unit, const char *core_type)
{
	/* A list of the older cores never grows, as one of the newer would. */
	static const char *const armv7_cores[] = {
		"ARMv[67]*",	 "Cortex-A[5789]",  "Cortex-A1[257]",	  "Cortex-R[4578]",
		"Cortex-R[45]F", "Cortex-M[01347]", "Cortex-M[047][+FP]",
	};

	if (matches("Cortex-M*", core_type) || matches("ARM*-M*", core_type))
		unit->profile = 'M';
	else if (matches("Cortex-R*", core_type) || matches("ARM*-R*", core_type))
		unit->profile = 'R';
	for (size_t i = 0; i < COUNT_OF(armv7_cores); i++)
		if (matches(armv7_cores[i], core_type))
			unit->arch_version = 7;
}
