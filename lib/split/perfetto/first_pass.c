#include "split/perfetto/first_pass.h"

#include "base/text.h"
#include "record/record.h"

enum {
	BUILD_ID_SIZE_LIMIT = 64, /* bytes in a Perfetto build id */
	BREAKPAD_ID_SIZE = 33,	  /* Chrome gives these, as text, and no ELF file matches one */
};

struct task_name {
	struct task_key {
		int32_t id, is_process;
	} key;
	const char *name;
};

struct perfetto_symbol {
	struct symbol_key {
		const char *path, *build_id;
		uint64_t rel_pc;
	} key;
	struct source_lines lines;
};

void first_pass_init(struct first_pass *first_pass)
{
	*first_pass = (struct first_pass){.tasks = TABLE_OF(struct task_name),
					  .symbols = TABLE_OF(struct perfetto_symbol)};
}

void first_pass_free(struct first_pass *first_pass)
{
	names_free(&first_pass->names);
	table_free(&first_pass->tasks);
	table_free(&first_pass->symbols);
	arena_free(&first_pass->lines);
}

const char *first_pass_share(struct first_pass *first_pass, const char *text)
{
	return text && *text ? names_share(&first_pass->names, text) : NULL;
}

const char *first_pass_build_id(struct first_pass *first_pass, const uint8_t *bytes, size_t size)
{
	char hex[2 * BUILD_ID_SIZE_LIMIT + 1];

	if (size > BUILD_ID_SIZE_LIMIT || size == BREAKPAD_ID_SIZE)
		return NULL;
	text_from_bytes(hex, bytes, size);
	return build_id_length(hex) ? first_pass_share(first_pass, hex) : NULL;
}

static void name_task(struct first_pass *first_pass, struct task_key key, const char *name,
		      bool replace)
{
	struct task_name *task;

	if (!name || !*name)
		return;
	task = table_add(&first_pass->tasks, &key, NULL);
	if (replace || !task->name)
		task->name = first_pass_share(first_pass, name);
}

static void note_names(struct first_pass *first_pass, const Perfetto__Packet *packet, bool replace)
{
	const Perfetto__ProcessTree *tree = packet->process_tree;
	const Perfetto__Track *track = packet->track;
	const Perfetto__Thread *thread = track ? track->thread : packet->thread;

	for (size_t i = 0; tree && i < tree->n_processes; i++)
		if (tree->processes[i]->n_arguments)
			name_task(first_pass, (struct task_key){tree->processes[i]->pid, true},
				  tree->processes[i]->arguments[0], replace);
	for (size_t i = 0; tree && i < tree->n_threads; i++)
		name_task(first_pass, (struct task_key){tree->threads[i]->tid, false},
			  tree->threads[i]->name, replace);
	if (track && track->process)
		name_task(first_pass, (struct task_key){track->process->pid, true},
			  track->process->name, replace);
	if (thread)
		name_task(first_pass, (struct task_key){thread->tid, false}, thread->name, replace);
}

static void note_clocks(struct first_pass *first_pass, const Perfetto__Clocks *clocks, bool replace)
{
	const Perfetto__Clocks__Reading *boot = NULL;

	for (size_t i = 0; clocks && i < clocks->n_readings; i++)
		if (clocks->readings[i]->clock == CLOCK_ID_BOOT)
			boot = clocks->readings[i];
	for (size_t i = 0; boot && i < clocks->n_readings; i++) {
		uint32_t clock = clocks->readings[i]->clock;

		if (clock < CLOCK_IDS && (replace || !first_pass->clock_known[clock])) {
			first_pass->to_boot[clock] = boot->time - clocks->readings[i]->time;
			first_pass->clock_known[clock] = true;
		}
	}
}

static void note_symbols(struct first_pass *first_pass, const Perfetto__Module *module)
{
	struct symbol_key key = {.path = first_pass_share(first_pass, module->path),
				 .build_id = first_pass_build_id(first_pass, module->build_id.data,
								 module->build_id.len)};

	for (size_t i = 0; i < module->n_addresses; i++) {
		const Perfetto__Module__Address *address = module->addresses[i];
		struct source_line *lines;

		if (!address->n_lines)
			continue;
		lines = arena_alloc(&first_pass->lines, address->n_lines * sizeof *lines);
		for (size_t j = 0; j < address->n_lines; j++)
			lines[j] = (struct source_line){
				first_pass_share(first_pass, address->lines[j]->function),
				first_pass_share(first_pass, address->lines[j]->file),
				address->lines[j]->line};
		key.rel_pc = address->rel_pc;
		((struct perfetto_symbol *)table_add(&first_pass->symbols, &key, NULL))->lines =
			(struct source_lines){lines, address->n_lines};
	}
}

void first_pass_note(struct first_pass *first_pass, const Perfetto__Packet *packet)
{
	note_names(first_pass, packet, false);
	note_clocks(first_pass, packet->clocks, false);
	if (packet->module)
		note_symbols(first_pass, packet->module);
}

void first_pass_update(struct first_pass *first_pass, const Perfetto__Packet *packet)
{
	note_names(first_pass, packet, true);
	note_clocks(first_pass, packet->clocks, true);
}

const char *first_pass_comm(const struct first_pass *first_pass, int32_t pid, int32_t tid)
{
	const struct task_name *task =
		table_find(&first_pass->tasks, &(struct task_key){tid, false});

	if (!task)
		task = table_find(&first_pass->tasks, &(struct task_key){pid, true});
	return task ? task->name : NULL;
}

uint64_t first_pass_time(const struct first_pass *first_pass, uint32_t clock, uint64_t time)
{
	/* A sequence's own clock may count from the packet before, and in any unit. */
	if (time == UNKNOWN_TIME || clock >= CLOCK_IDS)
		return UNKNOWN_TIME;
	time += first_pass->to_boot[clock];
	return time > INT64_MAX ? UNKNOWN_TIME : time;
}

struct source_lines first_pass_lines(const struct first_pass *first_pass, const char *path,
				     const char *build_id, uint64_t rel_pc)
{
	const struct perfetto_symbol *symbol =
		table_find(&first_pass->symbols, &(struct symbol_key){path, build_id, rel_pc});

	return symbol ? symbol->lines : (struct source_lines){0};
}
