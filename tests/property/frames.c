/* The deformatter against a model that reads one byte at a time, on every path and cut. */
#include "support/frames.h"
#include "base/simd.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 120, UNKNOWN = -1 };

static const uint8_t full_sync[] = {0xff, 0xff, 0xff, 0x7f};

struct model {
	struct deformatted result;
	bool lost[FRAMES_IDS];
	int id, delayed_id;
};

static void model_byte(struct model *model, unsigned byte)
{
	if (model->id >= 0x70) {
		model->result.totals.reserved_bytes++;
	} else if (model->id > 0) {
		VEC_PUSH(&model->result.streams[model->id],
			 byte | (model->lost[model->id] ? FRAMES_AFTER_BARRIER : 0));
		model->lost[model->id] = false;
	}
	if (model->delayed_id != UNKNOWN)
		model->id = model->delayed_id;
	model->delayed_id = UNKNOWN;
}

static void model_frame(struct model *model, const uint8_t *frame)
{
	int syncs = 0;

	for (size_t i = 0; i < 16; i += 4)
		syncs += memcmp(frame + i, full_sync, 4) == 0;
	if (syncs == 4) {
		model->id = UNKNOWN;
		memset(model->lost, true, sizeof model->lost);
		return;
	}
	for (int i = 0; i < 15; i++) {
		unsigned flag = frame[15] >> (i / 2) & 1;

		if (i % 2)
			model_byte(model, frame[i]);
		else if (frame[i] % 2 == 0)
			model_byte(model, frame[i] + flag);
		else if (flag && i != 14)
			model->delayed_id = frame[i] / 2;
		else
			model->id = frame[i] / 2;
	}
}

static struct deformatted model_of(const struct buffer *frames)
{
	struct model model = {.id = UNKNOWN, .delayed_id = UNKNOWN};

	for (size_t at = 0; at + 16 <= frames->size; at += 16)
		model_frame(&model, frames->bytes + at);
	return model.result;
}

/* Deformats on both paths, whole and cut, and returns the totals, which all agree on. */
static struct frame_totals check(const struct buffer *input, bool port, const struct buffer *frames,
				 uint64_t seed)
{
	struct deformatted expected = model_of(frames);
	struct deformatted actual;

	for (uint64_t run = 0; run < 4; run++) {
		simd_allow(run % 2);
		frames_deformat(&actual, input->bytes, input->size, port, run / 2 * (seed + run));
		assert_false(actual.disordered);
		for (size_t id = 0; id < FRAMES_IDS; id++) {
			size_t count = expected.streams[id].count;

			if (actual.streams[id].count != count ||
			    (count && memcmp(actual.streams[id].items, expected.streams[id].items,
					     count * sizeof(uint16_t)) != 0))
				fail_msg("seed %d, run %d: id %zu differs", (int)seed, (int)run,
					 id);
		}
		assert_int_equal(actual.totals.reserved_bytes, expected.totals.reserved_bytes);
		if (run)
			assert_int_equal(actual.digest, expected.digest);
		expected.digest = actual.digest;
		deformatted_free(&actual);
	}
	deformatted_free(&expected);
	return actual.totals;
}

static void frames_in_memory(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct buffer frames = {0};

		frames_generate(&frames, seed, true);
		buffer_append(&frames, "half of a frame", seed % 16);
		assert_int_equal(check(&frames, false, &frames, seed).unfinished_bytes, seed % 16);
		buffer_free(&frames);
	}
}

/* Puts full syncs between frames, and half syncs anywhere. */
static void append_with_syncs(struct buffer *capture, const struct buffer *frames, uint64_t seed)
{
	uint64_t rarity = 2ULL << random_below(&seed, 8);

	buffer_append(capture, full_sync, 4);
	for (size_t at = 0; at < frames->size; at += 2) {
		while (at % 16 == 0 && !random_below(&seed, rarity))
			buffer_append(capture, full_sync, 4);
		while (!random_below(&seed, rarity))
			buffer_append(capture, full_sync + 2, 2);
		buffer_append(capture, frames->bytes + at, 2);
	}
}

static void frames_from_a_port(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct buffer frames = {0};
		struct buffer capture = {0};

		frames_generate(&frames, seed, false);
		buffer_append(&capture, "the probe joins late", seed % 20);
		append_with_syncs(&capture, &frames, seed);

		struct frame_totals totals = check(&capture, true, &frames, seed);

		assert_int_equal(totals.frames, frames.size / 16);
		assert_true(totals.unsynced_bytes >= seed % 20);
		assert_int_equal(totals.damaged_bytes + totals.unfinished_bytes, 0);
		buffer_free(&capture);
		buffer_free(&frames);
	}
}

/* A frame that lost its end is dropped, and the next sync stands for a barrier. */
static void damage_at_a_port(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
		struct buffer frames = {0};
		struct buffer after = {0};
		struct buffer capture = {0};
		size_t stub = 1 + seed % 14;

		frames_generate(&frames, seed, false);
		frames_generate(&after, seed + SEEDS, false);
		append_with_syncs(&capture, &frames, seed);
		buffer_append(&capture, "a broken frame", stub);
		append_with_syncs(&capture, &after, seed);
		for (int i = 0; i < 4; i++)
			buffer_append(&frames, full_sync, 4);
		buffer_append(&frames, after.bytes, after.size);
		assert_int_equal(check(&capture, true, &frames, seed).damaged_bytes, stub);
		buffer_free(&capture);
		buffer_free(&after);
		buffer_free(&frames);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_in_memory),
		cmocka_unit_test(frames_from_a_port),
		cmocka_unit_test(damage_at_a_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
