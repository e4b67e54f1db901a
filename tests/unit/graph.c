/* The graph's 32-bit counters, which a real trace takes gigabytes to fill. */
#include "decode/flow/edge_counts.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t total(struct count_source source, enum count_kind kind)
{
	uint64_t sum = 0;
	struct count count;

	for (size_t i = 0; i < source.size; i++)
		sum += source.get(source.self, kind, i, &count) ? count.count : 0;
	return sum;
}

static void counts_pass_32_bits(void **state)
{
	static const uint32_t loop[] = {0xd503201f /* nop */, 0x17ffffff /* b .-4 */};
	struct image_options options = {0};
	struct images *images = images_new(&options);
	struct code code = {.image = images_intern(images, &(struct image_name){.path = "/loop"}),
			    .size = sizeof loop,
			    .bytes = (const uint8_t *)loop};
	const uint64_t passes = 5 + 3 * (uint64_t)GRAPH_ROOM;
	uint64_t instructions = 0;
	struct counters counters;
	struct graph graph;
	uint32_t taken;

	(void)state;
	counters_init(&counters, (struct count_options){0});
	graph_init(&graph);
	taken = graph_node(&graph, graph_view(&graph, &code, (struct graph_style){0}, NO_OWNER),
			   0) +
		1;
	graph_follow(&graph, taken);
	graph.edges[taken].count = 5;
	for (int i = 0; i < 3; i++) {
		instructions += graph_make_room(&graph, &counters);
		graph.edges[taken].count += GRAPH_ROOM;
	}
	assert_int_equal(instructions + graph_instructions(&graph), 2 * passes);
	for (enum count_kind kind = COUNT_RANGES; kind <= COUNT_BRANCHES; kind++)
		assert_int_equal(total(graph_counts(&graph), kind) +
					 total(counters_counts(&counters), kind),
				 passes);
	graph_free(&graph);
	counters_free(&counters);
	images_free(images);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(counts_pass_32_bits)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
