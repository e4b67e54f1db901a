#include "decode/count/sum.h"

#include "decode/count/count_lists.h"
#include "decode/count/sort.h"
#include "record/counted.h"

struct count_output {
	struct image_ids *image_ids;
	enum weight weight;
};

static void write_range(void *self, const struct count *count)
{
	struct image_ids *image_ids = ((struct count_output *)self)->image_ids;
	enum weight weight = ((struct count_output *)self)->weight;

	range_begin(image_ids->out,
		    &(struct range){
			    .image = image_ids_get(image_ids, count->key.image),
			    .owner = {count->key.pid, count->key.tid, NO_ID},
			    .start = count->key.offset,
			    .last = count->key.offset + count->key.other,
			    .insns = count->key.detail,
			    .count = count->count,
			    .not_taken = count->not_taken,
			    .cycles = weight == WEIGHT_CYCLES ? count->weight : 0,
			    .nanoseconds = weight == WEIGHT_TIME ? count->weight : 0,
		    });
	writer_end(image_ids->out);
}

static void write_branch(void *self, const struct count *count)
{
	struct image_ids *image_ids = ((struct count_output *)self)->image_ids;
	struct branch branch = {.image = image_ids_get(image_ids, count->key.image),
				.owner = {count->key.pid, count->key.tid, NO_ID},
				.from = count->key.offset,
				.to = count->key.other,
				.kind = (enum branch_kind)count->key.detail,
				.count = count->count,
				.mispredicted = count->weight};

	branch.to_image = image_ids_get(image_ids, count->key.to_image);
	branch_begin(image_ids->out, &branch);
	writer_end(image_ids->out);
}

void sum_write(const count_sources *sources, enum weight weight, struct image_ids *image_ids)
{
	struct count_output output = {image_ids, weight};
	const struct count_listener writers[] = {[COUNT_RANGES] = {&output, write_range},
						 [COUNT_BRANCHES] = {&output, write_branch}};
	struct count_lists packed = {0};
	bool has_packed = false;

	VEC_EACH (source, sources)
		has_packed |= source->packed && count_lists_take(&packed, source->packed);
	if (has_packed)
		count_lists_add(&packed, sources);
	for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++)
		if (has_packed)
			count_lists_list(&packed, kind, writers[kind]);
		else
			counts_sort(sources, kind, writers[kind]);
	count_lists_free(&packed);
}
