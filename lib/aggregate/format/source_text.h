/* The text of source files on this machine, for annotate. */
#ifndef AGGREGATE_FORMAT_SOURCE_TEXT_H
#define AGGREGATE_FORMAT_SOURCE_TEXT_H

#include "aggregate/autofdo/source_map.h"
#include "base/buffer.h"
#include "base/table.h"

struct source_texts {
	const struct source_options *options;
	struct table files;
	bool told_of_missing;
};

struct source_texts source_texts_new(const struct source_options *options);
void source_texts_free(struct source_texts *texts);

/* Appends a line, printable and without its indent; nothing if it cannot be had. Equal paths must
 * be equal pointers. */
void source_texts_append(struct source_texts *texts, const char *path, uint32_t line,
			 struct buffer *text);

#endif
