/* simpleperf's branch list, for `simpleperf inject` and Android's profile servers. */
#include "aggregate/format/branch_list_writer.h"
#include "aggregate/format/formats.h"

static int write_branch_list(const struct format_job *job, struct error *error)
{
	struct branchlist_writer *writer = branchlist_writer_new();
	struct buffer packed = {0};

	(void)error;
	for (size_t i = 0; i < job->image_count; i++) {
		VEC_EACH (atoms, &job->images[i]->atoms) {
			struct atoms_record entry = profile_atoms_record(job->images[i], atoms);

			branchlist_writer_add(writer, &entry);
		}
	}
	branchlist_writer_finish(writer, &packed);
	fwrite(packed.bytes, 1, packed.size, job->file);
	buffer_free(&packed);
	return 0;
}

const struct format branch_list_format = {
	.name = "branch-list",
	.extension = "branchlist",
	.summary = "simpleperf's branch list, for Android's tools",
	.keeps = KEEP_ATOMS,
	.needs = {.decode = "--emit atoms"},
	.not_text = true,
	.write = write_branch_list,
};
