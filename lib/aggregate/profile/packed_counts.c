#include "aggregate/profile/packed_counts.h"

#include "aggregate/profile/tally.h"

/* New counts wait until there is one for every few packed bytes, so that all the merging together
 * takes linear time. */
enum { LEAST_BATCH = 1 << 18, BYTES_PER_WAITING = 32 };

struct packer {
	struct buffer bytes;
	uint64_t written_key;
	uint64_t key, count; /* not written yet, unless the count is 0 */
	bool *saturated;
};

static void flush(struct packer *packer)
{
	if (!packer->count)
		return;
	buffer_append_uleb128(&packer->bytes, packer->key - packer->written_key);
	buffer_append_uleb128(&packer->bytes, packer->count);
	packer->written_key = packer->key;
	packer->count = 0;
}

static void pack(struct packer *packer, uint64_t key, uint64_t count)
{
	if (key != packer->key)
		flush(packer);
	packer->key = key;
	tally_count(&packer->count, count, packer->saturated);
}

bool packed_next(struct packed_reader *reader)
{
	if (!reader->bytes.left)
		return false;
	reader->key += cursor_uleb128(&reader->bytes);
	reader->count = cursor_uleb128(&reader->bytes);
	return true;
}

static struct packed_reader read_sorted(const struct packed_counts *packed)
{
	return (struct packed_reader){
		.bytes = {.at = packed->sorted.bytes, .left = packed->sorted.size}};
}

static void merge_new(struct packed_counts *packed)
{
	struct packer packer = {.saturated = &packed->saturated};
	struct packed_reader old = read_sorted(packed);
	bool has_old = packed_next(&old);

	ranks_sort(packed->new_keys.items, packed->new_keys.count);
	VEC_EACH (rank, &packed->new_keys) {
		for (; has_old && old.key < rank->key; has_old = packed_next(&old))
			pack(&packer, old.key, old.count);
		pack(&packer, rank->key, packed->new_counts.items[rank->index]);
	}
	for (; has_old; has_old = packed_next(&old))
		pack(&packer, old.key, old.count);
	flush(&packer);
	buffer_free(&packed->sorted);
	packed->sorted = packer.bytes;
	packed->new_keys.count = packed->new_counts.count = 0;
}

void packed_counts_add(struct packed_counts *packed, uint64_t key, uint64_t count)
{
	VEC_PUSH(&packed->new_keys, (struct rank){key, packed->new_counts.count});
	VEC_PUSH(&packed->new_counts, count);
	if (packed->new_keys.count >= LEAST_BATCH + packed->sorted.size / BYTES_PER_WAITING)
		merge_new(packed);
}

struct packed_reader packed_counts_read(struct packed_counts *packed)
{
	if (packed->new_keys.count)
		merge_new(packed);
	VEC_FREE(&packed->new_keys);
	VEC_FREE(&packed->new_counts);
	return read_sorted(packed);
}

void packed_counts_free(struct packed_counts *packed)
{
	buffer_free(&packed->sorted);
	VEC_FREE(&packed->new_keys);
	VEC_FREE(&packed->new_counts);
}
