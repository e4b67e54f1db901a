/* Where a profile goes: one file, or one for each binary in a directory. */
#ifndef AGGREGATE_FILES_H
#define AGGREGATE_FILES_H

#include "aggregate/choice.h"
#include "aggregate/options.h"
#include "base/output.h"

/* Gives the job its `file` and `out`. */
void files_attach(struct format_job *job, struct output *output);
/* Commits the output if `status` is 0, and otherwise discards it. */
int files_conclude(struct format_job *job, struct output *output, int status, struct error *error);

/* Like mkdir -p. */
int files_make_folder(const char *path, struct error *error);

struct file_set {
	const struct format_job *job;
	const struct choice *choice;
	const char *folder;
	const char *prefix; /* of each name */
	bool may_be_empty;  /* it is no failure if the format refuses every binary */
};

/* No file takes its name until all are complete. */
int files_write_each_binary(const struct file_set *set, struct error *error);

#endif
