/* Packed counts against plain sums, over enough additions to be merged several times. */
#include "aggregate/profile/packed_counts.h"

#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { KEYS = 1 << 18, ADDITIONS = 900000 };

/* In order of index, with steps of many sizes. */
static uint64_t key_at(uint64_t index)
{
	return (index >> 6) << 52 | (index & 63) * (index & 63) * 9;
}

static void sums_in_order(void **state)
{
	uint64_t *sums = must_calloc(KEYS, sizeof *sums), seed = 1;
	struct packed_counts packed = {0};

	(void)state;
	for (int i = 0; i < ADDITIONS; i++) {
		uint64_t index = random_below(&seed, KEYS);
		uint64_t count = 1 + (random_next(&seed) >> (8 + i % 56));

		sums[index] += count;
		packed_counts_add(&packed, key_at(index), count);
	}
	struct packed_reader each = packed_counts_read(&packed);

	for (uint64_t index = 0; index < KEYS; index++)
		if (sums[index])
			assert_true(packed_next(&each) && each.key == key_at(index) &&
				    each.count == sums[index]);
	assert_false(packed_next(&each) || packed.saturated);
	packed_counts_free(&packed);
	free(sums);
}

static void a_sum_saturates(void **state)
{
	struct packed_counts packed = {0};

	(void)state;
	packed_counts_add(&packed, UINT64_MAX, UINT64_MAX);
	packed_counts_add(&packed, UINT64_MAX, 2);
	struct packed_reader each = packed_counts_read(&packed);

	assert_true(packed_next(&each) && each.key == UINT64_MAX && each.count == UINT64_MAX);
	assert_true(packed.saturated);
	packed_counts_free(&packed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(sums_in_order),
					   cmocka_unit_test(a_sum_saturates)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
