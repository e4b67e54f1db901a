/* The batch parser against the parser that takes one packet at a time, on bytes that are full of
 * headers, so that payloads often look like them. */
#include "arm/batch.h"
#include "base/number.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 4000, SIZE = 700 };

static const uint8_t headers[] = {0x02, 0x02, 0x03, 0x0c, 0x0d, 0x0e, 0x0f, 0x13, 0x90, 0x91, 0x92,
				  0x95, 0x95, 0x9a, 0x9d, 0xc0, 0xd4, 0xf4, 0xf6, 0xf7, 0xfb};

static const uint8_t short_atoms[] = {0xc1, 0xc3, 0xd5, 0xdb, 0xdd, 0xe0, 0xe3, 0xf6, 0xf7, 0xfa};

static bool is_plain(const struct packet *packet, uint8_t header, bool cycle_counts)
{
	if (packet->kind == PACKET_CYCLE_COUNT || header == 0x03)
		return cycle_counts && packet->kind != PACKET_BAD;
	return memchr(headers, header, sizeof headers) || packet->kind == PACKET_ATOMS;
}

/* Any bytes, but most of the headers that would stop the batch are drawn again. So are those with
 * more atoms than a limit, since short packets are joined in another way. */
static void make_trace(uint64_t *random, struct parser parser, bool cycle_counts, uint8_t *bytes)
{
	const unsigned atom_limit =
		1 + (unsigned)random_below(random, random_below(random, 3) ? 9 : 24);
	struct packet packet;

	random_fill(random, bytes, SIZE);
	for (size_t i = 0; i < SIZE; i++)
		if (random_below(random, 2))
			bytes[i] = headers[random_below(random, sizeof headers)];
	if (!random_below(random, 4))
		for (size_t i = 0; i < SIZE; i++)
			if (random_below(random, 16))
				bytes[i] = short_atoms[random_below(random, sizeof short_atoms)];
	for (size_t at = 0; at < SIZE;) {
		size_t size = parser_next(&parser, bytes + at, SIZE - at, true, &packet);
		const bool is_long =
			packet.kind == PACKET_ATOMS && atoms_count(packet.atoms) > atom_limit;

		if ((is_plain(&packet, bytes[at], cycle_counts) && !is_long) ||
		    !random_below(random, 50))
			at += size;
		else
			bytes[at] = headers[random_below(random, sizeof headers)];
	}
}

/* Stopping at this point must leave a parser as `expected` is, at `offset`. */
static void check_finish(const struct batch *batch, struct parser parser, size_t atoms,
			 size_t addresses, const struct parser *expected, size_t offset,
			 uint32_t rest_of_atoms)
{
	struct batch_rest rest = batch_finish(batch, &parser, atoms, addresses);

	assert_int_equal(rest.offset, offset);
	assert_int_equal(rest.atoms, rest_of_atoms);
	assert_int_equal(parser.ticks, expected->ticks);
	assert_memory_equal(parser.history, expected->history, sizeof parser.history);
}

static void check_batch(const struct batch *batch, struct parser first, uint32_t first_atoms,
			bool cycle_counts)
{
	struct packet packet = {.kind = PACKET_ATOMS, .atoms = first_atoms};
	struct parser parser = first;
	size_t at = 0, atoms = 0, addresses = 0;

	for (;;) {
		for (uint32_t rest = packet.atoms; rest != NO_ATOMS; rest >>= 1, atoms++) {
			assert_int_equal(batch_atoms(batch, atoms, atoms_count(rest)), rest);
			check_finish(batch, first, atoms, addresses, &parser, at, rest);
		}
		if (at >= batch->size)
			break;
		struct parser before = parser;
		size_t size = parser_next(&parser, batch->bytes + at, SIZE - at, true, &packet);

		assert_true(is_plain(&packet, batch->bytes[at], cycle_counts));
		if (packet.kind == PACKET_ADDRESS) {
			assert_int_equal(batch_address(batch, addresses), packet.address);
			check_finish(batch, first, atoms, addresses++, &before, at, NO_ATOMS);
		}
		at += size;
	}
	assert_int_equal(atoms, batch->atom_count);
	assert_int_equal(addresses, batch->address_count);
	check_finish(batch, first, atoms, addresses, &parser, at, NO_ATOMS);
}

static void agrees_with_the_parser(void **state)
{
	static struct batch batch;
	size_t parsed = 0;

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		uint64_t random = seed;
		struct batch_options options = {1 + (uint32_t)random_below(&random, 12), true,
						seed & 1};
		struct parser parser = {.synced = true,
					.aarch64 = true,
					.commits_in_cycle_counts = seed & 2,
					.history = {0x400000, 0xffff800008010004, 0x7f8899aa0008},
					.ticks = random_next(&random)};
		uint32_t first_atoms = 1 + (uint32_t)random_below(&random, 8);
		uint8_t *bytes = must_malloc(SIZE);

		make_trace(&random, parser, options.cycle_counts, bytes);
		batch_parse(&batch, &parser, options, first_atoms, bytes, SIZE);
		check_batch(&batch, parser, first_atoms, options.cycle_counts);
		parsed += batch.size;
		free(bytes);
	}
	assert_true(parsed > (size_t)SEEDS * BIT_PLANE_BYTES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_the_parser)};
	int failed = 0;

	for (int vector = 0; vector < 2; vector++) {
		simd_allow(vector);
		failed += cmocka_run_group_tests_name(simd_name(), tests, NULL, NULL);
	}
	return failed;
}
