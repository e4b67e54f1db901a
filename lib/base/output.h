/* An output file that appears whole or not at all, even if the program is killed. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

struct output;

/* NULL or "-" is stdout. A device or a pipe is written in place. Returns NULL on failure. */
struct output *output_open(const char *path, struct error *error);
/* The same for a name that came from input: whatever has the name is replaced, never followed. */
struct output *output_open_replacing(const char *path, struct error *error);

FILE *output_file(struct output *output);

/* Optional: checks that all was written and gives up the descriptor, so that many files can be
 * prepared and then committed together. The output still needs a commit or a discard. */
int output_finish(struct output *output, struct error *error);

/* Both free the output. A failed commit leaves any older file as it was. */
int output_commit(struct output *output, struct error *error);
void output_discard(struct output *output); /* accepts NULL */

/* For the handler of a signal that ends the program. */
void output_remove_unfinished(void);

#endif
