/* The bits of TRCCONFIGR, in ETMv4 and ETE, that change how trace is read. */
#ifndef ARM_REGISTERS_H
#define ARM_REGISTERS_H

enum {
	CONFIG_DATA_TRACE = 3 << 1,
	CONFIG_CONTEXT_ID = 1 << 6,
	CONFIG_VMID = 1 << 7,
	CONFIG_CONDITIONALS = 7 << 8,
	CONFIG_TIMESTAMPS = 1 << 11,
	CONFIG_RETURN_STACK = 1 << 12,
	CONFIG_VMID_IS_THREAD = 1 << 15,
};

/* In TRCIDR0, where CONFIG_DATA_TRACE also says what the unit can do. */
enum { IDR0_CONDITIONALS = 1 << 6, IDR0_Q_ELEMENTS = 3 << 15 };

#endif
