#include "resolve/dwarf/scopes.h"

#include "base/number.h"
#include "base/text.h"
#include "resolve/dwarf/file.h"

#include <dwarf.h>

enum {
	NESTING_LIMIT = 1024,		       /* of DWARF entries; what lies deeper is not read */
	OVERLAP_LIMIT = 2 * LINES_DEPTH_LIMIT, /* scopes that claim one instruction */
	NEARBY_SPANS = 32,
	CALL_DISCRIMINATOR = 0x2136, /* DW_AT_GNU_discriminator, which dwarf.h lacks */
};

struct die_walk {
	struct scopes *scopes;
	const struct sections *sections;
	const struct symbol_table *symbols;
	struct paths *paths;
	const char *latest; /* entries only move forward, whatever their sibling links say */
};

static uint32_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0 : value;
}

static const char *linkage_name(Dwarf_Die *die)
{
	static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *name = die_text(die, names[i]);

		if (name && *name)
			return name;
	}
	return NULL;
}

/* Returns whether there were any. */
static bool add_spans(struct die_walk *walk, Dwarf_Die *die)
{
	struct scopes *scopes = walk->scopes;
	size_t before = scopes->spans.count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (sections_to_offsets(walk->sections, &start, &end))
			VEC_PUSH(&scopes->spans,
				 (struct scope_span){start, end, scopes->all.count});
	return scopes->spans.count > before;
}

static bool names_part(const char *symbol)
{
	return strstr(symbol, ".cold") || strstr(symbol, ".__part.") ||
	       text_ends_with(symbol, ".eh");
}

/* DWARF does not say which span a split function begins with: GCC lists the cold part last, and
 * clang may list it first. GCC also leaves out the NOPs of a patchable entry, as in Linux. */
static uint64_t find_entry(const struct die_walk *walk, size_t first_span)
{
	const struct scope_span *spans = walk->scopes->spans.items;

	for (size_t i = first_span; i < walk->scopes->spans.count; i++) {
		const struct symbol *symbol = symbol_table_find(walk->symbols, spans[i].start);

		if (!symbol || names_part(symbol->name))
			continue;
		if (symbol->start == spans[i].start ||
		    (!symbol->open && symbol->start + symbol->size == spans[i].end))
			return symbol->start;
	}
	return spans[first_span].start;
}

static void describe_call(struct die_walk *walk, Dwarf_Die *die, uint32_t parent,
			  struct scope *scope)
{
	const struct scope *caller = &walk->scopes->all.items[parent];

	scope->source.id = scope->function - caller->function;
	scope->function = caller->function;
	scope->depth = caller->depth + 1;
	scope->source.parent = parent;
	scope->source.call_file = paths_attribute(walk->paths, die, DW_AT_call_file);
	scope->source.call_line = die_number(die, DW_AT_call_line);
	scope->source.call_discriminator = die_number(die, CALL_DISCRIMINATOR);
}

static void note_undeclared(struct die_walk *walk, Dwarf_Die *die, const struct scope *scope)
{
	struct undeclared undeclared = {scope->entry, die_number(die, DW_AT_GNU_entry_view),
					walk->scopes->all.count};

	if (scope->depth) {
		Dwarf_Attribute attribute;
		Dwarf_Addr start, end;

		if (dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &start))
			return;
		end = start + 1;
		if (!sections_to_offsets(walk->sections, &start, &end))
			return;
		undeclared.offset = start;
	}
	VEC_PUSH(&walk->scopes->undeclared, undeclared);
}

/* `parent` is NO_SCOPE for a real function. */
static uint32_t add_scope(struct die_walk *walk, Dwarf_Die *die, uint32_t parent)
{
	struct scopes *scopes = walk->scopes;
	struct scope scope = {.function = scopes->all.count};
	size_t first_span = scopes->spans.count;

	if (!add_spans(walk, die) && parent == NO_SCOPE)
		return NO_SCOPE;
	scope.source.name = names_share(walk->paths->names, linkage_name(die));
	scope.source.file = paths_attribute(walk->paths, die, DW_AT_decl_file);
	scope.source.line = die_number(die, DW_AT_decl_line);
	if (parent == NO_SCOPE) {
		scope.entry = find_entry(walk, first_span);
		scope.returns = dwarf_hasattr_integrate(die, DW_AT_type);
	} else {
		describe_call(walk, die, parent, &scope);
	}
	if (!scope.source.line && dwarf_hasattr_integrate(die, DW_AT_artificial))
		note_undeclared(walk, die, &scope);
	VEC_PUSH(&scopes->all, scope);
	return scopes->all.count - 1;
}

static void walk_children(struct die_walk *walk, Dwarf_Die *parent, uint32_t scope,
			  unsigned nesting)
{
	Dwarf_Die die;

	if (nesting == NESTING_LIMIT || dwarf_child(parent, &die))
		return;
	do {
		if ((const char *)die.addr <= walk->latest)
			return;
		walk->latest = die.addr;
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			walk_children(walk, &die, add_scope(walk, &die, NO_SCOPE), nesting + 1);
			break;
		case DW_TAG_inlined_subroutine:
			if (scope != NO_SCOPE &&
			    walk->scopes->all.items[scope].depth + 1 < LINES_DEPTH_LIMIT)
				walk_children(walk, &die, add_scope(walk, &die, scope),
					      nesting + 1);
			break;
		default:
			walk_children(walk, &die, scope, nesting + 1);
		}
	} while (!dwarf_siblingof(&die, &die));
}

DEFINE_ORDER(compare_spans, struct scope_span, start, scope, end)

void scopes_read(struct scopes *scopes, Dwarf_Die *unit, const struct sections *sections,
		 const struct symbol_table *symbols, struct paths *paths)
{
	struct die_walk walk = {scopes, sections, symbols, paths, unit->addr};

	walk_children(&walk, unit, NO_SCOPE, 0);
	VEC_SORT(&scopes->spans, compare_spans);
}

void scopes_free(struct scopes *scopes)
{
	VEC_FREE(&scopes->all);
	VEC_FREE(&scopes->spans);
	VEC_FREE(&scopes->undeclared);
	VEC_FREE(&scopes->open);
}

/* Of functions that a linker folded into one, the first is taken. */
static bool is_inside(const struct scope *scope, const struct scope *other)
{
	return scope->function == other->function ? scope->depth > other->depth
						  : scope->function < other->function;
}

uint32_t scopes_seek(struct scopes *scopes, uint64_t offset, uint64_t *end)
{
	uint32_t innermost = NO_SCOPE;
	size_t kept = 0;

	VEC_EACH (span, &scopes->open)
		if (span->end > offset)
			scopes->open.items[kept++] = *span;
	scopes->open.count = kept;
	for (; scopes->next < scopes->spans.count; scopes->next++) {
		const struct scope_span *span = &scopes->spans.items[scopes->next];

		if (span->start > offset) {
			*end = min_u64(*end, span->start);
			break;
		}
		if (span->end > offset && scopes->open.count < OVERLAP_LIMIT)
			VEC_PUSH(&scopes->open, *span);
	}
	VEC_EACH (span, &scopes->open) {
		*end = min_u64(*end, span->end);
		if (innermost == NO_SCOPE ||
		    is_inside(&scopes->all.items[span->scope], &scopes->all.items[innermost]))
			innermost = span->scope;
	}
	return innermost;
}

bool scopes_entered(const struct scopes *scopes, uint64_t offset)
{
	if (scopes->next == scopes->spans.count)
		return false;
	uint32_t function = scopes->all.items[scopes->spans.items[scopes->next].scope].function;

	return scopes->all.items[function].entry == offset;
}

struct candidate {
	uint32_t scope, decl_line;
	uint64_t distance;
};

/* DWARF does not say which scope such a statement is in. It is in the function that was declared
 * last before its line, and in the copy of that function whose code is nearest. */
uint32_t scopes_of_statement(const struct scopes *scopes, uint32_t innermost, uint64_t offset,
			     const char *file, uint32_t line)
{
	size_t first = scopes->next > NEARBY_SPANS ? scopes->next - NEARBY_SPANS : 0;
	size_t nearby = min_u64(scopes->next + NEARBY_SPANS, scopes->spans.count) - first;
	struct candidate best = {.scope = NO_SCOPE};

	for (size_t i = 0; i < nearby + scopes->open.count; i++) {
		const struct scope_span *span = i < nearby ? &scopes->spans.items[first + i]
							   : &scopes->open.items[i - nearby];
		const struct scope *scope = &scopes->all.items[span->scope];
		struct candidate next = {span->scope, scope->source.line, 0};

		if (scope->function != scopes->all.items[innermost].function ||
		    scope->source.file != file || next.decl_line > line)
			continue;
		if (span->start > offset)
			next.distance = span->start - offset;
		else if (span->end <= offset && span->start < offset)
			next.distance = offset - span->end + 1;
		if (best.scope == NO_SCOPE || next.decl_line > best.decl_line ||
		    (next.decl_line == best.decl_line && next.distance <= best.distance))
			best = next;
	}
	return best.scope;
}
