/* A server with two faults, for etm-timing(7). One request in a thousand is slow, and the last one
 * ends in abort(). It needs no C library. */
#define OUTLINED __attribute__((noipa))

enum { REQUESTS = 1000, SESSIONS = 16, FIRST_KEY = 7919 };
enum { SYS_TGKILL = 131, SYS_GETPID = 172, SIGABRT = 6 };

struct request {
	unsigned session, size;
};

static unsigned keys[SESSIONS], uses;
static volatile unsigned reply;

static inline long system_call(long number, long first, long second, long third)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = first;
	register long x1 __asm__("x1") = second;
	register long x2 __asm__("x2") = third;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
}

static OUTLINED _Noreturn void abort(void)
{
	long pid = system_call(SYS_GETPID, 0, 0, 0);

	for (;;)
		system_call(SYS_TGKILL, pid, pid, SIGABRT);
}

static OUTLINED struct request parse(unsigned number)
{
	return (struct request){number * 7 % SESSIONS, number < REQUESTS ? number % 8 + 1 : 0};
}

static OUTLINED unsigned next_prime(unsigned number)
{
	unsigned divisor = 2;

	while (divisor < number) {
		if (number % divisor++)
			continue;
		number++;
		divisor = 2;
	}
	return number;
}

static OUTLINED unsigned find_key(unsigned session)
{
	if (++uses == 613)
		keys[session] = next_prime(FIRST_KEY + session);
	return keys[session];
}

static OUTLINED void send_reply(unsigned key, unsigned size)
{
	if (!size)
		abort();
	while (size--)
		reply = reply * 31 + key;
}

static OUTLINED void handle_request(unsigned number)
{
	struct request request = parse(number);

	send_reply(find_key(request.session), request.size);
}

void start(void);

void start(void)
{
	for (unsigned number = 0;; number++)
		handle_request(number);
}
