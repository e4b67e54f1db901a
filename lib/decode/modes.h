/* What etm-decode can write instead of plain counts. */
#ifndef DECODE_MODES_H
#define DECODE_MODES_H

#include "decode/callstack/order.h"
#include "decode/engine.h"
#include "decode/image_ids.h"
#include "decode/options.h"

/* What a mode works with. It lasts as long as the stream. */
struct mode_context {
	const struct decode_options *options;
	struct decode_context decode;
	struct images *images;
	struct image_ids image_ids; /* has the writer */
	size_t threads;		    /* to decode on; 1 unless the mode's `open` changes it */
};

struct mode {
	/* The sink's `self` is the mode's state, which the rest get. They are optional. */
	struct sink (*open)(struct mode_context *shared);
	/* After the last job so far is done: waits until the mode is no longer at work on it. */
	void (*drain)(void *self);
	void (*task)(void *self, const struct record *task);
	void (*gap)(void *self, enum gap_reason reason); /* from an earlier stage */
	void (*round)(void *self, uint64_t time);	 /* it has had all the trace before that */
	void (*window)(void *self, struct stream *stream); /* writes what it has so far */
	void (*finish)(void *self, struct stream *stream);
	void (*disorder)(void *self, struct stream *stream, struct disorder disorder);
	void (*close)(void *self);

	const struct engine *reader; /* takes the decoder's place, with the state as `shared` */
	bool merges_units;	     /* needs all units' trace in order of time */
};

/* NULL for plain counts. */
const struct mode *mode_for(const struct decode_options *options);

#endif
