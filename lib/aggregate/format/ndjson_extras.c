#include "aggregate/format/ndjson_extras.h"

struct counted_task {
	struct {
		int32_t pid, tid;
	} key;
};

static void write_code(const struct format_job *job)
{
	VEC_EACH (image, &job->profile->images) {
		size_t count;
		const struct function_code *functions = code_list_all((*image)->code, &count);

		for (size_t i = 0; job->chosen[(*image)->index] && i < count; i++)
			function_code_write(&functions[i], (*image)->path, (*image)->build_id,
					    job->out);
	}
}

/* With --stack-ranges the stacks and the ranges each hold all of it. */
static uint64_t chosen_weight(const struct format_job *job, enum weight weight)
{
	const struct profile *profile = job->profile;
	uint64_t sum = 0;

	for (size_t i = 0; i < job->image_count; i++)
		VEC_EACH (range, &job->images[i]->ranges)
			if (range->owner.stack == NO_ID)
				sum = add_saturating(sum, profile_range_weight_by(range, weight));
	for (uint32_t node = 0; node < tree_size(&profile->stacks); node++) {
		const struct profile_image *image =
			profile_frame(profile, &profile->stacks, node)->image;

		if (image && job->chosen[image->index])
			sum = add_saturating(
				sum, profile_weight_of_stack(&profile->weights.sums[weight], node));
	}
	return sum;
}

static void write_weights(const struct format_job *job)
{
	for (enum weight weight = WEIGHT_CYCLES; weight < WEIGHTS; weight++) {
		const struct profile_weight *sum = &job->profile->weights.sums[weight];
		struct weight_totals totals = sum->totals;

		if (job->restricted) {
			totals.total = chosen_weight(job, weight);
			totals.outside = 0;
		}
		if (sum->decoded)
			weight_totals_write(job->out, weight, &totals);
	}
}

static void add_task(struct table *tasks, int32_t pid, int32_t tid)
{
	if (pid < 0 || tid < 0)
		return;
	table_add(tasks, &(struct counted_task){{pid, pid}}, NULL);
	table_add(tasks, &(struct counted_task){{pid, tid}}, NULL);
}

DEFINE_ORDER(compare_tasks, struct counted_task, key.pid, key.tid)

static void write_thread_names(const struct format_job *job)
{
	struct table tasks = TABLE_OF(struct counted_task);

	for (size_t i = 0; i < job->image_count; i++)
		VEC_EACH (range, &job->images[i]->ranges)
			add_task(&tasks, range->owner.pid, range->owner.tid);
	TABLE_EACH (const struct profile_sample, sample, &job->profile->samples)
		add_task(&tasks, sample->key.pid, sample->key.tid);
	table_sort(&tasks, compare_tasks);
	TABLE_EACH (const struct counted_task, task, &tasks) {
		const char *name = thread_names_get(&job->profile->thread_names, task->key.tid);

		if (!name)
			continue;
		writer_begin(job->out, "task");
		write_text(job->out, "event", "comm");
		write_int(job->out, "pid", task->key.pid);
		write_int(job->out, "tid", task->key.tid);
		write_text(job->out, "comm", name);
		writer_end(job->out);
	}
	table_free(&tasks);
}

void partial_write_extras(const struct format_job *job)
{
	write_code(job);
	write_weights(job);
	write_thread_names(job);
}
