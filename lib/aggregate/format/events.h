/* Picks the one event whose samples a view shows, since different events do not add up. */
#ifndef AGGREGATE_FORMAT_EVENTS_H
#define AGGREGATE_FORMAT_EVENTS_H

#include "aggregate/profile/format.h"

static inline const char *event_name(const char *event)
{
	return event ? event : "samples";
}

/* What the periods count: the given unit or, if that is NULL, what the event's name implies. */
const char *event_unit(const char *event, const char *unit);

/* Checks `*event`, which is what the user asked for. If that is NULL, sets it to the event with the
 * most samples, or leaves it when there is trace to show. Remarks on what is left out. */
int event_choose(const struct format_job *job, const char **event, struct error *error);

#endif
