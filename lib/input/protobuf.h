/* protobuf-c with its messages in an arena, and a limit on how large they grow. */
#ifndef INPUT_PROTOBUF_H
#define INPUT_PROTOBUF_H

#include "base/arena.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

enum { PROTOBUF_MEMORY_LIMIT = 1 << 30 }; /* bytes that one message may take once unpacked */

/* Resets the arena, where the message then lives. NULL on failure. */
void *protobuf_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
		      struct arena *arena, struct error *error);

#endif
