/* A library with a function of each kind that va-resolve must name. */
void imported(int value);
_Noreturn void give_up(void);
void exported(int value);
void last_call(void);
void after_last_call(void);

static inline __attribute__((always_inline)) void inner(int value)
{
	imported(value); /* in inner */
}

static inline __attribute__((always_inline)) void outer(int value)
{
	inner(value + 1); /* in outer */
}

static __attribute__((noinline)) void hidden(int value)
{
	outer(value); /* in hidden */
	imported(0);
}

void exported(int value)
{
	hidden(value);
	imported(1);
}

void last_call(void)
{
	give_up();
}

void after_last_call(void)
{
}
