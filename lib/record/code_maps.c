#include "record/code_maps.h"

#include "base/number.h"
#include "base/search.h"

struct code_maps code_maps_empty(void)
{
	return (struct code_maps){.probes = TABLE_OF(struct probes_entry),
				  .blocks = TABLE_OF(struct blocks_entry)};
}

void code_maps_free(struct code_maps *maps)
{
	TABLE_EACH (struct probes_entry, entry, &maps->probes)
		probed_function_free(&entry->function);
	TABLE_EACH (struct blocks_entry, entry, &maps->blocks)
		block_range_free(&entry->range);
	table_free(&maps->probes);
	table_free(&maps->blocks);
	names_free(&maps->names);
}

/* A machine that lacked the DWARF recovered no call probes, so the longer record is kept. */
static int add_probes(struct code_maps *maps, const struct record *record, struct error *error)
{
	struct probes_entry fresh;

	if (probed_function_read(record, &maps->names, &fresh.function, error)) {
		probed_function_free(&fresh.function);
		return -1;
	}
	fresh.key.start = fresh.function.start;
	fresh.key.name = fresh.function.scopes.items[0].name;
	struct probes_entry *known = table_add(&maps->probes, &fresh.key, NULL);

	if (known->function.probes.count > fresh.function.probes.count) {
		probed_function_free(&fresh.function);
	} else {
		probed_function_free(&known->function);
		*known = fresh;
	}
	return 0;
}

/* A machine that had only a stripped copy knows fewer symbols. */
static int add_blocks(struct code_maps *maps, const struct record *record, struct error *error)
{
	struct block_range fresh;

	if (block_range_read(record, &maps->names, &fresh, error)) {
		block_range_free(&fresh);
		return -1;
	}
	struct blocks_entry *known = table_add(&maps->blocks, &fresh.start, NULL);

	if (known->range.symbols.count > fresh.symbols.count) {
		block_range_free(&fresh);
	} else {
		block_range_free(&known->range);
		known->range = fresh;
	}
	return 0;
}

int code_maps_add(struct code_maps *maps, const struct record *record, struct error *error)
{
	maps->unsorted = true;
	return (record->type == RECORD_PROBES ? add_probes : add_blocks)(maps, record, error);
}

static int compare_probes(const void *a, const void *b)
{
	const struct probes_entry *one = a, *other = b;

	return one->key.start != other->key.start ? COMPARE(one->key.start, other->key.start)
						  : strcmp(one->key.name, other->key.name);
}

void code_maps_sort(struct code_maps *maps)
{
	if (!maps->unsorted)
		return;
	table_sort(&maps->probes, compare_probes);
	table_sort(&maps->blocks, compare_leading_u64);
	maps->unsorted = false;
}

void code_maps_write(struct code_maps *maps, uint64_t image, struct writer *writer)
{
	code_maps_sort(maps);
	TABLE_EACH (const struct probes_entry, entry, &maps->probes)
		probed_function_write(&entry->function, image, writer);
	TABLE_EACH (const struct blocks_entry, entry, &maps->blocks)
		block_range_write(&entry->range, image, writer);
}
