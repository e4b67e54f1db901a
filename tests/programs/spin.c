/* Spends its time at the ends of three call chains, for `perf record -g` on the host. */
#define KEPT __attribute__((noinline))

static volatile unsigned long sink;

static KEPT void spin(unsigned long turns)
{
	while (turns--)
		sink += turns;
}

static KEPT void near(void)
{
	spin(1000000);
}

static KEPT void far(void)
{
	near();
	spin(2000000);
}

int main(void)
{
	for (int round = 0; round < 10; round++) {
		near();
		far();
	}
	return 0;
}
