/* Turns one chunk of frames after another into a stream of bytes for each trace id. What comes
 * out, and where it is cut into pieces, does not depend on how the input was cut. */
#ifndef FRAMES_DEFORMATTER_H
#define FRAMES_DEFORMATTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct frame_piece {
	unsigned id;
	const uint8_t *bytes; /* valid during the call */
	size_t size;	      /* never 0 */
	uint64_t position;    /* among this id's bytes in the chunk */
	bool barrier;	      /* trace was lost just before */
	bool more;	      /* this id has a later piece in the chunk */
};

/* What became of a chunk's bytes that are in no piece. */
struct frame_totals {
	uint64_t frames, barriers;
	uint64_t padding_bytes;	   /* id 0, and zeros before the first id */
	uint64_t reserved_bytes;   /* ids from 0x70 */
	uint64_t unsynced_bytes;   /* before the first id, or a port's first frame sync */
	uint64_t damaged_bytes;	   /* out of step with a port's frame syncs */
	uint64_t unfinished_bytes; /* of a last frame that was cut short */
	bool ends_in_barrier;	   /* so that no piece tells of it */
};

typedef void frame_piece_handler(void *context, const struct frame_piece *piece);

struct deformatter;

struct deformatter *deformatter_new(frame_piece_handler *handler, void *context);
void deformatter_free(struct deformatter *deformatter); /* accepts NULL */

/* A chunk is any number of writes of one kind, then deformatter_finish(). */
void deformatter_write_frames(struct deformatter *deformatter, const uint8_t *bytes, size_t size);
void deformatter_write_port(struct deformatter *deformatter, const uint8_t *bytes, size_t size);
struct frame_totals deformatter_finish(struct deformatter *deformatter);

#endif
