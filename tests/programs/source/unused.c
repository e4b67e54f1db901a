/* A unit that never runs. */
int unused(int x)
{
	if (x > 3)
		return x * 2;
	return x;
}
