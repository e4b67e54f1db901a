/* The bits of TRCCONFIGR, in ETMv4 and ETE, that change how trace is read. */
#ifndef ARM_REGISTERS_H
#define ARM_REGISTERS_H

enum {
	TRCCONFIGR_INSTP0 = 3 << 1,
	TRCCONFIGR_CID = 1 << 6,
	TRCCONFIGR_VMID = 1 << 7,
	TRCCONFIGR_COND = 7 << 8,
	TRCCONFIGR_TS = 1 << 11,
	TRCCONFIGR_RS = 1 << 12,
	TRCCONFIGR_VMIDOPT = 1 << 15,
};

/* In TRCIDR0, where TRCCONFIGR_INSTP0 also says what the unit can do. */
enum { TRCIDR0_TRCCOND = 1 << 6, TRCIDR0_QSUPP = 3 << 15 };

#endif
