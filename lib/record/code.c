#include "record/code.h"

#include "base/search.h"

/* The cells of an instruction; those after the text may be missing. */
enum { CELL_SIZE, CELL_TEXT, CELL_FILE, CELL_LINE, CELL_TARGET, CELLS };

struct code_list {
	struct table functions;
	bool sorted;
};

typedef VEC(const char *) file_list;

static void write_instruction(const struct code_instruction *instruction, const struct names *files,
			      struct writer *writer)
{
	write_array(writer, NULL);
	write_number(writer, NULL, instruction->size);
	write_text(writer, NULL, instruction->text);
	write_number(writer, NULL, instruction->file ? names_find(files, instruction->file) : 0);
	write_number(writer, NULL, instruction->line);
	write_text(writer, NULL, instruction->target);
	write_array_end(writer);
}

static void write_instructions(const struct function_code *function, struct writer *writer)
{
	struct names files = {0};

	VEC_EACH (instruction, &function->instructions)
		names_intern(&files, instruction->file);
	write_array(writer, "files");
	for (uint32_t i = 1; i <= names_count(&files); i++)
		write_text(writer, NULL, names_text(&files, i));
	write_array_end(writer);
	write_array(writer, "instructions");
	VEC_EACH (instruction, &function->instructions)
		write_instruction(instruction, &files, writer);
	write_array_end(writer);
	names_free(&files);
}

void function_code_write(const struct function_code *function, const char *path,
			 const char *build_id, struct writer *writer)
{
	writer_begin(writer, "code");
	write_text(writer, "path", path);
	write_text(writer, "build_id", build_id);
	write_address(writer, "start", function->key);
	write_number(writer, "size", function->size);
	write_address(writer, "vaddr", function->vaddr);
	write_text(writer, "symbol", function->symbol);
	if (function->instructions.count)
		write_instructions(function, writer);
	writer_end(writer);
}

static struct code_instruction read_instruction(const struct record *record,
						const struct value *value, const file_list *files,
						struct names *names)
{
	static const char key[] = "instructions";
	struct items items = value_items(record, key, value);
	struct code_instruction instruction = {0};
	uint64_t numbers[CELLS] = {0};

	for (size_t cell = 0; cell < CELLS && items_next(&items); cell++) {
		if (cell == CELL_TEXT)
			instruction.text = names_share(names, value_text(record, key, &items.item));
		else if (cell == CELL_TARGET)
			instruction.target =
				names_share(names, value_text(record, key, &items.item));
		else
			numbers[cell] = value_number(record, key, &items.item);
	}
	if (!instruction.text || !numbers[CELL_SIZE] || numbers[CELL_SIZE] > UINT32_MAX ||
	    numbers[CELL_FILE] > files->count || numbers[CELL_LINE] > UINT32_MAX) {
		record_reject(record, key, "arrays of a size, a text, a file's number and a line");
		return instruction;
	}
	instruction.size = (uint32_t)numbers[CELL_SIZE];
	instruction.line = (uint32_t)numbers[CELL_LINE];
	instruction.file = numbers[CELL_FILE] ? files->items[numbers[CELL_FILE] - 1] : NULL;
	return instruction;
}

static int read_function(const struct record *record, struct names *names,
			 struct function_code *function, struct error *error)
{
	file_list files = {0};

	*function = (struct function_code){
		.key = field_address(record, "start"),
		.size = field_number(record, "size"),
		.vaddr = field_address(record, "vaddr"),
		.symbol = names_share(names, field_text_or(record, "symbol", NULL))};
	if (function->key + function->size < function->key)
		record_reject(record, "size", "the size of a function");
	VALUE_EACH (each, record, "files")
		VEC_PUSH(&files, names_share(names, value_text(record, "files", &each.item)));
	VALUE_EACH (each, record, "instructions")
		VEC_PUSH(&function->instructions,
			 read_instruction(record, &each.item, &files, names));
	VEC_FREE(&files);
	return record_check(record, error);
}

static bool has_source(const struct function_code *function)
{
	VEC_EACH (instruction, &function->instructions)
		if (instruction->file)
			return true;
	return false;
}

/* One stream may have had a stripped copy of the binary, or no disassembly. */
static bool says_more(const struct function_code *a, const struct function_code *b)
{
	if (a->instructions.count != b->instructions.count)
		return a->instructions.count > b->instructions.count;
	if (!a->symbol != !b->symbol)
		return a->symbol;
	return a->size != b->size ? a->size > b->size : has_source(a) > has_source(b);
}

int code_list_add(struct code_list **list, const struct record *record, struct names *names,
		  struct error *error)
{
	struct function_code function, *known;
	int status = read_function(record, names, &function, error);
	bool added;

	if (!*list)
		*list = must_memdup(&(struct code_list){TABLE_OF(struct function_code), true},
				    sizeof **list);
	known = status ? NULL : table_add(&(*list)->functions, &function.key, &added);
	if (known && (added || says_more(&function, known))) {
		VEC_FREE(&known->instructions);
		*known = function;
		(*list)->sorted &= !added;
	} else {
		VEC_FREE(&function.instructions);
	}
	return status;
}

void code_list_free(struct code_list *list)
{
	if (!list)
		return;
	TABLE_EACH (struct function_code, function, &list->functions)
		VEC_FREE(&function->instructions);
	table_free(&list->functions);
	free(list);
}

const struct function_code *code_list_all(struct code_list *list, size_t *count)
{
	*count = list ? list->functions.count : 0;
	if (!list)
		return NULL;
	if (!list->sorted)
		table_sort(&list->functions, compare_leading_u64);
	list->sorted = true;
	return list->functions.entries;
}

const struct function_code *code_list_find(struct code_list *list, uint64_t offset)
{
	struct {
		const struct function_code *items;
		size_t count;
	} all;
	size_t after;

	all.items = code_list_all(list, &all.count);
	VEC_PARTITION(after, function, &all, function->key <= offset);
	if (!after || offset - all.items[after - 1].key >= all.items[after - 1].size)
		return NULL;
	return &all.items[after - 1];
}
