/* The fields of the ETMv4 and ETE registers that change how trace is read, as masks. */
#ifndef ARM_REGISTERS_H
#define ARM_REGISTERS_H

#include <stdint.h>

enum {
	TRCCONFIGR_INSTP0 = 3 << 1,
	TRCCONFIGR_CCI = 1 << 4,
	TRCCONFIGR_CID = 1 << 6,
	TRCCONFIGR_VMID = 1 << 7,
	TRCCONFIGR_COND = 7 << 8,
	TRCCONFIGR_TS = 1 << 11,
	TRCCONFIGR_RS = 1 << 12,
	TRCCONFIGR_VMIDOPT = 1 << 15,
};

enum {
	TRCIDR0_INSTP0 = 3 << 1, /* loads and stores can be P0 elements */
	TRCIDR0_TRCCOND = 1 << 6,
	TRCIDR0_QSUPP = 3 << 15,
	TRCIDR0_COMMOPT = 1 << 29,   /* cycle counts commit nothing */
	TRCIDR0_COMMTRANS = 1 << 30, /* Transaction Start is not a P0 element */
};

enum { TRCIDR1_TRCARCHMIN = 0xf << 4, TRCIDR1_TRCARCHMAJ = 0xf << 8 };

enum { TRCIDR2_CIDSIZE = 0x1f << 5, TRCIDR2_VMIDSIZE = 0x1f << 10, TRCIDR2_CCSIZE = 0xf << 25 };
#define TRCIDR2_WFXMODE (UINT32_C(1) << 31) /* WFI and WFE are P0 instructions */

enum { TRCDEVARCH_ARCHVER = 0xf << 12, TRCDEVARCH_REVISION = 0xf << 16 };

enum { ETMCR_CYCLE_ACCURATE = 1 << 12 }; /* ETMv3 and PTM */

/* Versions, with the major number in the high four bits. */
enum { ETM_V4_0 = 0x40, ETM_V4_3 = 0x43, ETM_V4_6 = 0x46, ETE_V1_0 = 0x50 };

static inline uint32_t register_field(uint32_t value, uint32_t mask)
{
	return (value & mask) >> __builtin_ctz(mask);
}

#endif
