/* An image as one stream defines it, and what lies at each of its offsets. */
#ifndef RESOLVE_PLACES_H
#define RESOLVE_PLACES_H

#include "base/number.h"
#include "maps/maps.h"
#include "resolve/code_records.h"

/* What the images of a stream share. */
struct place_sources {
	struct symbol_cache *cache;
	struct maps *maps;
	struct writer *out;
	enum lines_wanted lines;
	struct code_records *code;
};

/* A text as JSON, quotes included. */
struct spelling {
	const char *json;
	size_t length;
};

struct places {
	const struct place_sources *sources;
	uint32_t id;
	struct image *image;
	const struct image_name *name; /* as the record has it */
	struct spelling path;
	bool excluded;

	segment_list segments;
	struct segment code; /* the first of them that is executable */

	bool has_symbols, has_lines;
	const struct symbol_table *symbols;
	struct symbol_run run; /* of the last answer: records come in order of offset */
	struct spelling run_name;
	struct spelling *names; /* by a symbol's position, made when first needed */
	struct arena texts;
	struct debug_info *dwarf;
	struct llvm_maps *llvm_maps; /* set with `dwarf` */
};

/* The caller does the record_check(). */
struct image_name places_read_name(const struct record *image);

/* Reads an image record and writes it with its segments. NULL on failure. */
struct places *places_new(const struct place_sources *sources, const struct record *image,
			  struct error *error);
void places_free(struct places *places); /* accepts NULL */

/* Writes the source lines and the code of these offsets, if they are wanted and not yet written. */
void places_describe(struct places *places, uint64_t start, uint64_t last);

bool places_find_vaddr(const struct places *places, uint64_t offset, uint64_t *vaddr);

static inline bool places_vaddr(const struct places *places, uint64_t offset, uint64_t *vaddr)
{
	*vaddr = offset - places->code.offset + places->code.vaddr;
	return LIKELY(offset - places->code.offset < places->code.size) ||
	       places_find_vaddr(places, offset, vaddr);
}

struct spelling places_find_symbol(struct places *places, uint64_t offset, bool is_target);

/* Has no `json` if there is no name. It is valid until the next call. A target is where a branch
 * led: it says nothing of where the next record will be, and its name is not missed. */
static inline struct spelling places_symbol(struct places *places, uint64_t offset, bool is_target)
{
	if (offset - places->run.start < places->run.size)
		return places->run_name;
	return places_find_symbol(places, offset, is_target);
}

#endif
