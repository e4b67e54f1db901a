/* The `code` record: the bounds of one function and, if they were asked for, its instructions. */
#ifndef RECORD_CODE_H
#define RECORD_CODE_H

#include "base/memory.h"
#include "base/names.h"
#include "record/writer.h"

struct code_instruction {
	uint32_t size, line;
	const char *text;
	const char *file;   /* or NULL */
	const char *target; /* the symbol of another function that it branches to, or NULL */
};

struct function_code {
	uint64_t key; /* the file offset of its start */
	uint64_t size, vaddr;
	const char *symbol;			   /* or NULL */
	VEC(struct code_instruction) instructions; /* none, or all from the start on */
};

/* `build_id` may be NULL. */
void function_code_write(const struct function_code *function, const char *path,
			 const char *build_id, struct writer *writer);

/* The code records of one image. */
struct code_list;

/* Makes the list if it is NULL. Texts are shared through `names`. Duplicates collapse, and order
 * does not matter. */
int code_list_add(struct code_list **list, const struct record *record, struct names *names,
		  struct error *error);

/* The rest accept NULL. What they return is valid until something is added. */
void code_list_free(struct code_list *list);
const struct function_code *code_list_all(struct code_list *list, size_t *count);    /* by start */
const struct function_code *code_list_find(struct code_list *list, uint64_t offset); /* or NULL */

#endif
