// Templates, virtual calls, a lambda, constructors and local functions.
#include "shapes.hh"

volatile int sink;

namespace geometry
{
struct Square : Shape {
	int side;
	explicit Square(int length) : side(length)
	{
	}
	int area() const override
	{
		return clamp(side * side, 50);
	}
};

struct Line : Shape {
	int area() const override;
};

int Line::area() const
{
	return sink & 1;
}
} // namespace geometry

template <typename Action> __attribute__((noinline)) static void repeat(int times, Action action)
{
	for (int i = 0; i < times; i++)
		action(i);
}

int main(int argc, char **)
{
	geometry::Square square(argc + 2);
	geometry::Line line;
	const geometry::Shape *volatile shapes[] = {&square, &line};

	repeat(500, [&](int i) { sink = measure(*shapes[i % 10 == 0], i) + twice(i); });
}
