/* GCC loads the address of `rare` and its constant before the loop, for a line that never runs,
 * and turns the second test into a select that always does. */
volatile int rare;

__attribute__((noinline)) int scan(const volatile int *values, int count)
{
	int total = 0;

	for (int i = 0; i < count; i++) {
		if (values[0] == 77)
			rare = 123456789;
		total += i;
	}
	return total;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 100; i++)
		rare = scan(&argc, argc + 4);
	return !argv;
}
