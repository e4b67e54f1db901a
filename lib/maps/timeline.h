/* Things that took over a span of addresses at some time, searched by both.
 *
 * A timeline is a balanced tree in order of address, in which each node sums up the addresses and
 * times below it. Adding in any order is logarithmic, and so is a search, unless many entries with
 * different starts overlap the place that is asked about. Then one of them is seldom far away in
 * time, so the latest or earliest is also sought in order of arrival, if that is the order of time.
 */
#ifndef MAPS_TIMELINE_H
#define MAPS_TIMELINE_H

#include "base/memory.h"

#include <stdint.h>

struct span {
	uint64_t first, last;
};

#define ALL_ADDRESSES ((struct span){0, UINT64_MAX})

/* Entries of one time are in order of arrival, which counts from 1. */
struct moment {
	uint64_t time;
	uint32_t order;
};

#define START_OF(time) ((struct moment){(time), 0})
#define END_OF(time) ((struct moment){(time), UINT32_MAX})

struct window {
	struct moment after, until;
};

#define ALL_TIMES ((struct window){START_OF(0), END_OF(UINT64_MAX)})

struct timeline_entry {
	struct span span;
	uint64_t time;
	void *what;
	uint64_t value;
};

/* The nodes of any number of timelines, which share an order of arrival. Zeroed, it is empty.
 * Adding to any of them moves the entries. */
struct timelines {
	VEC(struct timeline_node) nodes;
	bool out_of_order;
};

/* A zeroed timeline is empty. */
struct timeline {
	uint32_t root;
};

void timelines_free(struct timelines *all);

void timeline_add(struct timelines *all, struct timeline *timeline, struct timeline_entry entry);

struct moment timeline_moment(const struct timelines *all, const struct timeline_entry *entry);
const struct timeline_entry *timeline_entry(const struct timelines *all, uint32_t order);

typedef VEC(struct moment) moment_list;

/* Appends the moment of each entry in the window, in any order. */
void timeline_list(const struct timelines *all, struct timeline timeline, struct window window,
		   moment_list *moments);

static inline bool moment_before(struct moment a, struct moment b)
{
	return a.time != b.time ? a.time < b.time : a.order < b.order;
}

static inline void span_intersect(struct span *span, struct span other)
{
	span->first = other.first > span->first ? other.first : span->first;
	span->last = other.last < span->last ? other.last : span->last;
}

/* Shrinks `*span` around `address` so that it lies inside `other` or outside it. */
static inline void span_cut(struct span *span, uint64_t address, struct span other)
{
	if (other.last < address)
		other = (struct span){other.last + 1, UINT64_MAX};
	else if (other.first > address)
		other = (struct span){0, other.first - 1};
	span_intersect(span, other);
}

/* Of the entries in the window that overlap the span; or NULL. */
const struct timeline_entry *timeline_latest(const struct timelines *all, struct timeline timeline,
					     struct span span, struct window window);
const struct timeline_entry *timeline_earliest(const struct timelines *all,
					       struct timeline timeline, struct span span,
					       struct window window);

/* Shrinks `*span` around `address` until no entry of the window starts or ends inside it. */
void timeline_narrow(const struct timelines *all, struct timeline timeline, uint64_t address,
		     struct window window, struct span *span);

struct timeline_visitor {
	void *self;
	/* True if the entry would tell nothing new. It may look only at `what` and `value`. */
	bool (*is_known)(const void *self, const struct timeline_entry *entry);
	/* False stops the visit. */
	bool (*visit)(void *self, const struct timeline_entry *entry);
};

/* Visits the entries of the window that hold `address`, but for those that are known. */
void timeline_visit(const struct timelines *all, struct timeline timeline, uint64_t address,
		    struct window window, const struct timeline_visitor *visitor);

#endif
