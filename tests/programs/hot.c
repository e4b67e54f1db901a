/* Counts that are plain from the text. With -DLIBRARY it has no main(). */
#include "work.h"

unsigned drive(unsigned rounds);

/* Keeps lld's code far from the start of the file, so that the kinds of address differ. */
const char ballast[200000] = {1};
static volatile unsigned sum;

static OUTLINED void rare(unsigned n)
{
	sum ^= n;
}

static OUTLINED void often(unsigned n)
{
	sum += n; /* 950 times */
}

OUTLINED unsigned drive(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++) {
		if (__builtin_expect(i % 20 == 7, 1)) /* wrong, for a profile to mend */
			rare(i);
		else
			often(i);
		sum += ballast[i];
	}
	return sum;
}

#ifndef LIBRARY
int main(void)
{
	return drive(1000) == 0;
}
#endif
