#include "support/frames.h"

#include "arm/frame.h"
#include "base/number.h"
#include "base/table.h"
#include "support/random.h"

void frames_generate(struct buffer *frames, uint64_t seed, bool barriers)
{
	static const uint8_t ids[] = {0x10, 0x12, 0x00, 0x6f, 0x01, 0x70, 0x7d, 0x7e};
	/* One in eight is long enough for several windows and pieces. */
	size_t count = random_below(&seed, random_below(&seed, 8) ? 40 : 20000);
	uint64_t id_rarity = 1ULL << random_below(&seed, 9);
	uint64_t id_choices = 1 + random_below(&seed, COUNT_OF(ids));
	uint64_t barrier_rarity = 2ULL << random_below(&seed, 14);

	while (count--) {
		uint8_t frame[FRAME_SIZE];

		random_fill(&seed, frame, sizeof frame);
		for (size_t i = 0; i < FRAME_SIZE; i += 2) {
			frame[i] &= 0xfe;
			if (!random_below(&seed, id_rarity))
				frame[i] = (uint8_t)(ids[random_below(&seed, id_choices)] * 2 + 1);
		}
		if (barriers && !random_below(&seed, barrier_rarity))
			memcpy(frame, FRAME_BARRIER, sizeof frame);
		buffer_append(frames, frame, sizeof frame);
	}
}

static void digest(struct deformatted *result, uint64_t first, uint64_t second, uint64_t third)
{
	uint64_t words[] = {result->digest, first, second, third};

	result->digest = hash_bytes(words, sizeof words);
}

static void note_piece(void *context, const struct frame_piece *piece)
{
	struct deformatted *result = *(struct deformatted **)context;
	__typeof__(result->streams[0]) *stream = &result->streams[piece->id];

	result->disordered |=
		!piece->size || piece->position != stream->count || result->finished[piece->id];
	result->finished[piece->id] = !piece->more;
	digest(result, piece->id, piece->barrier, hash_bytes(piece->bytes, piece->size));
	for (size_t i = 0; i < piece->size; i++)
		VEC_PUSH(stream,
			 piece->bytes[i] | (!i && piece->barrier ? FRAMES_AFTER_BARRIER : 0));
}

void frames_deformat(struct deformatted *result, const uint8_t *bytes, size_t size, bool port,
		     uint64_t cut_seed)
{
	/* Kept, as making one is slow under ASan. That also shows that a chunk leaves no state. */
	static struct deformatter *deformatter;
	static struct deformatted *current;
	const struct frame_totals *totals = &result->totals;
	bool whole = !cut_seed;
	uint64_t longest = 2ULL << random_below(&cut_seed, 16);

	if (!deformatter)
		deformatter = deformatter_new(note_piece, (void *)&current);
	current = result;
	*result = (struct deformatted){0};
	for (size_t done = 0, part; done < size; done += part) {
		part = whole ? size : min_u64(size - done, random_below(&cut_seed, longest));
		(port ? deformatter_write_port : deformatter_write_frames)(deformatter,
									   bytes + done, part);
	}
	result->totals = deformatter_finish(deformatter);
	for (size_t id = 0; id < FRAMES_IDS; id++)
		result->disordered |= result->streams[id].count && !result->finished[id];
	digest(result, totals->frames, totals->barriers, totals->ends_in_barrier);
	digest(result, totals->padding_bytes, totals->reserved_bytes, 0);
	digest(result, totals->unsynced_bytes, totals->damaged_bytes, totals->unfinished_bytes);
}

void deformatted_free(struct deformatted *result)
{
	for (size_t id = 0; id < FRAMES_IDS; id++)
		VEC_FREE(&result->streams[id]);
}
