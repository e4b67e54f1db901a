#include "split/input/protobuf.h"

struct budget {
	struct arena *arena;
	size_t used, limit;
};

static void *allocate(void *context, size_t size)
{
	struct budget *budget = context;

	budget->used += size;
	return budget->used > budget->limit ? NULL : arena_alloc(budget->arena, size);
}

static void leave_to_arena(void *context, void *pointer)
{
	(void)context;
	(void)pointer;
}

void *protobuf_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
		      size_t limit, struct arena *arena, struct error *error)
{
	struct budget budget = {.arena = arena, .limit = limit};
	ProtobufCAllocator allocator = {allocate, leave_to_arena, &budget};
	void *message;

	arena_reset(arena);
	message = protobuf_c_message_unpack(type, &allocator, size, bytes);
	if (budget.used > limit)
		error_set(error, "the message unpacks to more than the limit of %zu bytes", limit);
	else if (!message)
		error_set(error, "the protobuf message is damaged or cut short");
	return message;
}
