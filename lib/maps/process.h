/* What was mapped in a process, through its forks and execs. */
#ifndef MAPS_PROCESS_H
#define MAPS_PROCESS_H

#include "maps/inherited.h"
#include "maps/maps.h"

/* A process during an interval. */
struct pid_interval {
	const struct process *process;
	struct interval when;
};

/* The map on top at one time, code or data; or NULL. */
const struct timeline_entry *process_map_at(struct ancestry *ancestry,
					    const struct process *process, uint64_t time,
					    uint64_t address);

/* Sets `kept` in the DSO name of each of its maps. */
void process_keep_names(const struct timelines *all, const struct process *process);

struct map_lookup {
	enum maps_answer answer;
	const struct timeline_entry *map; /* unless unmapped */
	struct span span;		  /* that has the same answer */
};

/* The entries of a timeline that lie in a window. Zeroed, it is empty. */
struct map_set {
	const struct timelines *all;
	struct timeline timeline;
	struct window window;
};

struct code_search {
	struct ancestry *ancestry;
	uint64_t address;
	struct images *images; /* to ask where files have code; or NULL */
	struct map_set later;  /* further maps that may have been there */
};

/* The code at an address in all of the pid intervals together. */
struct map_lookup process_code(const struct code_search *search,
			       const struct pid_interval *pid_intervals, size_t count);

/* Shortens `*lasts` to exclude any change to the span: to `when` itself if one falls inside. */
void process_limit_time(const struct timelines *all, const struct process *process,
			struct span span, struct interval when, struct interval *lasts);
void timeline_limit_time(const struct timelines *all, struct timeline timeline, struct span span,
			 struct interval when, struct interval *lasts);

#endif
