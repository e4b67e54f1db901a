/* The Ext-TSP order against every order of small graphs. */
#include "aggregate/propeller/ext_tsp.h"

#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 200, SMALL = 7, LARGE = 1500 };

/* Each block has one or two successors. */
static struct layout_graph random_graph(uint64_t seed, uint32_t size)
{
	struct layout_graph graph = {0};

	for (uint32_t from = 0; from < size; from++) {
		struct layout_node node = {.size = 4 + 4 * random_below(&seed, 30)};

		for (uint64_t i = 1 + random_below(&seed, 2); i--;) {
			struct layout_edge edge = {.from = from};

			edge.to = (uint32_t)random_below(&seed, size);
			node.count += edge.count = 1 + random_below(&seed, 1000);
			VEC_PUSH(&graph.edges, edge);
		}
		VEC_PUSH(&graph.nodes, node);
	}
	return graph;
}

static void free_graph(struct layout_graph *graph)
{
	VEC_FREE(&graph->nodes);
	VEC_FREE(&graph->edges);
}

/* The paper's formula. */
static double score(const struct layout_graph *graph, const uint32_t *order)
{
	double starts[SMALL], at = 0, sum = 0;

	for (size_t i = 0; i < SMALL; i++) {
		starts[order[i]] = at;
		at += (double)graph->nodes.items[order[i]].size;
	}
	VEC_EACH (edge, &graph->edges) {
		double jump = starts[edge->to] - starts[edge->from] -
			      (double)graph->nodes.items[edge->from].size;
		double share = jump == 0 ? 1 : 0.1 * (jump > 0 ? 1 - jump / 1024 : 1 + jump / 640);

		sum += share > 0 ? share * (double)edge->count : 0;
	}
	return sum;
}

/* NOLINTNEXTLINE(misc-no-recursion): SMALL deep */
static double best_score(const struct layout_graph *graph, uint32_t *order, size_t fixed)
{
	double best = fixed == SMALL ? score(graph, order) : 0;

	for (size_t i = fixed; i < SMALL; i++) {
		uint32_t first = order[fixed], chosen = order[i];

		order[fixed] = chosen, order[i] = first;
		double found = best_score(graph, order, fixed + 1);

		best = found > best ? found : best;
		order[i] = chosen, order[fixed] = first;
	}
	return best;
}

static void small_graphs_come_near_the_best(void **state)
{
	double shares = 0;

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct layout_graph graph = random_graph(seed, SMALL);
		uint32_t *order = ext_tsp_order(&graph);
		double share = score(&graph, order) / best_score(&graph, order, 1);

		assert_true(share > 0.75);
		shares += share;
		free(order);
		free_graph(&graph);
	}
	assert_true(shares / SEEDS > 0.98);
}

static void every_block_once_and_the_entry_first(void **state)
{
	(void)state;
	for (uint32_t size = 1; size < LARGE; size += 1 + size / 2) {
		struct layout_graph graph = random_graph(size, size);
		uint32_t *order = ext_tsp_order(&graph);
		bool seen[LARGE] = {0};

		assert_int_equal(order[0], 0);
		for (uint32_t i = 0; i < size; i++) {
			assert_true(order[i] < size && !seen[order[i]]);
			seen[order[i]] = true;
		}
		free(order);
		free_graph(&graph);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(small_graphs_come_near_the_best),
					   cmocka_unit_test(every_block_once_and_the_entry_first)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
