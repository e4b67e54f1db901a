#include "record/counted.h"

static const char *const kinds[BRANCH_KINDS] = {
	"unknown",	 "conditional",	  "jump",   "call",
	"indirect_jump", "indirect_call", "return", "exception_return",
};

const char *branch_kind_name(enum branch_kind kind)
{
	return kinds[kind];
}

static uint32_t value_id(const struct record *record, const char *key, const struct value *value)
{
	uint64_t id = value_number(record, key, value);

	if (id >= NO_ID)
		record_reject(record, key, "an id below 4294967295");
	return (uint32_t)id;
}

uint32_t field_id(const struct record *record, const char *key)
{
	return value_id(record, key, field_find(record, key));
}

uint32_t field_id_or_none(const struct record *record, const char *key)
{
	const struct value *value = field_find(record, key);

	return value ? value_id(record, key, value) : NO_ID;
}

static struct owner read_owner(const struct record *record)
{
	return (struct owner){field_int_or(record, "pid", -1), field_int_or(record, "tid", -1),
			      field_id_or_none(record, "stack")};
}

int range_read(const struct record *record, struct range *range, struct error *error)
{
	range->image = field_id(record, "image");
	range->start = field_address(record, "start");
	range->last = field_address(record, "last");
	range->insns = field_number_or(record, "insns", 0);
	range->count = field_number(record, "count");
	range->not_taken = field_number_or(record, "not_taken", 0);
	range->cycles = field_number_or(record, "cycles", 0);
	range->nanoseconds = field_number_or(record, "nanoseconds", 0);
	range->owner = read_owner(record);
	if (range->last < range->start)
		record_reject(record, "last", "an offset that is not below \"start\"");
	if (range->not_taken > range->count)
		record_reject(record, "not_taken", "a number that is not above \"count\"");
	return record_check(record, error);
}

int branch_read(const struct record *record, struct branch *branch, struct error *error)
{
	branch->image = field_id(record, "image");
	branch->from = field_address(record, "from");
	branch->to_image = field_id_or_none(record, "to_image");
	branch->to = branch->to_image == NO_ID ? 0 : field_address(record, "to");
	if (branch->to_image == NO_ID && field_address_or(record, "to", 0))
		record_reject(record, "to_image", "the id of the image that holds \"to\"");
	branch->kind = field_choice(record, "kind", kinds, BRANCH_KINDS, BRANCH_UNKNOWN);
	branch->count = field_number(record, "count");
	branch->mispredicted = field_number_or(record, "mispredicted", 0);
	branch->owner = read_owner(record);
	return record_check(record, error);
}

static void write_owner(struct writer *writer, const struct owner *owner)
{
	write_known(writer, "pid", owner->pid);
	write_known(writer, "tid", owner->tid);
	if (owner->stack != NO_ID)
		write_number(writer, "stack", owner->stack);
}

void range_begin(struct writer *writer, const struct range *range)
{
	writer_begin(writer, "range");
	write_number(writer, "image", range->image);
	write_address(writer, "start", range->start);
	write_address(writer, "last", range->last);
	write_nonzero(writer, "insns", range->insns);
	write_number(writer, "count", range->count);
	write_nonzero(writer, "not_taken", range->not_taken);
	write_owner(writer, &range->owner);
	write_nonzero(writer, "cycles", range->cycles);
	write_nonzero(writer, "nanoseconds", range->nanoseconds);
}

void branch_begin(struct writer *writer, const struct branch *branch)
{
	writer_begin(writer, "branch");
	write_number(writer, "image", branch->image);
	write_address(writer, "from", branch->from);
	if (branch->to_image != NO_ID) {
		write_number(writer, "to_image", branch->to_image);
		write_address(writer, "to", branch->to);
	}
	write_text(writer, "kind", kinds[branch->kind]);
	write_number(writer, "count", branch->count);
	write_owner(writer, &branch->owner);
	write_nonzero(writer, "mispredicted", branch->mispredicted);
}
