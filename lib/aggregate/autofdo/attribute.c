#include "aggregate/autofdo/attribute.h"

#include "aggregate/autofdo/check.h"
#include "aggregate/autofdo/merge.h"
#include "aggregate/autofdo/tally.h"
#include "base/search.h"
#include "base/text.h"
#include "record/source_lines.h"

struct scope_name {
	const struct lines_scope *key;
	const char *name;
};

struct copy_tally {
	struct copy_site {
		struct site site;
		uint64_t entry, scope_id;
	} key;
	struct line_tally tally;
};

struct function_name {
	const char *key;
};

static const char *scope_name(struct attribution *attribution,
			      const struct lines_function *function,
			      const struct lines_scope *scope)
{
	bool added;
	struct scope_name *known = table_add(&attribution->names, &scope, &added);

	if (added)
		known->name = dialect_name(&attribution->dialect, function, scope,
					   &attribution->samples.names);
	return known->name;
}

static int compare_named(const void *a, const void *b)
{
	const struct named_function *one = a, *other = b;
	int order = strcmp(one->name, other->name);

	return order ? order : COMPARE(one->function->start, other->function->start);
}

/* A function that the compiler made up is declared at line 0. If all of a unit's are, the unit has
 * no declaration lines, and its functions are left without names. */
static void name_functions(struct attribution *attribution)
{
	size_t count;
	const struct lines_function *functions = lines_functions(attribution->image->lines, &count);

	for (size_t i = 0; i < count; i++)
		if (functions[i].scopes.items[0].line)
			table_add(&attribution->declared_units, &functions[i].unit, NULL);
	for (size_t i = 0; i < count; i++) {
		const struct lines_scope *scope = functions[i].scopes.items;

		if (!table_find(&attribution->declared_units, &functions[i].unit))
			table_add(&attribution->names, &scope, NULL);
		const char *name = scope_name(attribution, &functions[i], scope);

		if (name)
			VEC_PUSH(&attribution->functions,
				 (struct named_function){name, &functions[i]});
	}
	VEC_SORT(&attribution->functions, compare_named);
}

int attribution_begin(struct attribution *attribution, const struct profile_image *image,
		      struct dialect dialect, struct error *error)
{
	if (check_lines(image, error))
		return -1;
	*attribution = (struct attribution){
		.image = image,
		.dialect = dialect,
		.declared_units = TABLE_OF(struct unit_number),
		.names = TABLE_OF(struct scope_name),
		.names_that_ran = TABLE_OF(struct function_name),
		.tallies = TABLE_OF(struct copy_tally),
	};
	attribution->dialect.flow_sensitive = lines_debug(image->lines)->flow_sensitive;
	sample_tree_init(&attribution->samples);
	name_functions(attribution);
	return 0;
}

void attribution_free(struct attribution *attribution)
{
	sample_tree_free(&attribution->samples);
	VEC_FREE(&attribution->functions);
	table_free(&attribution->declared_units);
	table_free(&attribution->names);
	table_free(&attribution->names_that_ran);
	table_free(&attribution->tallies);
	VEC_FREE(&attribution->block_starts);
}

/* GCC splits a function in two and often inlines the second part back, at the declaration. */
static bool is_own_part(const struct lines_function *function, const struct lines_scope *scope)
{
	return function->gcc && scope->name == function->scopes.items[scope->parent].name &&
	       (scope->call_line == scope->line || !scope->call_line);
}

/* SAMPLE_ROOT for a scope that is left out. */
static uint64_t scope_node(struct attribution *attribution, struct site caller,
			   const struct lines_function *function, uint32_t index)
{
	const struct lines_scope *scope = &function->scopes.items[index];
	const char *name = scope_name(attribution, function, scope);

	if (!name)
		return SAMPLE_ROOT;
	if (!index)
		return sample_tree_child(&attribution->samples, caller, name);
	struct site site = {
		scope_node(attribution, caller, function, scope->parent),
		dialect_location(&attribution->dialect, function,
				 &function->scopes.items[scope->parent], scope->call_line,
				 scope->call_discriminator),
	};

	if (site.node == SAMPLE_ROOT || is_own_part(function, scope))
		return site.node;
	uint64_t node = sample_tree_child(&attribution->samples, site, name);

	sample_tree_node(&attribution->samples, node)->inlined = true;
	return node;
}

static struct site row_site(const struct attribution *attribution, uint64_t node,
			    const struct lines_function *function, const struct lines_row *row)
{
	return (struct site){node, dialect_location(&attribution->dialect, function,
						    &function->scopes.items[row->scope], row->line,
						    row->discriminator)};
}

const char *attribution_name(struct attribution *attribution, uint64_t offset)
{
	const struct lines_function *function =
		lines_function_at(attribution->image->lines, offset);

	return function ? scope_name(attribution, function, function->scopes.items) : NULL;
}

struct site attribution_site(struct attribution *attribution, struct site caller, uint64_t offset)
{
	const struct lines_function *function =
		lines_function_at(attribution->image->lines, offset);
	const struct lines_row *row = function ? lines_function_row(function, offset) : NULL;
	uint64_t node = row ? scope_node(attribution, caller, function, row->scope) : SAMPLE_ROOT;

	return node == SAMPLE_ROOT ? (struct site){0} : row_site(attribution, node, function, row);
}

static void tally_row(struct attribution *attribution, struct site site,
		      const struct lines_function *function, const struct lines_row *row,
		      const struct stretch_counts *ran)
{
	const struct dialect *dialect = &attribution->dialect;
	uint32_t factor = dialect_factor(dialect, function, row->discriminator);
	uint32_t scope_id = function->scopes.items[row->scope].id;

	if (dialect->by_witness && function->gcc) {
		VEC_PUSH(&attribution->gcc_rows,
			 (struct gcc_row){
				 {site.node, function->entry, scope_id, site.location.line},
				 dialect_discriminator(dialect, function, row->discriminator),
				 factor,
				 function,
				 row});
		return;
	}
	struct copy_tally *copy = table_add(
		&attribution->tallies, &(struct copy_site){site, function->entry, scope_id}, NULL);

	line_tally_add(&copy->tally, row, ran, factor);
}

/* Every row counts, so that a line that never ran gets an explicit 0. */
static void add_rows(struct attribution *attribution, const struct counts *counts,
		     struct site caller, const struct lines_function *function)
{
	bool by_max = attribution->dialect.rule == LINE_COUNT_MAX;
	uint64_t node = SAMPLE_ROOT;
	uint32_t scope = UINT32_MAX;

	VEC_EACH (row, &function->rows) {
		if (by_max && !row->size)
			continue;
		if (row->scope != scope)
			node = scope_node(attribution, caller, function, scope = row->scope);
		if (node == SAMPLE_ROOT)
			continue;
		struct stretch_counts ran = counts_of_row(counts, function, row);
		uint64_t *bytes = &sample_tree_node(&attribution->samples, node)->bytes;

		*bytes = add_saturating(*bytes, ran.bytes);
		if (row->line || by_max)
			tally_row(attribution, row_site(attribution, node, function, row), function,
				  row, &ran);
	}
}

static void add_lines(struct attribution *attribution, const struct counts *counts)
{
	enum line_count rule = attribution->dialect.rule;

	TABLE_EACH (struct copy_tally, copy, &attribution->tallies) {
		struct sample_line *line = sample_tree_line(&attribution->samples, copy->key.site);
		uint64_t count = line_tally_count(&copy->tally, rule);

		line->count = rule == LINE_COUNT_MAX ? max_u64(line->count, count)
						     : add_saturating(line->count, count);
	}
	table_free(&attribution->tallies);
	if (attribution->gcc_rows.count)
		gcc_counts_add(&attribution->samples, &attribution->gcc_rows, counts,
			       &attribution->block_starts, attribution->dialect.discriminators);
	VEC_FREE(&attribution->gcc_rows);
}

/* GCC takes every target on a line for a target of the line's indirect call. */
static bool wants_target(const struct dialect *dialect, enum branch_kind kind)
{
	return dialect->consumer == FOR_LLVM ||
	       (kind != BRANCH_CALL && kind != BRANCH_JUMP && kind != BRANCH_CONDITIONAL);
}

static void add_target(struct attribution *attribution, struct site caller,
		       const struct profile_branch *branch)
{
	const struct lines_function *callee = branch_callee(attribution->image, branch);

	if (!callee || !wants_target(&attribution->dialect, branch->kind))
		return;
	const char *name = attribution_name(attribution, callee->entry);

	if (!name)
		return;
	struct site site = attribution_site(attribution, caller, branch->from);

	if (site.node != SAMPLE_ROOT)
		sample_tree_add_target(&attribution->samples, site, name, branch->count);
}

/* As gcc_join_parts() wants it: a child that has only a head count. */
static void add_call_of_part(struct attribution *attribution, struct site caller,
			     const struct profile_branch *branch)
{
	struct lines *lines = attribution->image->lines;

	if (attribution->dialect.consumer != FOR_GCC || branch->to_image != attribution->image ||
	    branch->kind == BRANCH_RETURN || branch->kind == BRANCH_EXCEPTION_RETURN)
		return;
	const struct lines_function *part = lines_function_at(lines, branch->to);

	if (!part || part->entry != branch->to || !dialect_is_part(&attribution->dialect, part) ||
	    part == lines_function_at(lines, branch->from))
		return;
	const char *name = attribution_name(attribution, part->entry);
	struct site site = attribution_site(attribution, caller, branch->from);

	if (name && site.node != SAMPLE_ROOT)
		sample_tree_enter(&attribution->samples, site, name, branch->count);
}

/* The rows of all the parts and clones that have this name, whichever of them ran. */
static void add_namesakes(struct attribution *attribution, const struct counts *counts,
			  struct site caller, const char *name)
{
	size_t i;

	VEC_PARTITION(i, named, &attribution->functions, strcmp(named->name, name) < 0);
	for (; i < attribution->functions.count && attribution->functions.items[i].name == name;
	     i++)
		add_rows(attribution, counts, caller, attribution->functions.items[i].function);
	add_lines(attribution, counts);
}

void attribution_add(struct attribution *attribution, const struct counts *counts,
		     struct site caller)
{
	struct table functions = counts_calls(counts, attribution->image);
	struct table done = TABLE_OF(struct function_name);

	TABLE_EACH (struct function_calls, calls, &functions) {
		const char *name = attribution_name(attribution, calls->key);
		bool added;

		if (!name)
			continue;
		struct sample_node *node =
			sample_tree_node(&attribution->samples,
					 sample_tree_child(&attribution->samples, caller, name));

		node->head = add_saturating(node->head, calls->count);
		table_add(&attribution->names_that_ran, &name, NULL);
		table_add(&done, &name, &added);
		if (added)
			add_namesakes(attribution, counts, caller, name);
	}
	VEC_EACH (branch, &counts->branches) {
		add_target(attribution, caller, *branch);
		add_call_of_part(attribution, caller, *branch);
	}
	table_free(&done);
	table_free(&functions);
}

/* Whether a unit ran that has a line table, but no declaration lines. */
static bool ran_undeclared_unit(const struct attribution *attribution)
{
	VEC_EACH (range, &attribution->image->ranges) {
		const struct lines_function *function =
			lines_function_at(attribution->image->lines, range->start);

		if (function && !table_find(&attribution->declared_units, &function->unit))
			return true;
	}
	return false;
}

/* One static function of a header may be in many units, under different spellings of its path. */
static bool is_same_declaration(const struct lines_function *one,
				const struct lines_function *other)
{
	const struct lines_scope *a = one->scopes.items, *b = other->scopes.items;

	return one->unit == other->unit || !a->file || !b->file || !a->line || !b->line ||
	       (a->line == b->line && !strcmp(text_base_name(a->file), text_base_name(b->file)));
}

/* A compiler gives all functions of a name the one profile, which then describes none of them. */
static void warn_of_namesakes(const struct attribution *attribution)
{
	const struct named_function *first = attribution->functions.items, *example = NULL;
	const struct lines_function *namesake = NULL;
	size_t names = 0;

	VEC_EACH (named, &attribution->functions) {
		if (named->name != first->name)
			first = named;
		if (first == example || is_same_declaration(first->function, named->function) ||
		    !table_find(&attribution->names_that_ran, (const void *)&named->name))
			continue;
		example = first;
		namesake = named->function;
		names++;
	}
	if (names)
		remark("warning: %s: static functions share %zu name%s, and so their counts, such "
		       "as "
		       "%s in %s and in %s: %s",
		       attribution->image->path, names, names > 1 ? "s" : "", example->name,
		       example->function->scopes.items[0].file, namesake->scopes.items[0].file,
		       attribution->dialect.consumer == FOR_GCC
			       ? "GCC has no flag that separates them, so rename those that are hot"
			       : "give both builds -funique-internal-linkage-names");
}

int attribution_finish(struct attribution *attribution, struct error *error)
{
	static const char advice[] =
		"build it with -g (and keep its .dwo files) or, with clang, add "
		"-fdebug-info-for-profiling";
	const char *path = attribution->image->path;

	sample_tree_finish(&attribution->samples, attribution->dialect.rule);
	uint64_t bytes = sample_tree_node(&attribution->samples, SAMPLE_ROOT)->total;

	if (!bytes)
		return error_set(error, "no declaration lines for the code that ran in %s: %s",
				 path, advice);
	attribution->samples.attributed_bytes = bytes;
	warn_of_namesakes(attribution);
	if (ran_undeclared_unit(attribution))
		remark("%s: code without declaration lines is left out; unless it is assembly, %s",
		       path, advice);
	return 0;
}

int attribution_of_image(struct attribution *attribution, const struct profile_image *image,
			 struct dialect dialect, struct error *error)
{
	if (attribution_begin(attribution, image, dialect, error))
		return -1;
	struct counts counts = counts_of_image(image);

	if (dialect.by_witness)
		attribution->block_starts = gcc_block_starts(&counts, image);
	attribution_add(attribution, &counts, (struct site){0});
	counts_free(&counts);
	if (!attribution_finish(attribution, error))
		return 0;
	attribution_free(attribution);
	return -1;
}
