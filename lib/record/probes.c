#include "record/probes.h"

#include "record/cells.h"
#include "record/function.h"

enum { CELL_AT, CELL_SCOPE, CELL_ID, CELL_DISCRIMINATOR, CELL_KIND, CELL_COUNT };

size_t probe_scope_depth(const struct probed_function *function, uint32_t scope)
{
	size_t depth = 0;

	for (; scope; scope = function->scopes.items[scope].parent)
		depth++;
	return depth;
}

static struct probe_scope read_scope(const struct record *from, struct names *names)
{
	const char *name = field_text(from, "name");

	if (!*name)
		record_reject(from, "name", "a name");
	return (struct probe_scope){.name = names_share(names, name),
				    .checksum = field_address(from, "checksum")};
}

static void read_inlined(const struct record *record, const struct value *value,
			 struct names *names, struct probed_function *function)
{
	struct record object = value_object(record, "inlined", value);
	struct probe_scope scope = read_scope(&object, names);

	scope.parent = field_u32(&object, "parent");
	scope.site = field_u32(&object, "site");
	if (scope.parent >= function->scopes.count)
		record_reject(record, "parent", "a position in `inlined`, parents first");
	else if (probe_scope_depth(function, scope.parent) + 1 >= LINES_DEPTH_LIMIT)
		record_reject(record, "inlined", "nested less than 256 deep");
	else
		VEC_PUSH(&function->scopes, scope);
}

static void read_probe(const struct record *record, const struct value *value,
		       struct probed_function *function)
{
	uint32_t cells[CELL_COUNT] = {0};

	if (!value_cells(record, "probes", value, cells, CELL_COUNT))
		record_reject(record, "probes", "arrays of five numbers");
	else if (cells[CELL_AT] >= function->size)
		record_reject(record, "probes", "within `size`");
	else if (cells[CELL_SCOPE] >= function->scopes.count)
		record_reject(record, "probes", "numbered as in `inlined`");
	else if (cells[CELL_KIND] >= PROBE_KINDS)
		record_reject(record, "probes", "of a kind from 0 to 3");
	else
		VEC_PUSH(&function->probes,
			 (struct probe){cells[CELL_AT], cells[CELL_SCOPE], cells[CELL_ID],
					cells[CELL_DISCRIMINATOR], cells[CELL_KIND]});
}

int probed_function_read(const struct record *record, struct names *names,
			 struct probed_function *function, struct error *error)
{
	*function = (struct probed_function){.start = field_address(record, "start"),
					     .size = field_u32(record, "size")};
	if (function->start > UINT64_MAX - function->size)
		record_reject(record, "size", "within the address space");
	VEC_PUSH(&function->scopes, read_scope(record, names));
	VALUE_EACH (scope, record, "inlined")
		read_inlined(record, &scope.item, names, function);
	VALUE_EACH (probe, record, "probes")
		read_probe(record, &probe.item, function);
	return record_check(record, error);
}

static void write_scope(struct writer *writer, const struct probe_scope *scope)
{
	write_text(writer, "name", scope->name);
	write_address(writer, "checksum", scope->checksum);
}

static void write_inlined(struct writer *writer, const struct probed_function *function)
{
	if (function->scopes.count < 2)
		return;
	write_array(writer, "inlined");
	for (size_t i = 1; i < function->scopes.count; i++) {
		write_object(writer, NULL);
		write_scope(writer, &function->scopes.items[i]);
		write_number(writer, "parent", function->scopes.items[i].parent);
		write_number(writer, "site", function->scopes.items[i].site);
		write_object_end(writer);
	}
	write_array_end(writer);
}

void probed_function_write(const struct probed_function *function, uint64_t image,
			   struct writer *writer)
{
	writer_begin(writer, "probes");
	write_number(writer, "image", image);
	write_scope(writer, function->scopes.items);
	write_address(writer, "start", function->start);
	write_number(writer, "size", function->size);
	write_inlined(writer, function);
	write_array(writer, "probes");
	VEC_EACH (probe, &function->probes)
		write_cells(writer,
			    (uint32_t[]){probe->at, probe->scope, probe->id, probe->discriminator,
					 probe->kind},
			    CELL_COUNT);
	write_array_end(writer);
	writer_end(writer);
}

void probed_function_free(struct probed_function *function)
{
	VEC_FREE(&function->scopes);
	VEC_FREE(&function->probes);
}
