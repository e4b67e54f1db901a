/* Small arithmetic. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdint.h>

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* In a comparison function: returns the order unless it is a tie. */
#define RETURN_IF_ORDERED(order)                                                                   \
	do {                                                                                       \
		int order_ = (order);                                                              \
		if (order_)                                                                        \
			return order_;                                                             \
	} while (0)

/* Defines a function for qsort() that orders structs by one to four members, each rising. */
#define DEFINE_ORDER(name, type, ...)                                                              \
	DEFINE_ORDER_BY_FOUR(name, type, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, 0)
#define DEFINE_ORDER_BY_FOUR(name, type, first, second, third, fourth, ...)                        \
	static int name(const void *left, const void *right)                                       \
	{                                                                                          \
		const type *a = left, *b = right; /* NOLINT(bugprone-macro-parentheses) */         \
		RETURN_IF_ORDERED(COMPARE(a->first, b->first));                                    \
		RETURN_IF_ORDERED(COMPARE(a->second, b->second));                                  \
		RETURN_IF_ORDERED(COMPARE(a->third, b->third));                                    \
		return COMPARE(a->fourth, b->fourth);                                              \
	}

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t subtract_saturating(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

#endif
