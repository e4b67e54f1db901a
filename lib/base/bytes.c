#include "base/bytes.h"

#define LOW(size) {UINT64_MAX >> (64 - 8 * (size)), 0}
#define HIGH(size) {UINT64_MAX, UINT64_MAX >> (128 - 8 * (size))}

const uint64_t low_byte_masks[16][2] = {{0, 0},	  LOW(1),   LOW(2),   LOW(3),  LOW(4),	 LOW(5),
					LOW(6),	  LOW(7),   LOW(8),   HIGH(9), HIGH(10), HIGH(11),
					HIGH(12), HIGH(13), HIGH(14), HIGH(15)};
