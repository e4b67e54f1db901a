/* Each frame carries its own mapping, so nothing here depends on the process: mappings are shared
 * whatever their range, and JIT code that reuses an address keeps the name of its own frame. */
#include "split/perfetto/interned.h"

enum table_kind {
	KIND_FUNCTION_NAME,
	KIND_BUILD_ID,
	KIND_PATH_PART,
	KIND_SOURCE_PATH,
	KIND_MAPPING,
	KIND_FRAME,
	KIND_CALLSTACK,
	KIND_CONTEXT, /* plus an enum context_kind */
};

enum {
	FRAME_KIND_KERNEL = 2,
	MAPPING_PATH_LIMIT = 65536, /* bytes, after which a Perfetto path takes no more parts */
};

struct interned_entry {
	struct interned_key {
		uint64_t kind, id;
	} key;
	void *value;
};

struct text {
	const char *bytes; /* with a NUL after them */
	size_t size;
};

struct id_list {
	const uint64_t *items;
	size_t count;
};

struct mapping_entry {
	uint64_t build_id_id, start, end, start_offset, exact_offset, load_bias;
	struct id_list path_parts;

	uint64_t resolved; /* the count of redefinitions then, plus one */
	const char *path, *build_id;
};

struct frame_entry {
	uint64_t name, mapping, rel_pc, source_path;
	uint32_t line;
	bool has_rel_pc, kernel;

	uint64_t resolved;
	struct sampled_frame frame;
};

static void *copy(struct interned *tables, const void *bytes, size_t size)
{
	return size ? memcpy(arena_alloc(&tables->copies, size), bytes, size) : NULL;
}

static struct id_list copy_ids(struct interned *tables, const uint64_t *ids, size_t count)
{
	return (struct id_list){copy(tables, ids, count * sizeof *ids), count};
}

static void put(struct interned *tables, uint64_t kind, uint64_t id, const void *value, size_t size)
{
	struct interned_entry *entry;

	if (!tables->entries.count)
		tables->entries = TABLE_OF(struct interned_entry);
	entry = table_add(&tables->entries, &(struct interned_key){kind, id}, NULL);
	tables->redefinitions += entry->value != NULL;
	entry->value = copy(tables, value, size);
}

static void *find(const struct interned *tables, uint64_t kind, uint64_t id)
{
	const struct interned_entry *entry =
		table_find(&tables->entries, &(struct interned_key){kind, id});

	return entry ? entry->value : NULL;
}

static void put_texts(struct interned *tables, enum table_kind kind, Perfetto__Text *const *texts,
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const ProtobufCBinaryData *bytes = &texts[i]->text;
		struct text text = {
			arena_text(&tables->copies, (const char *)bytes->data, bytes->len),
			bytes->len};

		put(tables, kind, texts[i]->id, &text, sizeof text);
	}
}

static void put_mappings(struct interned *tables, Perfetto__Mapping *const *mappings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const Perfetto__Mapping *given = mappings[i];
		struct mapping_entry mapping = {
			.build_id_id = given->build_id,
			.start = given->start,
			.end = given->end,
			.start_offset = given->start_offset,
			.exact_offset = given->exact_offset,
			.load_bias = given->load_bias,
			.path_parts = copy_ids(tables, given->path_parts, given->n_path_parts)};

		put(tables, KIND_MAPPING, given->id, &mapping, sizeof mapping);
	}
}

static void put_frames(struct interned *tables, Perfetto__Frame *const *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const Perfetto__Frame *given = frames[i];
		struct frame_entry frame = {.name = given->name,
					    .mapping = given->mapping,
					    .rel_pc = given->rel_pc,
					    .source_path = given->source_path,
					    .line = given->line,
					    .has_rel_pc = given->has_rel_pc,
					    .kernel = given->kind == FRAME_KIND_KERNEL};

		put(tables, KIND_FRAME, given->id, &frame, sizeof frame);
	}
}

static void put_callstacks(struct interned *tables, Perfetto__Callstack *const *callstacks,
			   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct id_list frames =
			copy_ids(tables, callstacks[i]->frames, callstacks[i]->n_frames);

		put(tables, KIND_CALLSTACK, callstacks[i]->id, &frames, sizeof frames);
	}
}

struct sample_context context_of_task(const Perfetto__Task *task)
{
	return (struct sample_context){.pid = task->has_pid ? task->pid : -1,
				       .tid = task->has_tid ? task->tid : -1};
}

struct sample_context context_of_execution(const Perfetto__Execution *execution)
{
	return (struct sample_context){.cpu = execution->has_cpu ? execution->cpu : -1};
}

struct sample_context context_of_counter(struct first_pass *first_pass,
					 const Perfetto__Counter *counter)
{
	static const char *const units[] = {
		NULL,	       "nanoseconds",  "cycles",	   "instructions",  "bytes",
		"page-faults", "cache-misses", "cache-references", "branch-misses", "count"};
	const char *unit = counter->unit < COUNT_OF(units) ? units[counter->unit] : NULL;

	return (struct sample_context){
		.event = first_pass_share(first_pass, counter->name),
		.unit = first_pass_share(first_pass, unit ? unit : counter->unit_name),
		.multiplier = counter->multiplier ? counter->multiplier : 1};
}

static void put_context(struct interned *tables, enum context_kind kind, uint64_t id,
			struct sample_context context)
{
	put(tables, KIND_CONTEXT + kind, id, &context, sizeof context);
}

static void put_contexts(struct interned *tables, struct first_pass *first_pass,
			 const Perfetto__Interned *data)
{
	for (size_t i = 0; i < data->n_tasks; i++)
		put_context(tables, CONTEXT_TASK, data->tasks[i]->id,
			    context_of_task(data->tasks[i]));
	for (size_t i = 0; i < data->n_executions; i++)
		put_context(tables, CONTEXT_EXECUTION, data->executions[i]->id,
			    context_of_execution(data->executions[i]));
	for (size_t i = 0; i < data->n_counters; i++)
		put_context(tables, CONTEXT_COUNTER, data->counters[i]->id,
			    context_of_counter(first_pass, data->counters[i]));
}

void interned_add(struct interned *tables, struct first_pass *first_pass,
		  const Perfetto__Interned *data)
{
	put_texts(tables, KIND_FUNCTION_NAME, data->function_names, data->n_function_names);
	put_texts(tables, KIND_BUILD_ID, data->build_ids, data->n_build_ids);
	put_texts(tables, KIND_PATH_PART, data->path_parts, data->n_path_parts);
	put_texts(tables, KIND_SOURCE_PATH, data->source_paths, data->n_source_paths);
	put_mappings(tables, data->mappings, data->n_mappings);
	put_frames(tables, data->frames, data->n_frames);
	put_callstacks(tables, data->callstacks, data->n_callstacks);
	put_contexts(tables, first_pass, data);
	put_contexts(tables, first_pass,
		     &(Perfetto__Interned){.tasks = data->extended_tasks,
					   .n_tasks = data->n_extended_tasks,
					   .executions = data->extended_executions,
					   .n_executions = data->n_extended_executions,
					   .counters = data->extended_counters,
					   .n_counters = data->n_extended_counters});
}

void interned_add_heap(struct interned *tables, const Perfetto__HeapPacket *packet)
{
	/* Here one table holds texts of every kind. */
	for (enum table_kind kind = KIND_FUNCTION_NAME; kind <= KIND_PATH_PART; kind++)
		put_texts(tables, kind, packet->texts, packet->n_texts);
	put_mappings(tables, packet->mappings, packet->n_mappings);
	put_frames(tables, packet->frames, packet->n_frames);
	put_callstacks(tables, packet->callstacks, packet->n_callstacks);
}

void interned_clear(struct interned *tables)
{
	table_free(&tables->entries);
	arena_free(&tables->copies);
}

bool interned_has_callstack(const struct interned *tables, uint64_t id)
{
	return find(tables, KIND_CALLSTACK, id) != NULL;
}

const struct sample_context *interned_context(const struct interned *tables, enum context_kind kind,
					      uint64_t id)
{
	return find(tables, KIND_CONTEXT + kind, id);
}

static bool fail(struct samples *samples, enum sample_total reason)
{
	samples->totals[reason]++;
	return false;
}

/* Id 0 is the empty text. */
static const struct text *find_text(const struct interned *tables, enum table_kind kind,
				    uint64_t id)
{
	static const struct text empty = {"", 0};

	return id ? find(tables, kind, id) : &empty;
}

static const char *join_path(const struct interned *tables, struct id_list parts,
			     struct samples *samples)
{
	struct buffer path = {0};
	const char *text;

	for (size_t i = 0; i < parts.count && path.size < MAPPING_PATH_LIMIT; i++) {
		const struct text *part = find(tables, KIND_PATH_PART, parts.items[i]);

		if (!part) {
			samples->totals[TOTAL_INVALID_PATH_IDS]++;
			break;
		}
		buffer_append_text(&path, "/");
		buffer_append_text(&path, part->bytes);
	}
	/* Some producers give the whole path as one part. */
	text = buffer_text(&path);
	text = first_pass_share(&samples->first_pass, text + text_starts_with(text, "//"));
	buffer_free(&path);
	return text;
}

static bool resolve_mapping(const struct interned *tables, struct mapping_entry *mapping,
			    struct samples *samples)
{
	const struct text *build_id;

	if (mapping->resolved == tables->redefinitions + 1)
		return true;
	build_id = find_text(tables, KIND_BUILD_ID, mapping->build_id_id);
	if (!build_id)
		return fail(samples, TOTAL_INVALID_BUILD_IDS);
	mapping->build_id = first_pass_build_id(&samples->first_pass,
						(const uint8_t *)build_id->bytes, build_id->size);
	mapping->path = join_path(tables, mapping->path_parts, samples);
	mapping->resolved = tables->redefinitions + 1;
	return true;
}

static bool is_kernel(const struct mapping_entry *mapping)
{
	return mapping->path && strcmp(mapping->path, "/kernel") == 0 && !mapping->start &&
	       !mapping->end && !mapping->exact_offset && !mapping->build_id;
}

static bool maps_offset(const struct mapping_entry *mapping, uint64_t offset)
{
	return offset - mapping->exact_offset < mapping->end - mapping->start;
}

/* rel_pc is a link-time address, and less the load bias an offset in the ELF file. In an archive
 * that file begins at start_offset; "app.apk!lib.so" names the file, and "app.apk" the archive. */
static void place_frame(struct frame_facts *facts, const struct mapping_entry *mapping,
			const struct frame_entry *frame)
{
	const char *path = mapping->path ? mapping->path : "";
	bool archive = text_ends_with(path, ".apk") || text_ends_with(path, ".jar") ||
		       text_ends_with(path, ".zip");
	uint64_t elf_start = archive || strchr(path, '!') ? mapping->start_offset : 0;
	uint64_t bias = frame->rel_pc < mapping->load_bias ? 0 : mapping->load_bias;
	uint64_t in_elf = frame->rel_pc - bias;

	/* Android's unwinder counts from the ELF file, but Perfetto itself from the archive. */
	if (in_elf >= elf_start && maps_offset(mapping, in_elf) &&
	    !maps_offset(mapping, elf_start + in_elf))
		in_elf -= elf_start;
	facts->path = mapping->path;
	facts->build_id = mapping->build_id;
	facts->kernel |= is_kernel(mapping);
	facts->offset = archive ? elf_start + in_elf : in_elf;
	facts->vaddr = in_elf + bias;
	facts->has_vaddr = mapping->path && frame->has_rel_pc && !facts->kernel;
	facts->addr = mapping->start < mapping->end
			      ? mapping->start + elf_start + in_elf - mapping->exact_offset
			      : frame->rel_pc;
}

static bool resolve_frame(const struct interned *tables, struct frame_entry *frame,
			  struct samples *samples)
{
	if (frame->resolved == tables->redefinitions + 1)
		return true;

	const struct text *name = find_text(tables, KIND_FUNCTION_NAME, frame->name);
	const struct text *file = find_text(tables, KIND_SOURCE_PATH, frame->source_path);
	/* With id 0, the frame is only a name. */
	struct mapping_entry *mapping = find(tables, KIND_MAPPING, frame->mapping);
	struct frame_facts facts = {.kernel = frame->kernel};

	if (frame->mapping && !mapping)
		return fail(samples, TOTAL_INVALID_MAPPING_IDS);
	if (mapping && !resolve_mapping(tables, mapping, samples))
		return false;
	if (!name || !file)
		return fail(samples, name ? TOTAL_INVALID_SOURCE_IDS : TOTAL_INVALID_NAME_IDS);
	facts.own = (struct source_line){*name->bytes ? name->bytes : NULL,
					 *file->bytes ? file->bytes : NULL, frame->line};
	if (mapping) {
		place_frame(&facts, mapping, frame);
		facts.symbolised = first_pass_lines(&samples->first_pass, facts.path,
						    facts.build_id, frame->rel_pc);
	}
	frame->frame = samples_frame(samples, &facts);
	frame->resolved = tables->redefinitions + 1;
	return true;
}

bool interned_resolve(struct interned *tables, uint64_t callstack, struct samples *samples)
{
	const struct id_list *frames = find(tables, KIND_CALLSTACK, callstack);

	samples->stack.count = 0;
	if (!frames)
		return fail(samples, TOTAL_INVALID_CALLSTACK_IDS);
	if (!frames->count)
		return fail(samples, TOTAL_EMPTY_CALLSTACKS);
	/* One frame over the limit is enough to have the stack refused. */
	for (size_t i = 0; i < frames->count && i <= PERFETTO_DEPTH_LIMIT; i++) {
		struct frame_entry *frame = find(tables, KIND_FRAME, frames->items[i]);

		if (!frame)
			return fail(samples, TOTAL_INVALID_FRAME_IDS);
		if (!resolve_frame(tables, frame, samples))
			return false;
		VEC_PUSH(&samples->stack, frame->frame);
	}
	return true;
}
