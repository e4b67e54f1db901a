/* How a compiler wants functions and places in them to be named. */
#ifndef AGGREGATE_AUTOFDO_DIALECT_H
#define AGGREGATE_AUTOFDO_DIALECT_H

#include "aggregate/autofdo/options.h"
#include "record/function.h"

struct dialect {
	enum { FOR_LLVM, FOR_GCC } consumer;
	enum line_count rule;
	bool discriminators;
	bool by_witness;     /* GCC's own code is counted as in gcc_counts.c */
	bool flow_sensitive; /* as in the `debug` record */
};

/* A place in a function. */
struct location {
	uint32_t line; /* from the function's declaration, in 16 bits */
	uint32_t discriminator;
};

int location_compare(struct location a, struct location b);

/* The part of DWARF's discriminator that names a block of the source. */
uint32_t dialect_discriminator(const struct dialect *dialect, const struct lines_function *function,
			       uint32_t discriminator);

/* `line` and `discriminator` are as DWARF has them, in `scope`. */
struct location dialect_location(const struct dialect *dialect,
				 const struct lines_function *function,
				 const struct lines_scope *scope, uint32_t line,
				 uint32_t discriminator);

/* How many times the compiler unrolled or vectorised the code with this discriminator; at least 1.
 */
uint32_t dialect_factor(const struct dialect *dialect, const struct lines_function *function,
			uint32_t discriminator);

/* For GCC, the parts that it split off a function go by the function's name with this after it. */
#define GCC_PART_SUFFIX ".part"

bool dialect_is_part(const struct dialect *dialect, const struct lines_function *function);

/* The name of a scope without the suffixes of clones, shared through `names`. NULL if it has none,
 * or if the consumer cannot use it. */
const char *dialect_name(const struct dialect *dialect, const struct lines_function *function,
			 const struct lines_scope *scope, struct names *names);

/* The same for LLVM, from a name that is not empty. */
const char *dialect_llvm_name(const char *name, struct names *names);

#endif
