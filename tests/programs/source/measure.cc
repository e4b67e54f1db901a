#include "shapes.hh"

int measure(const geometry::Shape &shape, int limit)
{
	return clamp(shape.area(), twice(limit));
}
