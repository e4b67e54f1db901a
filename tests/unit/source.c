/* Discriminators, names and paths, as the compilers spell them. */
#include "aggregate/autofdo/dialect.h"
#include "resolve/dwarf/paths.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void discriminators(void **state)
{
	static const struct {
		uint32_t packed, base, factor;
	} cases[] = {
		{0, 0, 1},	  {8, 4, 1},	 {33, 0, 8},
		{62, 31, 1},	  {0xc0, 32, 1}, /* the first base that takes 14 bits */
		{0x15e, 79, 1},			 /* 79 is 2 << 5 | 15 */
		{0x402, 1, 4},			 /* base 1 in 7 bits, then the factor */
		{0x100c0, 32, 2},		 /* base 32 in 14 bits, then the factor */
	};
	const struct dialect classic = {.discriminators = true};
	const struct dialect flow = {.discriminators = true, .flow_sensitive = true};
	const struct lines_function clang = {0}, gcc = {.gcc = true};
	const struct lines_scope scope = {.line = 10};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint32_t packed = cases[i].packed;

		assert_int_equal(
			dialect_location(&classic, &clang, &scope, 10, packed).discriminator,
			cases[i].base);
		assert_int_equal(dialect_factor(&classic, &clang, packed), cases[i].factor);
		assert_int_equal(dialect_location(&flow, &clang, &scope, 10, packed).discriminator,
				 packed);
		assert_int_equal(dialect_location(&classic, &gcc, &scope, 10, packed).discriminator,
				 packed);
		assert_int_equal(dialect_factor(&classic, &gcc, packed), 1);
	}
	assert_int_equal(dialect_location(&classic, &clang, &scope, 9, 0).line, 65535);
}

static void names_of_functions(void **state)
{
	static const struct {
		const char *name, *llvm, *gcc;
	} cases[] = {
		{"f.llvm.123", "f", "f"},
		{"f.constprop.0.isra.0", "f", "f"},
		{"f.cold.1", "f", "f"},
		{"_ZL1fv.__uniq.42.llvm.7", "_ZL1fv.__uniq.42", "_ZL1fv"},
		{"main.omp_outlined", "main.omp_outlined", "main"},
		{"[a b:1\n\x1b", "_a_b_1__", "[a b:1\n\x1b"},
	};
	const struct lines_function function = {0};
	struct names names = {0};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct lines_scope scope = {.name = cases[i].name};

		assert_string_equal(dialect_name(&(struct dialect){.consumer = FOR_LLVM}, &function,
						 &scope, &names),
				    cases[i].llvm);
		assert_string_equal(dialect_name(&(struct dialect){.consumer = FOR_GCC}, &function,
						 &scope, &names),
				    cases[i].gcc);
	}
	names_free(&names);
}

static void tidy_paths(void **state)
{
	static const char *const cases[][2] = {
		{"/a/./b//c.c", "/a/b/c.c"}, {"././a.c", "a.c"},	{"/a/b/../../c.c", "/c.c"},
		{"../../a/../b", "../../b"}, {"a/../../b.c", "../b.c"}, {"/.a/..b/.", "/.a/..b"},
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *path = must_strdup(cases[i][0]);

		path_tidy(path);
		assert_string_equal(path, cases[i][1]);
		free(path);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(discriminators),
		cmocka_unit_test(names_of_functions),
		cmocka_unit_test(tidy_paths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
