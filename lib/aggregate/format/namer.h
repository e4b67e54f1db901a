/* Names for people. They are valid UTF-8 with nothing that could steer a terminal, they last as
 * long as the namer, and equal ones are equal pointers. */
#ifndef AGGREGATE_FORMAT_NAMER_H
#define AGGREGATE_FORMAT_NAMER_H

#include "aggregate/options.h"

#define UNKNOWN_NAME "[unknown]"
#define NO_SYMBOL_NAME "[no symbol]"

struct namer {
	const struct view_options *options;
	struct table symbols;
	struct names names;
	struct buffer scratch;
};

struct namer namer_new(const struct view_options *options);
void namer_free(struct namer *namer);

/* Any text from the input. */
const char *namer_text(struct namer *namer, const char *text);
/* Demangled. The symbol must outlive the namer. */
const char *namer_symbol(struct namer *namer, const char *symbol);
const char *namer_frame(struct namer *namer, const struct frame *frame);

/* The same without a return type, parameters and template arguments. */
const char *namer_short(struct namer *namer, const char *name);
/* As much of a name as fits in `room` characters, unless whole names were asked for. */
const char *namer_fit(struct namer *namer, const char *name, size_t room);

/* Whether --function matches in a name, or in its short form. */
bool namer_matches(struct namer *namer, const char *name);
/* Says that it matched none. Returns -1. */
int namer_fail_unmatched(const struct view_options *options, struct error *error);

bool frame_is_kernel(const struct frame *frame);
bool frame_is_jit(const struct frame *frame);

#endif
