/* Symbol tables against a search through every symbol. */
#include "base/memory.h"
#include "image/symbol/table.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 100, PLACES = 600 };

/* The size of the symbol that starts at each place, or 0. Of those that hold a place, the one that
 * starts last is the innermost. Returns PLACES for none. */
static uint64_t model_find(const uint64_t *sizes, uint64_t place)
{
	for (uint64_t start = place + 1; start--;)
		if (place - start < sizes[start])
			return start;
	return PLACES;
}

static void overlapping_symbols(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		const uint64_t base = seed % 2 ? 0xffff800000000f00 : 0;
		struct symbol_table *table = symbol_table_new();
		uint64_t random = seed, sizes[PLACES] = {0}, answers[PLACES];

		for (uint64_t i = 0; i < 2 * seed; i++) {
			const uint64_t start = random_below(&random, PLACES);
			const uint64_t size = 1 + random_below(&random, i % 8 ? 6 : 80);

			sizes[start] = size > sizes[start] ? size : sizes[start];
			symbol_table_add(table, (struct symbol){base + start, size, .name = "f"});
		}
		symbol_table_sort(table);
		for (uint64_t place = 0; place < PLACES; place++)
			answers[place] = model_find(sizes, place);
		for (uint64_t place = 0; place < PLACES; place++) {
			struct symbol_run run;
			const struct symbol *found =
				symbol_table_find_run(table, base + place, &run);

			assert_int_equal(found ? found->start - base : PLACES, answers[place]);
			for (uint64_t i = 0; i < run.size && run.start - base + i < PLACES; i++)
				assert_true(answers[run.start - base + i] == answers[place]);
		}
		symbol_table_free(table);
	}
}

static void aliases_and_labels(void **state)
{
	static const struct symbol symbols[] = {
		{0, 8, "__libc_read", .rank = 1},
		{0, 8, "read", .rank = 1},
		{0, 8, "rd", .rank = 1, .weak = true},
		{0, 16, "r", .rank = 0},
		{4, 100, "label", .open = true},
		{20, 100, "entry", .open = true},
		{30, 2, "next", .rank = 0},
	};
	static const struct {
		uint64_t place;
		const char *name;
	} cases[] = {{4, "read"}, {15, "read"}, {16, ""}, {29, "entry"}, {31, "next"}, {32, ""}};
	struct symbol_table *table = symbol_table_new();

	(void)state;
	for (size_t i = 0; i < COUNT_OF(symbols); i++)
		symbol_table_add(table, symbols[i]);
	symbol_table_sort(table);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct symbol *found = symbol_table_find(table, cases[i].place);

		assert_string_equal(found ? found->name : "", cases[i].name);
	}
	symbol_table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(overlapping_symbols),
					   cmocka_unit_test(aliases_and_labels)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
