/* Random streams give the same bytes in any order, in any tree of partial profiles and in any
 * spelling, and their counts are those of a plain array. */
#include "aggregate/format/formats.h"
#include "support/aggregate.h"
#include "support/random.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 20, STREAMS = 9, IMAGES = 3, PLACES = 160, RECORDS = 300 };

struct maker {
	uint64_t seed;
	struct buffer *out;
	uint64_t ids[IMAGES]; /* what this stream calls each image */
	uint64_t stacks;
	bool resolved;
	uint64_t range_counts[IMAGES][PLACES];
};

static uint64_t below(struct maker *maker, uint64_t limit)
{
	return random_below(&maker->seed, limit);
}

static void add_place(struct maker *maker, const char *prefix, uint64_t place)
{
	if (maker->resolved)
		buffer_printf(maker->out,
			      ",\"%svaddr\":\"0x%" PRIx64 "\",\"%ssymbol\":\"f%" PRIu64 "\"",
			      prefix, 0x1000 + 16 * place, prefix, place / 4);
}

static void add_owner(struct maker *maker)
{
	if (!below(maker, 4))
		buffer_printf(maker->out, ",\"pid\":1,\"tid\":%" PRIu64, below(maker, 3));
	if (maker->stacks && !below(maker, 4))
		buffer_printf(maker->out, ",\"stack\":%" PRIu64, below(maker, maker->stacks));
}

static void add_range(struct maker *maker, size_t image, uint64_t place)
{
	uint64_t count = below(maker, 1000);

	maker->range_counts[image][place] += count;
	buffer_printf(maker->out,
		      "{\"type\":\"range\",\"image\":%" PRIu64 ",\"start\":\"0x%" PRIx64
		      "\",\"last\":\"0x%" PRIx64 "\",\"insns\":2,\"count\":%" PRIu64
		      ",\"not_taken\":%" PRIu64,
		      maker->ids[image], 16 * place, 16 * place + 4, count, count / 3);
	add_owner(maker);
	add_place(maker, "", place);
}

static void add_branch(struct maker *maker, size_t image, uint64_t place)
{
	uint64_t target = below(maker, 4);
	bool known = below(maker, 5);

	buffer_printf(maker->out,
		      "{\"type\":\"branch\",\"image\":%" PRIu64 ",\"from\":\"0x%" PRIx64 "\"",
		      maker->ids[image], 16 * place);
	if (known)
		buffer_printf(maker->out, ",\"to_image\":%" PRIu64 ",\"to\":\"0x%" PRIx64 "\"",
			      maker->ids[below(maker, IMAGES)], 16 * target);
	/* Some counts saturate. */
	buffer_printf(maker->out, ",\"kind\":\"%s\",\"count\":%" PRIu64,
		      branch_kind_name(below(maker, BRANCH_KINDS)),
		      random_next(&maker->seed) >> below(maker, 3) * 30);
	add_owner(maker);
	add_place(maker, "", place);
	if (known)
		add_place(maker, "to_", target);
}

static void add_stack(struct maker *maker, size_t image, uint64_t place)
{
	static const char *const links[] = {"", "", ",\"tail\":true", ",\"interrupt\":true"};
	uint64_t site = maker->stacks ? 4 * below(maker, 4) : 0; /* 0 for a root */

	buffer_printf(maker->out, "{\"type\":\"stack\",\"id\":%" PRIu64, maker->stacks);
	if (site)
		buffer_printf(maker->out, ",\"parent\":%" PRIu64, below(maker, maker->stacks));
	buffer_printf(maker->out, ",\"image\":%" PRIu64 ",\"offset\":\"0x%" PRIx64 "\"",
		      maker->ids[image], 16 * (place % 6));
	if (site)
		buffer_printf(maker->out, ",\"site\":\"0x%" PRIx64 "\"%s", site,
			      links[below(maker, COUNT_OF(links))]);
	buffer_printf(maker->out, ",\"calls\":%" PRIu64 ",\"count\":%" PRIu64, place,
		      below(maker, 50));
	add_place(maker, "", place % 6);
	if (site && maker->resolved)
		buffer_printf(maker->out, ",\"site_vaddr\":\"0x%" PRIx64 "\"", 0x1000 + site);
	maker->stacks++;
}

static void add_sample(struct maker *maker, size_t image, uint64_t place)
{
	buffer_printf(maker->out,
		      "{\"type\":\"sample\",\"stack\":[],\"count\":1,\"period\":%" PRIu64
		      ",\"event\":\"e%" PRIu64 "\",\"comm\":\"t%" PRIu64 "\",\"frames\":[",
		      place, below(maker, 2), below(maker, 2));
	for (uint64_t depth = below(maker, 4); depth--;)
		buffer_printf(maker->out,
			      "{\"path\":\"/bin/%zu\",\"build_id\":\"1%zu\",\"offset\":\"0x%" PRIx64
			      "\"%s}%s",
			      image, image, below(maker, 2),
			      below(maker, 3) ? "" : ",\"inlined\":[{\"symbol\":\"g\",\"line\":1}]",
			      depth ? "," : "");
	buffer_append_text(maker->out, "]");
}

static void add_atoms(struct maker *maker, size_t image, uint64_t place)
{
	buffer_printf(maker->out,
		      "{\"type\":\"atoms\",\"path\":\"/bin/"
		      "%zu\",\"build_id\":\"1%zu\",\"vaddr\":\"0x%" PRIx64
		      "\",\"atoms\":\"%s\",\"count\":2",
		      image, image, place % 4, &"ENE"[below(maker, 3)]);
}

static void add_gap(struct maker *maker, size_t image, uint64_t place)
{
	buffer_printf(maker->out,
		      "{\"type\":\"gap\",\"reason\":\"%s\",\"path\":\"/bin/%zu\",\"bytes\":%" PRIu64
		      ",\"detail\":\"%" PRIu64 "\"",
		      gap_name(below(maker, 3)), image, place, below(maker, 9));
}

/* Streams disagree on an image's id, its path and the padding of its build id. */
static void add_images(struct maker *maker)
{
	uint64_t first = below(maker, IMAGES);
	uint64_t stride = below(maker, 2) ? 1 : 100000;

	for (size_t i = 0; i < IMAGES; i++) {
		size_t image = (first + i) % IMAGES;

		maker->ids[image] = i * stride;
		buffer_printf(maker->out,
			      "{\"type\":\"image\",\"id\":%" PRIu64
			      ",\"path\":\"/%s/%zu\",\"build_id\":\"1%zu%s\"}\n",
			      maker->ids[image], below(maker, 2) ? "bin" : "opt", image, image,
			      below(maker, 2) ? "" : "00");
	}
}

static void make_stream(struct maker *maker, struct buffer *out)
{
	static void (*const adders[])(struct maker *, size_t, uint64_t) = {
		add_range,  add_range,	add_range, add_range,  add_range, add_branch,
		add_branch, add_branch, add_stack, add_sample, add_atoms, add_gap};
	uint64_t disorder = below(maker, 2) ? 3 : PLACES;
	size_t adder = 0;

	maker->out = out;
	maker->stacks = 0;
	buffer_append_text(out, "{\"type\":\"begin\",\"version\":1}\n");
	add_images(maker);
	for (uint64_t i = below(maker, RECORDS); i < RECORDS; i++) {
		uint64_t place = (i * PLACES / RECORDS + below(maker, disorder)) % PLACES;

		adder = below(maker, 3) ? adder : below(maker, COUNT_OF(adders));
		adders[adder](maker, below(maker, IMAGES), place);
		buffer_append_text(out, "}\n");
	}
	buffer_append_text(out, "{\"type\":\"end\"}\n");
}

static void move_to_end(struct buffer *to, struct buffer *from)
{
	buffer_append(to, from->bytes, from->size);
	buffer_free(from);
}

/* Joins two at random, often into a partial profile, until only streams[0] is left. */
static void merge_at_random(struct maker *maker, struct buffer *streams)
{
	for (size_t left = STREAMS; left > 1;) {
		size_t first = below(maker, left);
		struct buffer joined = streams[first];
		struct buffer *second;

		streams[first] = streams[--left];
		second = &streams[below(maker, left)];
		move_to_end(&joined, second);
		if (below(maker, 3))
			assert_true(aggregate_bytes(&ndjson_format, &joined, second));
		else
			move_to_end(second, &joined);
		buffer_free(&joined);
	}
}

static void assert_same_profile(const struct format *format, const struct buffer *a,
				const struct buffer *b, uint64_t seed)
{
	struct buffer first = {0}, second = {0};

	if (!aggregate_bytes(format, a, &first) || !aggregate_bytes(format, b, &second) ||
	    !aggregate_same(&first, &second))
		fail_msg("seed %" PRIu64 ", %s: %.200s", seed, format->name, buffer_text(&first));
	buffer_free(&first);
	buffer_free(&second);
}

static void assert_plain_sums(const struct maker *maker, const struct buffer *records)
{
	struct buffer profile = {0};
	const char *at;

	assert_true(aggregate_bytes(&autofdo_format, records, &profile));
	at = buffer_text(&profile);
	for (size_t image = 0; image < IMAGES; image++) {
		struct buffer lines = {0};
		char *rest;
		uint64_t announced = strtoull(at, &rest, 10);

		for (size_t place = 0; place < PLACES; place++) {
			uint64_t count = maker->range_counts[image][place];

			announced -= count != 0;
			if (count)
				buffer_printf(&lines, "\n%zx-%zx:%" PRIu64, 16 * place,
					      16 * place + 4, count);
		}
		buffer_append_text(&lines, "\n0\n");
		assert_int_equal(announced, 0);
		assert_true(text_starts_with(rest, buffer_text(&lines)));
		at = strstr(rest, "\n\n") + 2;
		buffer_free(&lines);
	}
	buffer_free(&profile);
}

static void any_order_or_tree(void **state)
{
	static const struct format *const checked[] = {
		&ndjson_format, &autofdo_format,   &folded_format,     &flamegraph_format,
		&pprof_format,	&callgrind_format, &branch_list_format};

	(void)state;
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct maker maker = {.seed = seed};
		/* A partial profile lends names to the stacks that came without. */
		bool all_resolved = seed % 2;
		struct buffer streams[STREAMS] = {0};
		struct buffer all = {0}, respelled = {0};

		for (size_t i = 0; i < STREAMS; i++) {
			maker.resolved = all_resolved || below(&maker, 2);
			make_stream(&maker, &streams[i]);
			buffer_append(&all, streams[i].bytes, streams[i].size);
		}
		assert_plain_sums(&maker, &all);
		aggregate_respell(&all, &respelled);
		assert_same_profile(&ndjson_format, &all, &respelled, seed);
		merge_at_random(&maker, streams);
		for (size_t i = 0; i < (all_resolved ? COUNT_OF(checked) : 2); i++)
			assert_same_profile(checked[i], &all, streams, seed);
		buffer_free(streams);
		buffer_free(&all);
		buffer_free(&respelled);
	}
}

/* One changed byte: both ways to read a record must accept it or not, and agree on the result. */
static void scanned_like_parsed(void **state)
{
	static const char records[] =
		"{\"type\":\"begin\",\"version\":1}\n{\"type\":\"image\",\"id\":1,\"path\":\"/"
		"a\"}\n"
		"{\"type\":\"range\",\"image\":1,\"start\":\"0x0\",\"last\":\"0x0\",\"count\":1}\n"
		"{\"type\":\"range\",\"image\":1,\"start\":\"0xffffffffffffff10\",\"last\":"
		"\"0xffffffffffffff1c\",\"insns\":4,\"count\":9999999999999999999,\"not_taken\":10,"
		"\"pid\":2147483647,\"tid\":0,\"path\":\"/"
		"a\",\"vaddr\":\"0x10\",\"symbol\":\"f\"}\n"
		"{\"type\":\"branch\",\"image\":1,\"from\":\"0x0\",\"count\":1}\n"
		"{\"type\":\"branch\",\"image\":1,\"from\":\"0x1c\",\"to_image\":1,\"to\":\"0x20\","
		"\"kind\":\"call\",\"count\":1,\"to_vaddr\":\"0x20\",\"to_symbol\":\"g\"}\n"
		"{\"type\":\"stack\",\"id\":0,\"image\":1,\"offset\":\"0x0\",\"count\":1}\n"
		"{\"type\":\"stack\",\"id\":9,\"parent\":0,\"image\":1,\"offset\":\"0x8\",\"site\":"
		"\"0x4\",\"tail\":true,\"calls\":2,\"count\":3,\"vaddr\":\"0x8\",\"site_vaddr\":"
		"\"0x4\"}\n"
		"{\"type\":\"end\"}\n";
	static const char changes[] = "09F\"\\";
	size_t first = (size_t)(strstr(records, "1}\n{\"type\":\"range") + 3 - records);

	(void)state;
	for (size_t i = first * 2 * strlen(changes); i < strlen(records) * 2 * strlen(changes);
	     i++) {
		size_t at = i / (2 * strlen(changes));
		bool replaces = i % 2;
		struct buffer text = {0}, respelled = {0}, scanned = {0}, parsed = {0};

		buffer_printf(&text, "%.*s%c%s", (int)at, records, changes[i / 2 % strlen(changes)],
			      records + at + replaces);
		aggregate_respell(&text, &respelled);
		aggregate_bytes(&ndjson_format, &text, &scanned);
		aggregate_bytes(&ndjson_format, &respelled, &parsed);
		assert_string_equal(buffer_text(&scanned), buffer_text(&parsed));
		buffer_free(&text);
		buffer_free(&respelled);
		buffer_free(&scanned);
		buffer_free(&parsed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_order_or_tree),
		cmocka_unit_test(scanned_like_parsed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
