/* The stack sink, on the scripts that support/stack_script.h describes. */
#include "base/buffer.h"
#include "support/stack_script.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LINE_LIMIT = 4096 };

static json_int_t number(const json_t *record, const char *key)
{
	return json_integer_value(json_object_get(record, key));
}

static char letter_of(const json_t *record)
{
	const char *offset = json_string_value(json_object_get(record, "offset"));

	return offset ? (char)(strtoul(offset, NULL, 16) / SCRIPT_FUNCTION_SIZE) : '?';
}

/* An object from paths, such as "?ab", to the sums of a field. A tail callee is a capital. */
static json_t *fold(const json_t *records, const char *field)
{
	json_t *paths = json_array(), *sums = json_object(), *record;
	size_t index;

	json_array_foreach(records, index, record)
	{
		if (!json_object_get(record, "id"))
			continue;
		const char *parent =
			json_object_get(record, "parent")
				? json_string_value(json_array_get(paths, number(record, "parent")))
				: "";
		char path[LINE_LIMIT];

		snprintf(path, sizeof path, "%s%c", parent,
			 letter_of(record) - (json_object_get(record, "tail") ? 'a' - 'A' : 0));
		json_array_append_new(paths, json_string(path));
		if (number(record, field))
			json_object_set_new(
				sums, path,
				json_integer(number(sums, path) + number(record, field)));
	}
	json_decref(paths);
	return sums;
}

/* `wanted` is a list such as "s=2 sa=1". */
static bool folds_to(const char *script, enum stack_records kind, const char *field,
		     const char *wanted)
{
	json_t *records = stack_script_play(script, kind), *sums = fold(records, field),
	       *expected = json_object();
	char *pairs = must_strdup(wanted);

	for (char *rest = pairs, *pair; (pair = strsep(&rest, " "));) {
		const char *path = strsep(&pair, "=");

		json_object_set_new(expected, path, json_integer(strtol(pair, NULL, 10)));
	}
	bool equal = json_equal(sums, expected);

	if (!equal)
		json_dumpf(sums, stderr, 0);
	json_decref(expected);
	json_decref(sums);
	json_decref(records);
	free(pairs);
	return equal;
}

static const struct {
	const char *name, *script, *stacks;
} cases[] = {
	{"call and return", "s0 call a0 a4 call b0 ret a8 ret s4", "s=2 sa=3 sab=1"},
	{"recursion", "s0 call a0 call a0 ret a4 ret s4", "s=2 sa=2 saa=1"},
	{"tail call", "s0 call a0 jump b0 br c0 ret s4", "s=2 sa=1 sb=1 sc=1"},
	{"PLT stub", "s0 call p0 br a0 ret s4", "s=2 sp=1 sa=1"},
	{"lazy binding", "s0 call p0 br r0 call f0 ret r4 br a0 ret s4",
	 "s=2 sp=1 sr=2 srf=1 sa=1"},
	{"cold part", "s0 call a0 br c40 jump a20 ret s4", "s=2 sa=2 sc=1"},
	{"return by a plain jump", "s0 call a0 br s4", "s=2 sa=1"},
	{"no bounds", "s0 call u0 jump v40 br v80 call a0 ret v84 ret s4", "s=2 su=4 sua=1"},

	{"start midway", "a40 call b0 ret a44", "?a=2 ?ab=1"},
	{"return above the start", "a40 ret b8 call c0 ret b12 ret d8", "?a=1 ?b=2 ?bc=1 ?d=1"},
	{"return to nobody", "s0 call a0 ret b8", "s=1 sa=1 ?b=1"},

	{"longjmp", "s0 call a0 a4 call j0 ret a8 call b0 call l0 br a8 ret s4",
	 "s=2 sa=4 saj=1 sab=1 sabl=1"},
	{"longjmp past frames of the same function",
	 "s0 call a0 a4 call j0 ret a8 call a0 jump a20 call l0 br a8 ret s4",
	 "s=2 sa=4 saj=1 saa=2 saal=1"},
	{"longjmp that fits two frames",
	 "s0 call a0 a4 call j0 ret a8 call a0 a4 call j0 ret a8 call l0 br a8",
	 "s=1 sa=3 saj=1 saa=3 saaj=1 saal=1 ?a=1"},
	{"a return shows that it was the inner",
	 "s0 call a0 a4 call j0 ret a8 call a0 a4 call j0 ret a8 call l0 br a8 ret a12 ret s4",
	 "s=2 sa=4 saj=1 saa=4 saaj=1 saal=1"},
	{"a return shows that it was the outer",
	 "s0 call a0 a4 call j0 ret a8 call a0 a4 call j0 ret a8 call l0 br a8 ret s4",
	 "s=2 sa=4 saj=1 saa=3 saaj=1 saal=1"},
	{"two returns tell three frames apart",
	 "s0 call a4 call j0 ret a8 call a4 call j0 ret a8 call a4 call j0 ret a8 call l0 br a8 "
	 "ret a12 ret s4",
	 "s=2 sa=3 saj=1 saa=3 saaj=1 saaa=2 saaaj=1 saaal=1"},
	{"a second longjmp goes under the frame in doubt",
	 "s0 call b4 call j0 ret b8 call a4 call j0 ret a8 call a4 call j0 ret a8 call l0 br a8 "
	 "call l0 br b8 ret s4",
	 "s=2 sb=3 sbj=1 sba=2 sbaj=1 sbaa=2 sbaaj=1 sbaal=1 ?a=1 ?al=1"},
	{"a longjmp to each of three frames in turn",
	 "s0 call a4 call j0 ret a8 call a4 call j0 ret a8 call a4 call j0 ret a8 call l0 br a8 "
	 "ret a12 call l0 br a8 call b0 jump c0 ret a12 ret a12 call l0 br a8 ret s4",
	 "s=2 sa=4 saj=1 sal=1 saa=5 saaj=1 saal=1 saab=1 saac=1 saaa=3 saaaj=1 saaal=1"},
	{"lost trace keeps a doubt from being settled",
	 "s0 call a4 call j0 ret a8 call a4 call j0 ret a8 call l0 br a8 overflow a12 ret s4",
	 "s=1 sa=2 saj=1 saa=2 saaj=1 saal=1 ?a=2 ?s=1"},
	{"switch to another stack", "s0 call w0 br b8", "s=1 sw=1 ?b=1"},
	{"throw past frames of the same function",
	 "s0 call a0 jump a12 call a0 call t0 ret a200 ret s4", "s=2 sa=3 saa=1 saat=1"},
	{"clean-up in each frame of a recursion",
	 "s0 call a0 jump a12 call a0 jump a12 call t0 br a200 call r0 br a200",
	 "s=1 sa=3 saa=3 saat=1 saar=1"},

	{"interrupt", "s0 call a0 irq:a4 on a4 ret s4", "s=2 sa=2"},
	{"interrupt at a function's entry", "s0 call (a0 irq:a0 on a0 ret s4", "s=2 sa=1"},
	{"restarted system call", "s0 call a0 irq:a4 on a0 ret s4", "s=2 sa=2"},
	{"two interrupts in a row", "s0 call a0 irq:a4 on irq:a4 on a4 ret s4", "s=2 sa=2"},
	{"kernel", "s0 call a0 irq:a4 el:1 k0 call f0 ret k4 eret (a4 el:0 a4 ret s4",
	 "s=2 sa=2 sak=2 sakf=1"},
	{"interrupt in the kernel", "s0 irq:s4 el:1 k0 irq:k4 i0 eret k4 eret (s4 el:0 s4",
	 "s=2 sk=2 ski=1"},
	{"kernel without its image", "s0 call a0 irq:a4 el:1 no_image m40 no_image el:0 a4",
	 "s=1 sa=2 ?m=1"},
	{"switch inside the kernel", "s0 irq:s4 el:1 k0 tid:2 k4 tid:1 k4 eret (s4 el:0 s4",
	 "s=2 sk=2 ?k=1"},
	{"signal", "s0 call a0 irq:a4 on h0 ret t8 t12 irq:t16 on a4 ret s4",
	 "s=2 sa=2 sah=1 sat=2"},
	{"signal with the kernel traced",
	 "s0 irq:s4 el:1 k0 eret (h0 el:0 h0 ret t8 irq:t12 el:1 k0 eret (s4 el:0 s4",
	 "s=2 sk=1 sh=1 st=1 stk=1"},
	{"signal across chunks", "s0 call a0 irq:a4 close h0 ret t8 irq:t12 on a4",
	 "s=1 sa=2 ?h=1 ?t=1"},
	{"longjmp out of a handler", "s0 s4 call j0 ret s8 call a0 irq:a4 on h0 br s8",
	 "s=4 sj=1 sa=1 sah=1"},
	{"exec", "s0 call a0 irq:a4 on s0", "s=2 sa=1"},

	{"threads", "s0 call a0 irq:a4 on tid:2 b40 irq:b44 on tid:1 a4 tid:2 b44",
	 "s=1 sa=2 ?b=2"},
	{"another CPU", "s0 call a0 irq:a4 unit:1 a4 ret s4", "s=2 sa=2"},
	{"a later chunk", "s0 call a0 close a4 ret s4", "s=2 sa=2"},
	{"idle on two CPUs", "tid:0 s0 call a0 unit:1 tid:0 a4 unit:0 a4", "s=1 sa=2 ?a=1"},
	{"resuming elsewhere", "s0 call a0 irq:a4 close b40 ret a8", "s=1 sa=1 ?b=1 ?a=1"},

	{"overflow", "s0 call a0 overflow a4 ret s4", "s=1 sa=1 ?a=1 ?s=1"},
	{"a waiting thread may have run in an overflow",
	 "s0 call a0 irq:a4 on tid:2 b40 overflow tid:1 a4", "s=1 sa=1 ?b=1 ?a=1"},
	{"a lost chunk", "s0 call a0 irq:a4 close missing_aux a4", "s=1 sa=1 ?a=1"},
	{"missing library", "s0 call a0 call p0 br (x0 no_image a4 ret s4", "s=2 sa=2 sap=1"},
	{"callback from a missing library",
	 "s0 call (x0 no_image c0 ret (x40 no_image c0 ret (x40 no_image s4", "s=2 ?c=2"},
	{"address filter", "s0 call a0 call (x0 on a4 ret s4", "s=2 sa=2"},
};

static void stacks_follow_control(void **state)
{
	int failures = 0;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (!folds_to(cases[i].script, STACK_COUNTS, "count", cases[i].stacks)) {
			print_error(" is wrong for: %s\n", cases[i].name);
			failures++;
		}
	assert_int_equal(failures, 0);
}

static void calls_are_arrivals_at_an_entry(void **state)
{
	(void)state;
	assert_true(folds_to("s0 call a0 jump c40 jump a8 ret s4 call a0 jump b0", STACK_COUNTS,
			     "calls", "s=1 sa=2 sb=1"));
}

static void ranges_keep_tail_callers(void **state)
{
	const char *script = "s0 call p0 br a0 jump b0 jump a0 jump b0 ret s4";
	json_t *records = stack_script_play(script, STACK_RANGES), *record;
	json_int_t ranges = 0, branches = 0;
	size_t index;

	(void)state;
	assert_true(folds_to(script, STACK_RANGES, "count", "s=2 sp=1 sa=2 saB=2"));
	json_array_foreach(records, index, record)
	{
		const char *start = json_string_value(json_object_get(record, "start"));
		const char *from = json_string_value(json_object_get(record, "from"));

		if (!start && !from)
			continue;
		assert_int_equal(strtoul(start ? start : from, NULL, 16) / SCRIPT_FUNCTION_SIZE,
				 letter_of(json_array_get(records, number(record, "stack"))));
		*(start ? &ranges : &branches) += number(record, "count");
	}
	assert_int_equal(ranges, 7);
	assert_int_equal(branches, 6);
	json_decref(records);
}

static void calls_come_in_order_and_balance(void **state)
{
	json_t *records =
		stack_script_play("s0 call a0 jump b0 ret s4 overflow c40 ret d8", STACK_CALLS);
	struct buffer seen = {0};
	json_t *record;
	size_t index;

	(void)state;
	json_array_foreach(records, index, record) buffer_printf(
		&seen, "%s %c%d@%d, ", json_string_value(json_object_get(record, "event")),
		letter_of(record), (int)number(record, "depth"), (int)number(record, "insns"));
	assert_string_equal(buffer_text(&seen),
			    "enter s0@0, enter a1@1, exit a1@2, enter b1@2, exit b1@3, exit s0@4, "
			    "enter c0@4, exit c0@5, enter d0@5, exit d0@6, ");
	buffer_free(&seen);
	json_decref(records);
}

static json_t *fold_recursion(size_t depth)
{
	struct buffer script = {0};

	buffer_append_text(&script, "s0");
	for (size_t i = 0; i < depth; i++)
		buffer_append_text(&script, " call a0");
	for (size_t i = 1; i < depth; i++)
		buffer_append_text(&script, " ret a4");
	buffer_append_text(&script, " ret s4");
	json_t *records = stack_script_play(buffer_text(&script), STACK_COUNTS),
	       *sums = fold(records, "count");

	json_decref(records);
	buffer_free(&script);
	return sums;
}

static void deep_stacks_are_cut_and_recover(void **state)
{
	json_t *sums = fold_recursion(STACK_DEPTH_LIMIT + 9);
	char deepest[STACK_DEPTH_LIMIT + 3] = "s";

	(void)state;
	memset(deepest + 1, 'a', STACK_DEPTH_LIMIT + 1);
	deepest[STACK_DEPTH_LIMIT] = '?';
	assert_int_equal(number(sums, deepest), 2 * 10 - 1);
	assert_int_equal(number(sums, "s"), 2);
	json_decref(sums);
}

static void forgotten_frames_become_unknown(void **state)
{
	json_t *sums = fold_recursion(STACK_FRAME_LIMIT + 1);

	(void)state;
	assert_int_equal(number(sums, "s"), 1);
	assert_int_equal(number(sums, "?s"), 1);
	json_decref(sums);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_follow_control),
		cmocka_unit_test(calls_are_arrivals_at_an_entry),
		cmocka_unit_test(ranges_keep_tail_callers),
		cmocka_unit_test(calls_come_in_order_and_balance),
		cmocka_unit_test(deep_stacks_are_cut_and_recover),
		cmocka_unit_test(forgotten_frames_become_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
