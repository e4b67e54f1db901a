#include "image/symbol/table.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/rank.h"

struct placed_symbol {
	struct symbol symbol;
	size_t outer; /* index + 1 of the symbol that was still open where this one starts */
};

struct symbol_table {
	VEC(struct symbol) added;
	VEC(struct placed_symbol) sorted;
	VEC(uint64_t) starts; /* of the sorted ones, packed for searching */
	/* For each slice of the places from the first start on, how many symbols start before it.
	 */
	VEC(size_t) slices;
	int slice_bits;
	bool is_sorted;
	struct arena names;
};

struct symbol_table *symbol_table_new(void)
{
	return must_calloc(1, sizeof(struct symbol_table));
}

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	VEC_FREE(&table->added);
	VEC_FREE(&table->sorted);
	VEC_FREE(&table->starts);
	VEC_FREE(&table->slices);
	arena_free(&table->names);
	free(table);
}

void symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
	symbol.size = min_u64(symbol.size, UINT64_MAX - symbol.start);
	VEC_PUSH(&table->added, symbol);
	table->is_sorted = false;
}

const char *symbol_table_keep(struct symbol_table *table, const char *name, size_t length)
{
	return arena_text(&table->names, name, length);
}

/* Of `read`, `__read` and `__libc_read`, people know the first; and `memcmp`, not the weak `bcmp`.
 */
static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
	int order = COMPARE(b->rank, a->rank);

	order = order ? order : COMPARE(a->open, b->open);
	order = order ? order : COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ? order : COMPARE(a->weak, b->weak);
	order = order ? order : COMPARE(strlen(a->name), strlen(b->name));
	return (order ? order : strcmp(a->name, b->name)) < 0;
}

/* The best name, with the greatest size that is stated. */
static void merge_alias(struct symbol *kept, const struct symbol *alias)
{
	const struct symbol *longer =
		(kept->open != alias->open ? kept->open : alias->size > kept->size) ? alias : kept;
	struct symbol merged = is_better_alias(alias, kept) ? *alias : *kept;

	merged.size = longer->size;
	merged.open = longer->open;
	*kept = merged;
}

/* Of the symbol at `index` - 1 and those around it, the innermost that holds the place. */
static size_t holder(const struct symbol_table *table, size_t index, uint64_t place)
{
	const struct placed_symbol *sorted = table->sorted.items;

	while (index && place - sorted[index - 1].symbol.start >= sorted[index - 1].symbol.size)
		index = sorted[index - 1].outer;
	return index;
}

static void append(struct symbol_table *table, const struct symbol *symbol)
{
	const size_t count = table->sorted.count;
	size_t outer;

	if (count && table->sorted.items[count - 1].symbol.open) {
		struct symbol *last = &table->sorted.items[count - 1].symbol;

		last->size = min_u64(last->size, symbol->start - last->start);
	}
	outer = holder(table, count, symbol->start);
	/* A label inside a function does not end it. */
	if (outer && symbol->open)
		return;
	VEC_PUSH(&table->sorted, (struct placed_symbol){*symbol, outer});
	VEC_PUSH(&table->starts, symbol->start);
}

/* With a few symbols in each slice, a search touches few cache lines. */
static void slice(struct symbol_table *table)
{
	const uint64_t *starts = table->starts.items;
	const size_t count = table->starts.count;

	table->slices.count = 0;
	table->slice_bits = 0;
	while ((starts[count - 1] - starts[0]) >> table->slice_bits > count / 2)
		table->slice_bits++;
	for (size_t i = 0; i < count; i++)
		while (table->slices.count <= (starts[i] - starts[0]) >> table->slice_bits)
			VEC_PUSH(&table->slices, i);
	VEC_PUSH(&table->slices, count);
}

const struct symbol_table *symbol_table_sort(struct symbol_table *table)
{
	struct rank *keys;
	size_t count;

	if (!table || table->is_sorted || !table->added.count)
		return table;
	count = table->added.count;
	keys = must_reallocarray(NULL, count, sizeof *keys);
	for (size_t i = 0; i < count; i++)
		keys[i] = (struct rank){table->added.items[i].start, i};
	ranks_sort(keys, count);
	table->sorted.count = table->starts.count = 0;
	VEC_RESERVE(&table->sorted, count);
	VEC_RESERVE(&table->starts, count);
	for (size_t i = 0; i < count;) {
		struct symbol symbol = table->added.items[keys[i].index];

		for (i++; i < count && keys[i].key == symbol.start; i++)
			merge_alias(&symbol, &table->added.items[keys[i].index]);
		append(table, &symbol);
	}
	free(keys);
	slice(table);
	table->is_sorted = true;
	return table;
}

static size_t count_starting_by(const struct symbol_table *table, uint64_t place)
{
	const uint64_t *starts = table->starts.items;
	const uint64_t number = (place - starts[0]) >> table->slice_bits;
	size_t low, high;

	if (place < starts[0])
		return 0;
	if (number >= table->slices.count - 1)
		return table->starts.count;
	low = table->slices.items[number];
	for (high = table->slices.items[number + 1]; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (starts[middle] <= place)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct symbol *symbol_table_find_run(const struct symbol_table *table, uint64_t place,
					   struct symbol_run *run)
{
	const struct symbol *found;
	size_t before, index;

	*run = (struct symbol_run){place, UINT64_MAX - place};
	if (!table || !table->starts.count)
		return NULL;
	before = count_starting_by(table, place);
	if (before < table->starts.count)
		run->size = table->starts.items[before] - place;
	index = holder(table, before, place);
	if (!index)
		return NULL;
	found = &table->sorted.items[index - 1].symbol;
	run->size = min_u64(run->size, found->size - (place - found->start));
	if (index == before)
		*run = (struct symbol_run){found->start, run->size + (place - found->start)};
	return found;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t place)
{
	struct symbol_run run;

	return symbol_table_find_run(table, place, &run);
}

size_t symbol_table_position(const struct symbol_table *table, const struct symbol *found)
{
	return (size_t)((const struct placed_symbol *)found - table->sorted.items);
}

size_t symbol_table_count(const struct symbol_table *table)
{
	return table ? table->added.count : 0;
}

const struct symbol *symbol_table_at(const struct symbol_table *table, size_t index)
{
	return &table->added.items[index];
}

const struct symbol *symbol_table_named(const struct symbol_table *table, const char *name)
{
	for (size_t i = 0; i < symbol_table_count(table); i++)
		if (strcmp(table->added.items[i].name, name) == 0)
			return &table->added.items[i];
	return NULL;
}
