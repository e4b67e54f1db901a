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

struct symbol {
	struct symbol_key {
		const char *path, *build_id;
		uint64_t rel_pc;
	} key;
	struct source_lines lines;
};

void survey_init(struct survey *survey)
{
	*survey = (struct survey){.tasks = TABLE_OF(struct task_name),
				  .symbols = TABLE_OF(struct symbol)};
}

void survey_free(struct survey *survey)
{
	names_free(&survey->names);
	table_free(&survey->tasks);
	table_free(&survey->symbols);
	arena_free(&survey->lines);
}

const char *survey_share(struct survey *survey, const char *text)
{
	return text && *text ? names_share(&survey->names, text) : NULL;
}

const char *survey_build_id(struct survey *survey, const uint8_t *bytes, size_t size)
{
	char hex[2 * BUILD_ID_SIZE_LIMIT + 1];

	if (size > BUILD_ID_SIZE_LIMIT || size == BREAKPAD_ID_SIZE)
		return NULL;
	text_from_bytes(hex, bytes, size);
	return build_id_length(hex) ? survey_share(survey, hex) : NULL;
}

static void name_task(struct survey *survey, struct task_key key, const char *name, bool replace)
{
	struct task_name *task;

	if (!name || !*name)
		return;
	task = table_add(&survey->tasks, &key, NULL);
	if (replace || !task->name)
		task->name = survey_share(survey, name);
}

static void note_names(struct survey *survey, const Perfetto__Packet *packet, bool replace)
{
	const Perfetto__ProcessTree *tree = packet->process_tree;
	const Perfetto__Track *track = packet->track;
	const Perfetto__Thread *thread = track ? track->thread : packet->thread;

	for (size_t i = 0; tree && i < tree->n_processes; i++)
		if (tree->processes[i]->n_arguments)
			name_task(survey, (struct task_key){tree->processes[i]->pid, true},
				  tree->processes[i]->arguments[0], replace);
	for (size_t i = 0; tree && i < tree->n_threads; i++)
		name_task(survey, (struct task_key){tree->threads[i]->tid, false},
			  tree->threads[i]->name, replace);
	if (track && track->process)
		name_task(survey, (struct task_key){track->process->pid, true},
			  track->process->name, replace);
	if (thread)
		name_task(survey, (struct task_key){thread->tid, false}, thread->name, replace);
}

static void note_clocks(struct survey *survey, const Perfetto__Clocks *clocks, bool replace)
{
	const Perfetto__Clocks__Reading *boot = NULL;

	for (size_t i = 0; clocks && i < clocks->n_readings; i++)
		if (clocks->readings[i]->clock == CLOCK_ID_BOOT)
			boot = clocks->readings[i];
	for (size_t i = 0; boot && i < clocks->n_readings; i++) {
		uint32_t clock = clocks->readings[i]->clock;

		if (clock < CLOCK_IDS && (replace || !survey->clock_known[clock])) {
			survey->to_boot[clock] = boot->time - clocks->readings[i]->time;
			survey->clock_known[clock] = true;
		}
	}
}

static void note_symbols(struct survey *survey, const Perfetto__Module *module)
{
	struct symbol_key key = {
		.path = survey_share(survey, module->path),
		.build_id = survey_build_id(survey, module->build_id.data, module->build_id.len)};

	for (size_t i = 0; i < module->n_addresses; i++) {
		const Perfetto__Module__Address *address = module->addresses[i];
		struct source_line *lines;

		if (!address->n_lines)
			continue;
		lines = arena_alloc(&survey->lines, address->n_lines * sizeof *lines);
		for (size_t j = 0; j < address->n_lines; j++)
			lines[j] = (struct source_line){
				survey_share(survey, address->lines[j]->function),
				survey_share(survey, address->lines[j]->file),
				address->lines[j]->line};
		key.rel_pc = address->rel_pc;
		((struct symbol *)table_add(&survey->symbols, &key, NULL))->lines =
			(struct source_lines){lines, address->n_lines};
	}
}

void survey_first_pass(struct survey *survey, const Perfetto__Packet *packet)
{
	note_names(survey, packet, false);
	note_clocks(survey, packet->clocks, false);
	if (packet->module)
		note_symbols(survey, packet->module);
}

void survey_second_pass(struct survey *survey, const Perfetto__Packet *packet)
{
	note_names(survey, packet, true);
	note_clocks(survey, packet->clocks, true);
}

const char *survey_comm(const struct survey *survey, int32_t pid, int32_t tid)
{
	const struct task_name *task = table_find(&survey->tasks, &(struct task_key){tid, false});

	if (!task)
		task = table_find(&survey->tasks, &(struct task_key){pid, true});
	return task ? task->name : NULL;
}

uint64_t survey_time(const struct survey *survey, uint32_t clock, uint64_t time)
{
	/* A sequence's own clock may count from the packet before, and in any unit. */
	if (time == UNKNOWN_TIME || clock >= CLOCK_IDS)
		return UNKNOWN_TIME;
	time += survey->to_boot[clock];
	return time > INT64_MAX ? UNKNOWN_TIME : time;
}

struct source_lines survey_lines(const struct survey *survey, const char *path,
				 const char *build_id, uint64_t rel_pc)
{
	const struct symbol *symbol =
		table_find(&survey->symbols, &(struct symbol_key){path, build_id, rel_pc});

	return symbol ? symbol->lines : (struct source_lines){0};
}
