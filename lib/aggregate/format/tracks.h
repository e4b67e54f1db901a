/* For the formats that follow each thread through time: its name, its clock, and its calls. */
#ifndef AGGREGATE_FORMAT_TRACKS_H
#define AGGREGATE_FORMAT_TRACKS_H

#include "aggregate/format/namer.h"
#include "record/weight.h"

struct track {
	struct {
		uint32_t stream;
		int32_t tid;  /* 0 for the idle task and for code of no known thread */
		int32_t lane; /* those run on all CPUs at once, so each has its own track */
	} key;
	uint32_t index;
	int32_t pid;
	const char *name; /* or NULL */
	enum weight axis; /* the best that its calls had: time, then cycles, then instructions */
	bool interpolated;
};

struct tracks {
	const struct format_job *job;
	struct namer namer;
	struct table table; /* of a format's own struct, which begins with a track */
	struct table functions;
	VEC(int8_t) binaries; /* by image: 1 if --binary matches it, -1 if not, 0 if untried */
	uint32_t stream;      /* the format raises it at an end record */
	bool has_axis[WEIGHTS];
};

struct tracks tracks_new(const struct format_job *job, size_t entry_size);
void tracks_free(struct tracks *tracks);

/* The thread of a call, element, sample or task record. Valid until the next call. */
void *tracks_find(struct tracks *tracks, const struct record *record);

/* Whether --binary keeps an image, which may be NULL, and --function a name from the namer. */
bool tracks_keep_image(struct tracks *tracks, const struct profile_image *image);
bool tracks_keep_function(struct tracks *tracks, const char *name);

/* The function that a call or element record is in. */
const char *tracks_function(struct tracks *tracks, const struct streamed *streamed);

struct call_event {
	bool enters;
	bool unseen; /* the frame was there before the trace shows it, or after */
	uint64_t depth;
	enum weight axis; /* the one that --weight names, or else the best that the record has */
	bool placed;	  /* the record has that */
	uint64_t at;
	uint64_t insns;
};

/* The track takes note of the axis. */
struct call_event tracks_read_call(struct tracks *tracks, struct track *track,
				   const struct record *record);

/* Fails if calls came, but none had what --weight asks for. */
int tracks_check_axis(const struct tracks *tracks, struct error *error);

#endif
