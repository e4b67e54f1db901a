#include "maps/maps.h"

#include "base/number.h"
#include "base/text.h"
#include "image/module.h"
#include "maps/kernel.h"
#include "maps/pokes.h"
#include "maps/process.h"
#include "maps/threads.h"

#define UPPER_HALF (UINT64_C(1) << 63)

struct numbered_process {
	int32_t key;
	struct process *process;
};

struct maps {
	struct images *images;
	struct symbols *symbols;
	struct timelines all;
	struct ancestry ancestry;
	struct threads threads;
	struct names comms;

	struct table processes;
	struct arena arena;
	size_t mapping_processes;
	int32_t last_mapping_pid;

	struct process shared; /* the maps of pid -1 */
	struct kernel kernel;
	struct pokes pokes;
	struct timeline nowhere;

	VEC(struct pid_interval) pid_intervals;
};

struct maps *maps_new(struct images *images)
{
	struct maps *maps = must_calloc(1, sizeof *maps);

	maps->images = images;
	maps->symbols = symbols_new(images);
	maps->processes = TABLE_OF(struct numbered_process);
	ancestry_init(&maps->ancestry, &maps->all);
	threads_init(&maps->threads, &maps->all);
	kernel_init(&maps->kernel, maps->symbols);
	return maps;
}

void maps_free(struct maps *maps)
{
	if (!maps)
		return;
	VEC_FREE(&maps->pid_intervals);
	pokes_free(&maps->pokes);
	kernel_free(&maps->kernel);
	arena_free(&maps->arena);
	table_free(&maps->processes);
	names_free(&maps->comms);
	threads_free(&maps->threads);
	ancestry_free(&maps->ancestry);
	timelines_free(&maps->all);
	symbols_free(maps->symbols);
	free(maps);
}

struct image *maps_kernel_image(const struct maps *maps)
{
	return kernel_image(&maps->kernel);
}

struct symbols *maps_symbols(struct maps *maps)
{
	return maps->symbols;
}

static const struct process *find_process(const struct maps *maps, int32_t pid)
{
	const struct numbered_process *numbered = table_find(&maps->processes, &pid);

	return pid == NO_TASK ? &maps->shared : numbered ? numbered->process : NULL;
}

static struct process *add_process(struct maps *maps, int32_t pid)
{
	struct numbered_process *numbered;

	if (pid == NO_TASK)
		return &maps->shared;
	numbered = table_add(&maps->processes, &pid, NULL);
	if (!numbered->process) {
		numbered->process = arena_alloc(&maps->arena, sizeof *numbered->process);
		*numbered->process = (struct process){0};
	}
	return numbered->process;
}

static int apply_task(struct maps *maps, const struct record *record, struct error *error)
{
	enum { FORK, EXEC, COMM, EXIT };
	static const char *const events[] = {"fork", "exec", "comm", "exit"};
	const int event = field_choice(record, "event", events, COUNT_OF(events), -1);
	const int32_t pid = field_int(record, "pid"), tid = field_int_or(record, "tid", pid);
	const int32_t parent = field_int_or(record, "parent_pid", NO_TASK);
	const int32_t parent_tid = field_int_or(record, "parent_tid", parent);
	const uint64_t time = field_time_or(record, "time", 0);
	const char *comm = names_share(&maps->comms, field_text_or(record, "comm", NULL));
	const bool forks = event == FORK && !field_flag(record, "synthetic");
	struct timeline_entry epoch = {.time = time};
	struct process *process;

	if (record_check(record, error))
		return -1;
	if (pid == NO_TASK)
		return 0;
	threads_note(&maps->threads,
		     forks	     ? THREAD_FORKED
		     : event == EXIT ? THREAD_EXITED
				     : THREAD_SEEN,
		     tid, pid, time);
	if (comm || forks)
		threads_name(&maps->threads, tid, comm, parent_tid, time);
	if (event != EXEC && !(forks && tid == pid && parent != pid))
		return 0;
	if (forks && parent != NO_TASK)
		epoch.what = add_process(maps, parent);
	process = add_process(maps, pid);
	ancestry_add(&maps->ancestry, process, &process->epochs, epoch);
	return 0;
}

static bool is_linked(enum image_kind kind)
{
	return kind == IMAGE_KERNEL || kind == IMAGE_MODULE;
}

/* For a map of the kernel's that does not say what it is. */
static enum image_kind kind_by_path(const char *path, uint64_t offset)
{
	if (text_starts_with(path, KERNEL_PATH))
		return IMAGE_KERNEL;
	return !offset && module_is_named(path) ? IMAGE_MODULE : IMAGE_FILE;
}

static void add_load(struct maps *maps, struct image_name *name, struct load_site site,
		     struct timeline_entry *map)
{
	if (name->kind == IMAGE_MODULE) {
		site.base = site.anchor ? site.base : site.map.first;
		name->anchor = ".text";
		if (site.map.first >= sizeof(uint32_t))
			timeline_add(&maps->all, &maps->nowhere,
				     (struct timeline_entry){kernel_nowhere(site.map.first),
							     .time = map->time});
	} else {
		name->anchor = site.anchor;
		/* A recorder that may not see kernel addresses maps all of memory. */
		if (!map->span.first && map->span.last >= UPPER_HALF)
			map->span.first = UPPER_HALF;
	}
	map->what = images_dso_name(maps->images, name);
	site.image = images_get(maps->images, map->what);
	map->value = site.base;
	kernel_add(&maps->kernel, &site);
}

static void add_map(struct maps *maps, int32_t pid, bool is_data, struct timeline_entry map)
{
	struct process *process = add_process(maps, pid);

	if (pid != NO_TASK && !is_data && !process->code.root) {
		maps->mapping_processes++;
		maps->last_mapping_pid = pid;
	}
	ancestry_add(&maps->ancestry, process, is_data ? &process->data : &process->code, map);
}

static int apply_mmap(struct maps *maps, const struct record *record, struct error *error)
{
	const int32_t pid = field_int(record, "pid"), tid = field_int_or(record, "tid", pid);
	const uint64_t start = field_address(record, "addr"), size = field_number(record, "size");
	uint64_t offset = field_address(record, "offset");
	const bool is_data = field_flag(record, "data");
	struct image_name name = {field_text(record, "path"), field_build_id(record, "build_id"),
				  field_text_or(record, "file", NULL),
				  image_kind_named(field_text_or(record, "kind", NULL)), NULL};
	struct load_site site = {.base = field_address_or(record, "anchor_addr", 0),
				 .map = {start, add_saturating(start, size - 1)}};
	struct timeline_entry map = {.span = site.map, .time = field_time_or(record, "time", 0)};

	site.anchor = site.base ? field_text_or(record, "anchor", NULL) : NULL;
	if (record_check(record, error))
		return -1;
	if (!size)
		return 0;
	if (pid == NO_TASK && name.kind == IMAGE_FILE) {
		name.kind = kind_by_path(name.path, offset);
		site.base = site.anchor ? site.base : start - offset;
	}
	if (is_linked(name.kind)) {
		add_load(maps, &name, site, &map);
	} else {
		/* Older kernels give the vdso's address as its offset. */
		if (offset == start && strcmp(name.path, "[vdso]") == 0)
			offset = 0;
		map.what = !is_data && name.kind == IMAGE_FILE
				   ? images_dso_name_mapped(maps->images, &name, &offset, size)
				   : images_dso_name(maps->images, &name);
		map.value = offset - start;
	}
	if (pid != NO_TASK && tid != NO_TASK)
		threads_note(&maps->threads, THREAD_SEEN, tid, pid, map.time);
	add_map(maps, pid, is_data, map);
	return 0;
}

int maps_apply(struct maps *maps, struct record *record, struct error *error)
{
	switch (record->type) {
	case RECORD_BEGIN:
		images_expect_machine(maps->images, field_text_or(record, "arch", NULL));
		return record_check(record, error);
	case RECORD_MMAP:
		return apply_mmap(maps, record, error);
	case RECORD_TASK:
		return apply_task(maps, record, error);
	case RECORD_POKE:
		return pokes_read(&maps->pokes, &maps->all, record, error);
	case RECORD_SYMBOL:
		return symbols_read(maps->symbols, record, error);
	default:
		return 0;
	}
}

/* Before a fork that is the first we hear of an id, a process may have had it unannounced. */
static struct tid_lifetime lifetime_at(const struct maps *maps, int32_t tid, uint64_t time)
{
	struct tid_lifetime lifetime = threads_lifetime(&maps->threads, tid, time);

	if (lifetime.unborn && find_process(maps, tid)) {
		lifetime.pid = tid;
		lifetime.unborn = false;
	}
	return lifetime;
}

int32_t maps_pid(struct maps *maps, int32_t tid, struct interval when)
{
	return lifetime_at(maps, tid, when.until).pid;
}

const char *maps_comm(struct maps *maps, int32_t tid, struct interval when)
{
	return threads_comm(&maps->threads, tid, when.until);
}

int32_t maps_sole_pid(const struct maps *maps)
{
	return maps->mapping_processes == 1 ? maps->last_mapping_pid : NO_TASK;
}

/* Lists the processes that the thread id was in. An id that is dead or not yet born as the
 * interval starts, and comes to epoch in it, ran nothing until then. */
static void list_pid_intervals(struct maps *maps, int32_t tid, struct interval when,
			       struct interval *lasts)
{
	struct interval rest = when;
	struct tid_lifetime lifetime;

	do {
		const struct process *process;
		bool idle;

		lifetime = lifetime_at(maps, tid, rest.from);
		process = find_process(maps, lifetime.pid);
		idle = (lifetime.exited || lifetime.unborn) && lifetime.when.until < when.until;
		if (process && !idle)
			VEC_PUSH(&maps->pid_intervals,
				 (struct pid_interval){
					 process,
					 {rest.from, min_u64(lifetime.when.until, when.until)}});
		rest.from = lifetime.when.until + 1;
	} while (lifetime.when.until < when.until);
	*lasts = lifetime.when.from <= when.from ? lifetime.when : when;
}

/* Narrows the span to what the file has, or to what lies past its end. */
static struct code file_code(struct image *image, const struct timeline_entry *map,
			     uint64_t address, struct span *span)
{
	const struct binary *file = image_binary(image);
	const uint64_t offset = address + map->value, size = file ? file->size : 0;
	struct code code = {.image = image};

	if (offset < size)
		span_intersect(span, (struct span){address - min_u64(address, offset),
						   add_saturating(address, size - offset - 1)});
	else
		span_intersect(span, (struct span){address - min_u64(address, offset - size),
						   add_saturating(address, ~offset)});
	code.offset = span->first + map->value;
	code.bytes = offset < size ? file->bytes + code.offset : NULL;
	return code;
}

static struct code code_of(struct maps *maps, const struct timeline_entry *map, uint64_t address,
			   struct span *span)
{
	struct image *image = images_get(maps->images, map->what);

	if (is_linked(image_name(image)->kind))
		return kernel_code(&maps->kernel, image, map->value, address, span);
	return file_code(image, map, address, span);
}

static enum maps_answer shared_code(struct maps *maps, struct interval when, uint64_t address,
				    struct span *span, struct code *code, struct interval *lasts)
{
	const struct timelines *all = &maps->all;
	const struct pid_interval pid_interval = {&maps->shared, when};
	const uint8_t *poked = NULL;
	struct map_lookup lookup;

	if (kernel_trampoline_code(&maps->kernel, address, span, code))
		return MAPS_FOUND;
	lookup = process_code(&maps->ancestry, &pid_interval, 1, address);
	span_intersect(span, lookup.span);
	timeline_narrow(all, maps->nowhere, address, ALL_TIMES, span);
	if (timeline_latest(all, maps->nowhere, *span, ALL_TIMES))
		lookup.answer = MAPS_UNMAPPED;
	if (lookup.answer == MAPS_FOUND) {
		/* The second call is for the narrower span that the pokes may leave. */
		code_of(maps, lookup.map, address, span);
		if (!pokes_overlay(&maps->pokes, all, address, when, span, &poked))
			lookup.answer = MAPS_AMBIGUOUS;
		*code = code_of(maps, lookup.map, address, span);
		code->bytes = poked ? poked : code->bytes;
		timeline_limit_time(all, maps->pokes.timeline, *span, when, lasts);
	} else if (lookup.answer == MAPS_AMBIGUOUS) {
		code->image = images_get(maps->images, lookup.map->what);
	}
	process_limit_time(all, &maps->shared, *span, when, lasts);
	return lookup.answer;
}

enum maps_answer maps_code(struct maps *maps, int32_t tid, struct interval when, uint64_t address,
			   struct code *code, struct interval *lasts)
{
	struct map_lookup lookup;

	when.from = min_u64(when.from, when.until);
	*code = (struct code){0};
	*lasts = (struct interval){0, UINT64_MAX};
	maps->pid_intervals.count = 0;
	if (tid != NO_TASK)
		list_pid_intervals(maps, tid, when, lasts);
	lookup = process_code(&maps->ancestry, maps->pid_intervals.items, maps->pid_intervals.count,
			      address);
	if (lookup.answer == MAPS_UNMAPPED)
		lookup.answer = shared_code(maps, when, address, &lookup.span, code, lasts);
	else if (lookup.answer == MAPS_FOUND)
		*code = code_of(maps, lookup.map, address, &lookup.span);
	else
		code->image = images_get(maps->images, lookup.map->what);
	VEC_EACH (pid_interval, &maps->pid_intervals)
		process_limit_time(&maps->all, pid_interval->process, lookup.span, when, lasts);
	/* All of memory has no size that fits, so it is told in halves. */
	if (lookup.span.last - lookup.span.first == UINT64_MAX)
		span_cut(&lookup.span, address, (struct span){0, UPPER_HALF - 1});
	code->start = lookup.span.first;
	code->size = lookup.span.last - lookup.span.first + 1;
	return lookup.answer;
}

bool maps_locate(struct maps *maps, int32_t pid, uint64_t time, uint64_t address,
		 struct map_location *where)
{
	const struct process *process = find_process(maps, pid);
	const struct timeline_entry *map =
		process ? process_map_at(&maps->ancestry, process, time, address) : NULL;
	struct span place = {address, address};
	struct code code;

	if (pid == NO_TASK && kernel_trampoline_code(&maps->kernel, address, &place, &code)) {
		*where = (struct map_location){code.image, code.offset, .kernel = true};
		return true;
	}
	if (!map)
		return false;
	*where = (struct map_location){images_get(maps->images, map->what), address + map->value,
				       map->span.first, pid == NO_TASK};
	if (is_linked(image_name(where->image)->kind))
		where->offset = code_of(maps, map, address, &place).offset;
	return true;
}

const struct symbol *maps_kernel_symbol(struct maps *maps, struct image *image, uint64_t address,
					uint64_t map_start)
{
	return kernel_symbol(&maps->kernel, image, address, map_start);
}

const struct symbol *maps_kernel_symbol_at(struct maps *maps, struct image *image, uint64_t offset)
{
	return kernel_symbol_at(&maps->kernel, image, offset);
}
