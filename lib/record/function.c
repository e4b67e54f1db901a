#include "record/function.h"

#include "base/search.h"
#include "record/cells.h"

enum { ROW_AT, ROW_SIZE, ROW_SCOPE, ROW_FILE, ROW_LINE, ROW_DISCRIMINATOR, ROW_STATEMENT, ROW_END };

struct function_reader {
	const struct record *record;
	struct names *names;
	struct lines_function *function;
	VEC(const char *) files;
};

static uint32_t small_field(const struct record *record, const char *key)
{
	return field_u32_or(record, key, 0);
}

static const char *shared_text(struct function_reader *reading, const struct record *from,
			       const char *key)
{
	const char *text = field_text_or(from, key, "");

	return *text ? names_share(reading->names, text) : NULL;
}

/* Files count from 1, and 0 is none. */
static const char *file_numbered(struct function_reader *reading, const char *key, uint64_t number)
{
	if (number > reading->files.count) {
		record_reject(reading->record, key, "numbered as in `files`");
		return NULL;
	}
	return number ? reading->files.items[number - 1] : NULL;
}

static uint32_t scope_numbered(struct function_reader *reading, const char *key, uint32_t id)
{
	size_t after;

	VEC_PARTITION(after, scope, &reading->function->scopes, scope->id <= id);
	if (after && reading->function->scopes.items[after - 1].id == id)
		return (uint32_t)after - 1;
	record_reject(reading->record, key, "numbered as in `inlined`, parents first");
	return 0;
}

static struct lines_scope read_declaration(struct function_reader *reading,
					   const struct record *from)
{
	return (struct lines_scope){
		.name = shared_text(reading, from, "name"),
		.file = file_numbered(reading, "file", small_field(from, "file")),
		.line = small_field(from, "line"),
	};
}

static bool too_deep(const struct lines_function *function, uint32_t parent)
{
	size_t depth = 1;

	for (; parent && depth < LINES_DEPTH_LIMIT; depth++)
		parent = function->scopes.items[parent].parent;
	return depth == LINES_DEPTH_LIMIT;
}

static void read_inlined(struct function_reader *reading, const struct value *value)
{
	struct lines_function *function = reading->function;
	struct record object = value_object(reading->record, "inlined", value);
	struct lines_scope scope = read_declaration(reading, &object);

	scope.id = small_field(&object, "id");
	scope.parent = scope_numbered(reading, "parent", small_field(&object, "parent"));
	scope.call_file = file_numbered(reading, "call_file", small_field(&object, "call_file"));
	scope.call_line = small_field(&object, "call_line");
	scope.call_discriminator = small_field(&object, "call_discriminator");
	if (scope.id <= function->scopes.items[function->scopes.count - 1].id)
		record_reject(reading->record, "inlined", "in order of id, from 1");
	else if (too_deep(function, scope.parent))
		record_reject(reading->record, "inlined", "nested less than 256 deep");
	else
		VEC_PUSH(&function->scopes, scope);
}

/* `end` is where the row before ended. */
static void read_row(struct function_reader *reading, const struct value *value, uint64_t *end)
{
	const struct record *record = reading->record;
	uint32_t cells[ROW_END] = {0};

	if (!value_cells(record, "rows", value, cells, ROW_END))
		record_reject(record, "rows", "arrays of seven numbers");
	if (cells[ROW_AT] < *end)
		record_reject(record, "rows", "in order, without overlap");
	*end = (uint64_t)cells[ROW_AT] + cells[ROW_SIZE];
	if (*end > reading->function->size || cells[ROW_AT] == reading->function->size)
		record_reject(record, "rows", "within `size`");
	VEC_PUSH(&reading->function->rows,
		 (struct lines_row){
			 .at = cells[ROW_AT],
			 .size = cells[ROW_SIZE],
			 .scope = scope_numbered(reading, "rows", cells[ROW_SCOPE]),
			 .file = file_numbered(reading, "rows", cells[ROW_FILE]),
			 .line = cells[ROW_LINE],
			 .discriminator = cells[ROW_DISCRIMINATOR],
			 .statement = cells[ROW_STATEMENT] != 0,
		 });
}

int lines_function_read(const struct record *record, struct names *names,
			struct lines_function *function, struct error *error)
{
	struct function_reader reading = {.record = record, .names = names, .function = function};
	uint64_t end = 0;

	*function = (struct lines_function){
		.entry = field_address(record, "entry"),
		.start = field_address(record, "start"),
		.size = field_u32(record, "size"),
		.unit = small_field(record, "unit"),
		.symbol = shared_text(&reading, record, "symbol"),
		.gcc = field_flag(record, "gcc"),
		.gcc_version = small_field(record, "gcc_version"),
		.returns = field_flag(record, "returns"),
	};
	if (function->start > UINT64_MAX - function->size)
		record_reject(record, "size", "within the address space");
	VALUE_EACH (file, record, "files")
		VEC_PUSH(&reading.files,
			 names_share(names, value_text(record, "files", &file.item)));
	VEC_PUSH(&function->scopes, read_declaration(&reading, record));
	VALUE_EACH (scope, record, "inlined")
		read_inlined(&reading, &scope.item);
	VALUE_EACH (row, record, "rows")
		read_row(&reading, &row.item, &end);
	VALUE_EACH (branch, record, "conditionals") {
		uint64_t at = value_number(record, "conditionals", &branch.item);

		if (at >= function->size)
			record_reject(record, "conditionals", "within `size`");
		VEC_PUSH(&function->conditionals, (uint32_t)at);
	}
	VEC_FREE(&reading.files);
	return record_check(record, error);
}

static void write_declaration(struct writer *writer, const struct lines_scope *scope,
			      struct names *files)
{
	write_text(writer, "name", scope->name);
	write_nonzero(writer, "file", names_intern(files, scope->file));
	write_nonzero(writer, "line", scope->line);
}

static void write_inlined(struct writer *writer, const struct lines_function *function,
			  struct names *files)
{
	if (function->scopes.count < 2)
		return;
	write_array(writer, "inlined");
	for (size_t i = 1; i < function->scopes.count; i++) {
		const struct lines_scope *scope = &function->scopes.items[i];

		write_object(writer, NULL);
		write_number(writer, "id", scope->id);
		write_nonzero(writer, "parent", function->scopes.items[scope->parent].id);
		write_declaration(writer, scope, files);
		write_nonzero(writer, "call_file", names_intern(files, scope->call_file));
		write_nonzero(writer, "call_line", scope->call_line);
		write_nonzero(writer, "call_discriminator", scope->call_discriminator);
		write_object_end(writer);
	}
	write_array_end(writer);
}

static void write_rows(struct writer *writer, const struct lines_function *function,
		       struct names *files)
{
	const char *file = NULL;
	uint32_t file_number = 0;

	write_array(writer, "rows");
	VEC_EACH (row, &function->rows) {
		if (row->file != file)
			file_number = names_intern(files, file = row->file);
		write_cells(writer,
			    (uint32_t[]){row->at, row->size, function->scopes.items[row->scope].id,
					 file_number, row->line, row->discriminator,
					 row->statement},
			    ROW_END);
	}
	write_array_end(writer);
}

void lines_function_write(const struct lines_function *function, uint64_t image,
			  struct writer *writer)
{
	struct names files = {0};

	writer_begin(writer, "function");
	write_number(writer, "image", image);
	write_declaration(writer, function->scopes.items, &files);
	write_text(writer, "symbol", function->symbol);
	write_address(writer, "entry", function->entry);
	write_address(writer, "start", function->start);
	write_number(writer, "size", function->size);
	write_number(writer, "unit", function->unit);
	write_flag(writer, "gcc", function->gcc);
	write_nonzero(writer, "gcc_version", function->gcc_version);
	write_flag(writer, "returns", function->returns);
	write_inlined(writer, function, &files);
	write_rows(writer, function, &files);
	if (function->conditionals.count) {
		write_array(writer, "conditionals");
		VEC_EACH (at, &function->conditionals)
			write_number(writer, NULL, *at);
		write_array_end(writer);
	}
	write_array(writer, "files");
	for (uint32_t number = 1; number <= names_count(&files); number++)
		write_text(writer, NULL, names_text(&files, number));
	write_array_end(writer);
	writer_end(writer);
	names_free(&files);
}

void lines_function_free(struct lines_function *function)
{
	VEC_FREE(&function->scopes);
	VEC_FREE(&function->rows);
	VEC_FREE(&function->conditionals);
}

const char *lines_scope_name(const struct lines_function *function, const struct lines_scope *scope)
{
	bool local = function->gcc && scope == function->scopes.items && scope->name &&
		     !text_starts_with(scope->name, "_Z") && function->symbol &&
		     text_starts_with(function->symbol, "_Z");

	return local ? function->symbol : scope->name;
}

size_t lines_function_row_after(const struct lines_function *function, uint64_t offset)
{
	size_t after;

	VEC_PARTITION(after, row, &function->rows, function->start + row->at <= offset);
	return after;
}

const struct lines_row *lines_function_row(const struct lines_function *function, uint64_t offset)
{
	size_t after = lines_function_row_after(function, offset);
	const struct lines_row *row = after ? &function->rows.items[after - 1] : NULL;

	return row && offset - function->start - row->at < row->size ? row : NULL;
}
