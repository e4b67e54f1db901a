/* Makes a unit from a trace source's type and registers, and its core's type, as Arm names them. */
#ifndef SPLIT_SNAPSHOT_SOURCE_H
#define SPLIT_SNAPSHOT_SOURCE_H

#include "record/unit.h"

enum source_register {
	REGISTER_CONFIGR,
	REGISTER_IDR0,
	REGISTER_IDR1,
	REGISTER_IDR2,
	REGISTER_IDR8,
	REGISTER_DEVARCH,
	REGISTER_AUTHSTATUS,
	REGISTER_ETMCR,
	REGISTER_ETMCCER,
	REGISTER_ETMIDR,
	REGISTER_TRACE_ID,
	REGISTER_SOFTWARE_CONTROL, /* of an STM or ITM, which holds its trace id */
	REGISTER_COUNT,
	REGISTER_UNKNOWN = REGISTER_COUNT,
};

struct source_registers {
	uint32_t values[REGISTER_COUNT];
	bool given[REGISTER_COUNT];
};

/* "TRCIDR0", "TRCIDR0(id:0x78)" and "idr0" are all one register. */
enum source_register source_register_named(const char *name);
int source_register_set(struct source_registers *registers, enum source_register which,
			const char *value, struct error *error);

/* `type` is "ETM4.1", "ete", "STM" and so on; if NULL, the registers tell. Fails if one that
 * decoding needs is missing. The unit's id is 0. */
int source_unit(struct unit *unit, const char *type, const struct source_registers *registers,
		struct error *error);

/* Sets the profile and the architecture from "Cortex-M4", "ARMv7-R", "ARM-AA64" and so on. */
void source_set_core(struct unit *unit, const char *core_type);

#endif
