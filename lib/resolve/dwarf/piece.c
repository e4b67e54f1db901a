#include "resolve/dwarf/piece.h"

#include "arm/a64.h"
#include "base/bytes.h"
#include "base/number.h"

/* A record ends at the first instruction past either of these. Statements without code are
 * dropped past twice as much. */
enum { PIECE_ROW_LIMIT = 4096, PIECE_TEXT_LIMIT = 1 << 18 };

struct used_scope {
	uint32_t key;
};

/* Finds the conditional branches, and whether the last instruction is a return. */
static void read_code(struct lines_function *function, struct image *image)
{
	uint64_t vaddr;
	struct code code;

	if (!image_vaddr(image, function->start, &vaddr) ||
	    !image_code_at_vaddr(image, vaddr, &code) || !code.bytes)
		return;
	uint64_t skip = vaddr - code.start;
	uint32_t word = 0;

	for (uint32_t at = 0; at + 4 <= min_u64(function->size, code.size - skip); at += 4) {
		word = load_u32(code.bytes + skip + at);
		if (a64_is_conditional_branch(word))
			VEC_PUSH(&function->conditionals, at);
	}
	function->returns &= a64_classify(word, false).branch == BRANCH_RETURN;
}

DEFINE_ORDER(compare_used, struct used_scope, key)

static uint32_t local_index(const struct pieces *pieces, uint32_t scope)
{
	return table_index(&pieces->used, table_find(&pieces->used, &scope));
}

static void copy_scopes(struct pieces *pieces)
{
	table_sort(&pieces->used, compare_used);
	TABLE_EACH (struct used_scope, used, &pieces->used) {
		struct lines_scope scope = {0};

		if (used->key != NO_SCOPE)
			scope = pieces->scopes->all.items[used->key].source;
		if (scope.id)
			scope.parent = local_index(pieces, scope.parent);
		VEC_PUSH(&pieces->open.scopes, scope);
	}
	VEC_EACH (row, &pieces->open.rows)
		row->scope = local_index(pieces, row->scope);
}

void pieces_finish(struct pieces *pieces)
{
	struct lines_function *function = &pieces->open;

	if (!function->rows.count)
		return;
	const struct symbol *symbol = symbol_table_find(pieces->symbols, function->entry);

	copy_scopes(pieces);
	if (symbol && symbol->start == function->entry)
		function->symbol = names_share(lines_names(pieces->lines), symbol->name);
	if (function->symbol == function->scopes.items[0].name)
		function->symbol = NULL;
	if (pieces->a64)
		read_code(function, pieces->image);
	lines_add_function(pieces->lines, function);
	table_free(&pieces->used);
}

static size_t text_length(const char *text)
{
	return text ? strlen(text) : 0;
}

static void use_scope(struct pieces *pieces, uint32_t index)
{
	for (bool added; table_add(&pieces->used, &index, &added), added && index != NO_SCOPE;) {
		const struct lines_scope *scope = &pieces->scopes->all.items[index].source;

		pieces->text_size += text_length(scope->name) + text_length(scope->file);
		if (scope->id)
			index = scope->parent;
	}
}

static bool is_full(const struct pieces *pieces, size_t times)
{
	return pieces->open.rows.count >= times * PIECE_ROW_LIMIT ||
	       pieces->text_size >= times * PIECE_TEXT_LIMIT ||
	       pieces->open.size >= times * PIECE_BYTE_LIMIT;
}

static void open_for(struct pieces *pieces, uint64_t offset, uint32_t scope)
{
	struct lines_function *open = &pieces->open;
	uint32_t function = NO_SCOPE;
	uint64_t entry;

	if (scope != NO_SCOPE) {
		function = pieces->scopes->all.items[scope].function;
		entry = pieces->scopes->all.items[function].entry;
	} else {
		const struct symbol *symbol = symbol_table_find(pieces->symbols, offset);

		entry = symbol ? symbol->start : 0;
	}
	if (open->rows.count && offset == open->start + open->size &&
	    function == pieces->function && entry == open->entry &&
	    !(is_full(pieces, 1) && open->rows.items[open->rows.count - 1].size))
		return;
	pieces_finish(pieces);
	*open = (struct lines_function){
		.entry = entry,
		.start = offset,
		.unit = pieces->unit,
		.gcc = pieces->gcc,
		.gcc_version = pieces->gcc_version,
		.returns = function != NO_SCOPE && pieces->scopes->all.items[function].returns,
	};
	pieces->function = function;
	pieces->used = TABLE_OF(struct used_scope);
	pieces->text_size = 0;
}

/* Rows that differ only in their column become one, unless a new statement begins. */
static bool continues(const struct lines_row *last, const struct lines_row *row)
{
	return last->scope == row->scope && last->file == row->file && last->line == row->line &&
	       last->discriminator == row->discriminator && (!row->statement || !last->size);
}

void pieces_add(struct pieces *pieces, uint64_t offset, const struct lines_row *row)
{
	struct lines_function *open = &pieces->open;

	open_for(pieces, offset, row->scope);
	if (open->rows.count && continues(&open->rows.items[open->rows.count - 1], row)) {
		open->rows.items[open->rows.count - 1].size += row->size;
	} else if (row->size || !is_full(pieces, 2)) {
		use_scope(pieces, row->scope);
		if (!open->rows.count || open->rows.items[open->rows.count - 1].file != row->file)
			pieces->text_size += text_length(row->file);
		VEC_PUSH(&open->rows, *row);
		open->rows.items[open->rows.count - 1].at = open->size;
	}
	open->size += row->size;
}
