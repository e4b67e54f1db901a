/* Adds record streams to a profile. */
#ifndef AGGREGATE_PROFILE_LOAD_H
#define AGGREGATE_PROFILE_LOAD_H

#include "aggregate/profile/format.h"
#include "aggregate/profile/sample.h"
#include "record/ids.h"

/* Set the first four and zero the rest. */
struct loader {
	struct profile *profile;
	bool unframed;
	const struct format_streamer *streamer; /* or NULL */
	void *streamer_state;
	bool framed; /* the stream being read has its begin record */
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
