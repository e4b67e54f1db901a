/* How text that is not UTF-8 is carried in JSON strings; see etm-records(5). */
#ifndef RECORD_SPELLING_H
#define RECORD_SPELLING_H

#include <stdbool.h>
#include <stdint.h>

enum { RAW_BYTE_BASE = 0xef00 };

static inline bool stands_for_byte(uint32_t character)
{
	return character >= RAW_BYTE_BASE + 0x80 && character <= RAW_BYTE_BASE + 0xff;
}

#endif
