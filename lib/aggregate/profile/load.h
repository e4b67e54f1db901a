/* Adds record streams to a profile. */
#ifndef AGGREGATE_PROFILE_LOAD_H
#define AGGREGATE_PROFILE_LOAD_H

#include "aggregate/profile/format.h"
#include "aggregate/profile/sample.h"
#include "record/ids.h"
#include "record/window.h"

/* Set the first four, and `end_window` if wanted, and zero the rest. */
struct loader {
	struct profile *profile;
	bool unframed;
	const struct format_streamer *streamer; /* or NULL */
	void *streamer_state;
	/* Optional: keeps windows apart. It takes the profile of one that has ended, and puts an
	 * empty one in its place. */
	int (*end_window)(void *self, struct error *error);
	void (*end_round)(void *self); /* optional */
	void *self;
	bool has_window;
	struct time_window window; /* that is being read */
	struct names total_names;
	VEC(uint64_t) windowed_totals; /* by those: what the windows that ended have had */
	uint64_t weight;	       /* of the input being read, or 0 if it has none */
	bool framed;		       /* the stream being read has its begin record */
	uint64_t stream_gaps;
	bool stream_inferences;
	uint64_t earlier_weights[INPUT_KINDS]; /* in the streams before it */
	enum count_basis basis;		       /* of the stream being read */
	struct thread_names thread_names;
	struct ids images, stacks;
	struct sample_loader samples;
};

int load_records(struct loader *loader, int fd, const char *name, struct error *error);

#endif
