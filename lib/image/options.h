/* Where to look for binaries: the options, and the search record that hands them down a pipe. */
#ifndef IMAGE_OPTIONS_H
#define IMAGE_OPTIONS_H

#include "base/cli.h"
#include "base/names.h"
#include "record/writer.h"

struct image_options {
	struct cli_list symfs;
	const char *vmlinux;
	bool allow_mismatched_build_id;
	bool any_machine; /* only names are wanted, so a file need not be for Arm */
};

/* --symfs, --vmlinux and --allow-mismatched-build-id, for the commands that open binaries. */
struct cli_group image_cli(struct image_options *options);

/* Remarks on a path that was given and cannot serve. The search goes on without it. */
void image_options_check(const struct image_options *options);

/* Writes nothing if none was given. */
void image_options_write(struct writer *writer, const struct image_options *options);

/* Both add to `options`, whose own come first, and share the texts through `texts`. The caller
 * frees the list of directories with VEC_FREE(). */
void image_options_add(struct image_options *options, const struct image_options *more,
		       struct names *texts);
int image_options_read(struct image_options *options, const struct record *search,
		       struct names *texts, struct error *error);

/* For two that share their texts. */
bool image_options_equal(const struct image_options *a, const struct image_options *b);

#endif
