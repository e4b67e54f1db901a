#include "decode/count/sum.h"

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

void sum_write(const struct count_lists *counts, enum weight weight, struct image_ids *image_ids)
{
	struct count_output output = {image_ids, weight};

	count_lists_list(counts, COUNT_RANGES, (struct count_listener){&output, write_range});
	count_lists_list(counts, COUNT_BRANCHES, (struct count_listener){&output, write_branch});
}
