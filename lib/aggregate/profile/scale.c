#include "aggregate/profile/scale.h"

#include <inttypes.h>
#include <stdio.h>

/* The name of a field that adds up when profiles are summed, or NULL. */
static const char *additive_key(const struct field *field)
{
	static const char *const keys[] = {"count",   "not_taken",   "calls", "cycles", "period",
					   "latency", "nanoseconds", "total", "outside"};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (strlen(keys[i]) == field->key_length &&
		    !memcmp(keys[i], field->key, field->key_length))
			return keys[i];
	return NULL;
}

/* Gaps and totals describe the recording, which a weight does not lengthen. */
void record_scale(struct record *record, uint64_t weight, struct scaled_fields *scaled)
{
	if (record->type == RECORD_GAP || record->type == RECORD_END ||
	    record->type == RECORD_OTHER)
		return;
	scaled->fields.count = scaled->numbers.count = 0;
	for (size_t i = 0; i < record->field_count; i++) {
		VEC_PUSH(&scaled->fields, record->fields[i]);
		VEC_PUSH(&scaled->numbers, (struct scaled_number){0});
	}
	for (size_t i = 0; i < record->field_count; i++) {
		struct field *field = &scaled->fields.items[i];
		char *digits = scaled->numbers.items[i].digits;
		const char *key = additive_key(field);
		uint64_t product;

		if (!key || field->value.kind != VALUE_NUMBER)
			continue;
		if (__builtin_mul_overflow(value_number(record, key, &field->value), weight,
					   &product))
			record_reject(record, key,
				      "below 2^64 when multiplied by the input's weight");
		field->value.text = digits;
		field->value.length =
			snprintf(digits, sizeof(struct scaled_number), "%" PRIu64, product);
	}
	record->fields = scaled->fields.items;
}

void scaled_fields_free(struct scaled_fields *scaled)
{
	VEC_FREE(&scaled->fields);
	VEC_FREE(&scaled->numbers);
}
