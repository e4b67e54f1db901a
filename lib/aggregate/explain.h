/* Says why a profile cannot be written, or falls short, and what to do next. */
#ifndef AGGREGATE_EXPLAIN_H
#define AGGREGATE_EXPLAIN_H

#include "aggregate/choice.h"

/* These two return -1. */
int explain_empty(const struct format *format, const struct choice *choice, const char *pattern,
		  struct error *error);
int explain_unresolved(const struct format_job *job, const struct profile_image *image,
		       struct error *error);

/* Fails if none of the job's ranges went through va-resolve, and remarks if only some did. */
int explain_if_unresolved(const struct format_job *job, struct error *error);

/* Fails on trace that was never decoded, and on samples that a view would silently lack. */
int explain_missing_stages(const struct format_job *job, struct error *error);

/* They may be a later release's, or a slip in a filter. */
void explain_unknown_records(const struct profile *profile);

/* These two warn, the first time only. */
void explain_nameless(const struct profile_image *image);
void explain_saturation(void);

#endif
