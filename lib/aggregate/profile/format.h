/* What an output format provides, and what it is given. The table is in format/formats.c. */
#ifndef AGGREGATE_PROFILE_FORMAT_H
#define AGGREGATE_PROFILE_FORMAT_H

#include "aggregate/profile/profile.h"

#include <stdio.h>

struct source_options;
struct view_options;

/* One file to write. */
struct format_job {
	const struct format *format;
	const struct profile *profile;
	/* The chosen images that have something for this format, by path. None only with
	 * --allow-empty. The others are still in the profile. */
	const struct profile_image *const *images;
	size_t image_count;
	const bool *chosen; /* by index of image */
	bool restricted;    /* by --binary or --output-dir, so code outside any image is left out */
	const regex_t
		*binary; /* or NULL; for a streamer, which starts before the images are known */
	bool allow_empty, strict;
	const struct source_options *source;
	const struct view_options *view;
	/* Two ways to the same file: use one. The caller flushes, checks and closes them. */
	FILE *file;
	struct writer *out;
};

enum format_binaries {
	FORMAT_ANY_BINARIES,
	FORMAT_ONE_BINARY,	/* several are refused */
	FORMAT_ONE_PROGRAM,	/* the same, unless they are builds that are to be merged */
	FORMAT_BEST_ONE_BINARY, /* several get a warning */
};

/* Whether the outputs for several windows can follow each other. */
enum format_repeats {
	REPEATS_NEVER,
	REPEATS_JOINED,	  /* together they are a profile of the whole */
	REPEATS_IN_PLACE, /* each replaces the last on a terminal */
};

/* A call, element, sample, task or end record. */
struct streamed {
	const struct record *record;
	const struct profile_image *image; /* of a call or element; may be NULL */
	uint32_t node;			   /* of a sample, in profile.sampled */
};

/* For a format that writes while the input is read. */
struct format_streamer {
	void *(*open)(const struct format_job *job);
	/* The caller does the record_check(). */
	void (*record)(void *state, const struct streamed *streamed);
	/* Completes the output. */
	int (*finish)(void *state, bool *empty, struct error *error);
	void (*close)(void *state);
};

/* The options that earlier stages must be given, with spaces between them; or NULL. */
struct format_needs {
	const char *split, *decode, *resolve;
};

/* Options that only some formats have a use for. */
enum format_takes {
	TAKES_DIFF = 1 << 0,
	TAKES_FUNCTION = 1 << 1,
	TAKES_SLICES = 1 << 2, /* --slowest, --min-duration and --max-depth */
};

struct view;

struct format {
	const char *name;
	const char *extension; /* for --output-dir, without the dot */
	const char *summary;   /* for --help */
	unsigned keeps;	       /* enum profile_keeps */
	struct format_needs needs;
	unsigned takes; /* enum format_takes */
	enum format_binaries binaries;
	enum format_repeats repeats;
	bool partial;	     /* it is read again: it keeps all kinds of input, and what was lost */
	bool proves_absence; /* a count of 0 in it says that the code did not run */
	bool not_text;	     /* so it is not written to a terminal */
	/* Should fail, if it must, before it writes anything. */
	int (*write)(const struct format_job *job, struct error *error);
	int (*draw)(struct view *view, struct error *error); /* if `write` is view_draw() */
	const struct format_streamer *streamer;		     /* in place of `write` */
};

#endif
