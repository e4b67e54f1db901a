/* protobuf-c with its messages in an arena, and a limit on how large they grow. */
#ifndef SPLIT_INPUT_PROTOBUF_H
#define SPLIT_INPUT_PROTOBUF_H

#include "base/arena.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

/* Resets the arena, where the message then takes up to `limit` bytes. NULL on failure. */
void *protobuf_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
		      size_t limit, struct arena *arena, struct error *error);

#endif
