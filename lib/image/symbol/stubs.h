/* Code that a linker put between a branch and its target, known by the name of its symbol. */
#ifndef IMAGE_SYMBOL_STUBS_H
#define IMAGE_SYMBOL_STUBS_H

#include <stdbool.h>

#define PLT_SUFFIX "@plt" /* follows the name of the function, in that of its entry */

/* Whether it is a PLT entry, a thunk of lld or mold, or a veneer of GNU ld. Accepts NULL. */
bool symbol_is_stub(const char *name);

/* lld puts a BTI instruction before a function that lacks one and is reached through a thunk. Of
 * this size it is that alone, and runs on into the function. */
enum { BTI_THUNK_SIZE = 4 };
bool symbol_is_bti_thunk(const char *name); /* accepts NULL */

#endif
