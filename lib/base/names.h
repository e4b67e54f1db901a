/* Interned strings, numbered from 1 in order of arrival; 0 stands for NULL.
 * A zeroed struct is empty. */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include "base/arena.h"
#include "base/table.h"

struct names {
	struct table table;
	struct arena texts;
};

uint32_t names_intern(struct names *names, const char *text);
uint32_t names_intern_span(struct names *names, const char *text, size_t length);
uint32_t names_find(const struct names *names, const char *text); /* 0 if absent */
/* Valid until names_free(). */
const char *names_text(const struct names *names, uint32_t number);
/* The shared copy of a text, so that equal texts are equal pointers. */
const char *names_share(struct names *names, const char *text);
size_t names_count(const struct names *names);
void names_free(struct names *names);

#endif
