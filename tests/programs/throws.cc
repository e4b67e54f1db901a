// Exceptions that pass destructors, are caught in the middle of a recursion, and are thrown again.
#include "work.h"

static volatile unsigned result;

struct Guard {
	OUTLINED ~Guard()
	{
		result += work(2);
	}
};

static OUTLINED void fail(unsigned depth)
{
	Guard guard;

	if (depth == 0)
		throw 1;
	fail(depth - 1);
}

static OUTLINED void catch_at(unsigned depth, unsigned catcher)
{
	if (depth == 0) {
		fail(2);
	} else if (depth == catcher) {
		try {
			catch_at(depth - 1, catcher);
		} catch (int) {
			result += work(3);
			if (depth == 1)
				throw;
		}
	} else {
		catch_at(depth - 1, catcher);
	}
	result++;
}

int main()
{
	for (unsigned catcher = 0; catcher < 4; catcher++) {
		try {
			catch_at(4, catcher);
		} catch (...) {
			result += work(4);
		}
	}
}
