/* Built with different optimisation, this gives different code at the same offsets. */
#include "work.h"

unsigned entry(void)
{
	return work(60) + work(10);
}
