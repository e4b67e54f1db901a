/* The va-resolve stage. */
#ifndef RESOLVE_STAGE_H
#define RESOLVE_STAGE_H

#include "image/image.h"
#include "record/stream.h"

struct resolve_options {
	struct image_options images;
	struct stream_options framing;
	const char *kallsyms;
	bool lines, sparse_lines, all_lines, disassemble, number_frames;
};

/* --lines, --all-lines and --kallsyms. */
struct cli_group resolve_cli(struct resolve_options *options);

int resolve_streams(const struct resolve_options *options, int in, int out, struct error *error);

#endif
