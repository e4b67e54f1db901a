/* Both units that include this get a copy of twice(), and the linker keeps one. */
namespace geometry
{
struct Shape {
	virtual int area() const = 0;
};
} // namespace geometry

template <typename T> T clamp(T value, T most)
{
	return value > most ? most : value;
}

__attribute__((noinline)) inline int twice(int value)
{
	return value * 2;
}

int measure(const geometry::Shape &shape, int limit);
