/* A stream being written, with its totals, and the loop of a stage that filters streams. */
#ifndef RECORD_STREAM_H
#define RECORD_STREAM_H

#include "base/cli.h"
#include "record/inference.h"
#include "record/losses.h"
#include "record/reader.h"
#include "record/window.h"

struct stream_options {
	bool strict, unframed;
};

/* --strict and --unframed. */
struct cli_group stream_cli(struct stream_options *options);

struct stream_total {
	const char *name;
	uint64_t amount;
	uint64_t earlier; /* what the stages before had counted */
};

/* Set `out` and `strict`, and zero the rest. */
struct stream {
	struct writer *out;
	bool strict;
	struct losses losses;
	struct inferences inferences;
	VEC(struct stream_total) totals;
};

/* Starts a begin record; add fields, then writer_end(). */
void stream_begin(struct stream *stream);

void stream_gap(struct stream *stream, const struct gap *gap);
void stream_inference(struct stream *stream, const struct inference *inference);

/* The error of --strict for inferences that it refuses. Returns -1. */
int stream_refuse_inferences(const struct inferences *inferences, struct error *error);

/* Adds to a field of the end record. The name must be a literal, or last as long. */
void stream_total(struct stream *stream, const char *name, uint64_t amount);

/* Writes the end record, or amends the one that was read, and forgets the totals.
 * Fails instead if the stream is strict and has gaps, or inferences that --strict refuses. */
int stream_end(struct stream *stream, const struct record *end_read, struct error *error);

void stream_free(struct stream *stream); /* not the writer */

/* A stage. stream_filter() itself passes on begin, gap, inference, round, window and end records.
 */
struct filter {
	/* Makes the state for one stream. */
	void *(*open)(const void *options, struct stream *stream, const struct record *begin);
	/* Consumes a record, or calls writer_pass(). */
	int (*record)(void *state, struct record *record, struct error *error);
	/* Writes what is still held, before the end record. */
	int (*finish)(void *state, struct error *error);
	/* Optional: writes what that time has settled, and forgets what is no longer needed. */
	int (*round)(void *state, const struct round *round, struct error *error);
	/* Optional: writes what belongs to the window that ends, and lets ids start again. */
	int (*window)(void *state, struct error *error);
	/* Frees the state, also after a failure. */
	void (*close)(void *state);
	/* Optional: takes records straight from the reader's text; see record/scan.h. */
	void (*scan)(void *state, struct reader *reader);
	/* Optional: called before a gap or an inference is passed on, for a stage whose other
	 * threads may be writing. */
	void (*drain)(void *state);
	/* Optional: called before a gap is passed on. */
	void (*gap)(void *state, const struct gap *gap);
};

int stream_filter(const struct filter *filter, const void *options, struct stream_options framing,
		  int in, int out, struct error *error);

#endif
