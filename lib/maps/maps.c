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

struct space {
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

	VEC(struct visit) visits;
};

struct space *space_new(struct images *images)
{
	struct space *space = must_calloc(1, sizeof *space);

	space->images = images;
	space->symbols = symbols_new(images);
	space->processes = TABLE_OF(struct numbered_process);
	ancestry_init(&space->ancestry, &space->all);
	threads_init(&space->threads, &space->all);
	kernel_init(&space->kernel, space->symbols);
	return space;
}

void space_free(struct space *space)
{
	if (!space)
		return;
	VEC_FREE(&space->visits);
	pokes_free(&space->pokes);
	kernel_free(&space->kernel);
	arena_free(&space->arena);
	table_free(&space->processes);
	names_free(&space->comms);
	threads_free(&space->threads);
	ancestry_free(&space->ancestry);
	timelines_free(&space->all);
	symbols_free(space->symbols);
	free(space);
}

struct symbols *space_symbols(struct space *space)
{
	return space->symbols;
}

static const struct process *find_process(const struct space *space, int32_t pid)
{
	const struct numbered_process *numbered = table_find(&space->processes, &pid);

	return pid == NO_TASK ? &space->shared : numbered ? numbered->process : NULL;
}

static struct process *add_process(struct space *space, int32_t pid)
{
	struct numbered_process *numbered;

	if (pid == NO_TASK)
		return &space->shared;
	numbered = table_add(&space->processes, &pid, NULL);
	if (!numbered->process) {
		numbered->process = arena_alloc(&space->arena, sizeof *numbered->process);
		*numbered->process = (struct process){0};
	}
	return numbered->process;
}

static int apply_task(struct space *space, const struct record *record, struct error *error)
{
	enum { FORK, EXEC, COMM, EXIT };
	static const char *const events[] = {"fork", "exec", "comm", "exit"};
	const int event = field_choice(record, "event", events, COUNT_OF(events), -1);
	const int32_t pid = field_int(record, "pid"), tid = field_int_or(record, "tid", pid);
	const int32_t parent = field_int_or(record, "parent_pid", NO_TASK);
	const int32_t parent_tid = field_int_or(record, "parent_tid", parent);
	const uint64_t time = field_time_or(record, "time", 0);
	const char *comm = names_share(&space->comms, field_text_or(record, "comm", NULL));
	const bool forks = event == FORK && !field_flag(record, "synthetic");
	struct entry life = {.time = time};
	struct process *process;

	if (record_check(record, error))
		return -1;
	if (pid == NO_TASK)
		return 0;
	threads_note(&space->threads,
		     forks	     ? THREAD_FORKED
		     : event == EXIT ? THREAD_EXITED
				     : THREAD_SEEN,
		     tid, pid, time);
	if (comm || forks)
		threads_name(&space->threads, tid, comm, parent_tid, time);
	if (event != EXEC && !(forks && tid == pid && parent != pid))
		return 0;
	if (forks && parent != NO_TASK)
		life.what = add_process(space, parent);
	process = add_process(space, pid);
	ancestry_add(&space->ancestry, process, &process->lives, life);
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

static void add_load(struct space *space, struct image_name *name, struct load_site site,
		     struct entry *map)
{
	if (name->kind == IMAGE_MODULE) {
		site.base = site.anchor ? site.base : site.map_start;
		name->anchor = ".text";
		if (site.map_start >= sizeof(uint32_t))
			timeline_add(
				&space->all, &space->nowhere,
				(struct entry){kernel_nowhere(site.map_start), .time = map->time});
	} else {
		name->anchor = site.anchor;
		/* A recorder that may not see kernel addresses maps all of memory. */
		if (!map->span.first && map->span.last >= UPPER_HALF)
			map->span.first = UPPER_HALF;
	}
	map->what = images_mention(space->images, name);
	site.image = images_get(space->images, map->what);
	map->value = site.base;
	kernel_add(&space->kernel, &site);
}

static void add_map(struct space *space, int32_t pid, bool is_data, struct entry map)
{
	struct process *process = add_process(space, pid);

	if (pid != NO_TASK && !is_data && !process->code.root) {
		space->mapping_processes++;
		space->last_mapping_pid = pid;
	}
	ancestry_add(&space->ancestry, process, is_data ? &process->data : &process->code, map);
}

static int apply_mmap(struct space *space, const struct record *record, struct error *error)
{
	const int32_t pid = field_int(record, "pid"), tid = field_int_or(record, "tid", pid);
	const uint64_t start = field_address(record, "addr"), size = field_number(record, "size");
	uint64_t offset = field_address(record, "offset");
	const bool is_data = field_flag(record, "data");
	struct image_name name = {field_text(record, "path"), field_build_id(record, "build_id"),
				  field_text_or(record, "file", NULL),
				  image_kind_named(field_text_or(record, "kind", NULL)), NULL};
	struct load_site site = {.base = field_address_or(record, "anchor_addr", 0),
				 .map_start = start};
	struct entry map = {.span = {start, add_saturating(start, size - 1)},
			    .time = field_time_or(record, "time", 0)};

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
		add_load(space, &name, site, &map);
	} else {
		/* Older kernels give the vdso's address as its offset. */
		if (offset == start && strcmp(name.path, "[vdso]") == 0)
			offset = 0;
		map.what = !is_data && name.kind == IMAGE_FILE
				   ? images_mention_mapped(space->images, &name, &offset, size)
				   : images_mention(space->images, &name);
		map.value = offset - start;
	}
	if (pid != NO_TASK && tid != NO_TASK)
		threads_note(&space->threads, THREAD_SEEN, tid, pid, map.time);
	add_map(space, pid, is_data, map);
	return 0;
}

int space_apply(struct space *space, struct record *record, struct error *error)
{
	switch (record->type) {
	case RECORD_BEGIN:
		images_expect_machine(space->images, field_text_or(record, "arch", NULL));
		return record_check(record, error);
	case RECORD_MMAP:
		return apply_mmap(space, record, error);
	case RECORD_TASK:
		return apply_task(space, record, error);
	case RECORD_POKE:
		return pokes_read(&space->pokes, &space->all, record, error);
	case RECORD_SYMBOL:
		return symbols_read(space->symbols, record, error);
	default:
		return 0;
	}
}

/* Before a fork that is the first we hear of an id, a process may have had it unannounced. */
static struct tenure tenure_at(const struct space *space, int32_t tid, uint64_t time)
{
	struct tenure tenure = threads_tenure(&space->threads, tid, time);

	if (tenure.unborn && find_process(space, tid)) {
		tenure.pid = tid;
		tenure.unborn = false;
	}
	return tenure;
}

int32_t space_pid(struct space *space, int32_t tid, struct interval when)
{
	return tenure_at(space, tid, when.until).pid;
}

const char *space_comm(struct space *space, int32_t tid, struct interval when)
{
	return threads_comm(&space->threads, tid, when.until);
}

int32_t space_sole_pid(const struct space *space)
{
	return space->mapping_processes == 1 ? space->last_mapping_pid : NO_TASK;
}

/* Lists the processes that the thread id was in. An id that is dead or not yet born as the
 * interval starts, and comes to life in it, ran nothing until then. */
static void list_visits(struct space *space, int32_t tid, struct interval when,
			struct interval *lasts)
{
	struct interval rest = when;
	struct tenure tenure;

	do {
		const struct process *process;
		bool idle;

		tenure = tenure_at(space, tid, rest.from);
		process = find_process(space, tenure.pid);
		idle = (tenure.exited || tenure.unborn) && tenure.when.until < when.until;
		if (process && !idle)
			VEC_PUSH(&space->visits,
				 (struct visit){
					 process,
					 {rest.from, min_u64(tenure.when.until, when.until)}});
		rest.from = tenure.when.until + 1;
	} while (tenure.when.until < when.until);
	*lasts = tenure.when.from <= when.from ? tenure.when : when;
}

/* Narrows the span to what the file has, or to what lies past its end. */
static struct code file_code(struct image *image, const struct entry *map, uint64_t address,
			     struct span *span)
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

static struct code code_of(struct space *space, const struct entry *map, uint64_t address,
			   struct span *span)
{
	struct image *image = images_get(space->images, map->what);

	if (is_linked(image_name(image)->kind))
		return kernel_code(&space->kernel, image, map->value, address, span);
	return file_code(image, map, address, span);
}

static enum space_answer shared_code(struct space *space, struct interval when, uint64_t address,
				     struct span *span, struct code *code, struct interval *lasts)
{
	const struct timelines *all = &space->all;
	const struct visit visit = {&space->shared, when};
	struct sighting sighting = process_code(&space->ancestry, &visit, 1, address);
	const uint8_t *poked = NULL;

	span_intersect(span, sighting.span);
	timeline_narrow(all, space->nowhere, address, ALL_TIMES, span);
	if (timeline_latest(all, space->nowhere, *span, ALL_TIMES))
		sighting.answer = SPACE_UNMAPPED;
	if (sighting.answer == SPACE_FOUND) {
		/* The second call is for the narrower span that the pokes may leave. */
		code_of(space, sighting.map, address, span);
		if (!pokes_overlay(&space->pokes, all, address, when, span, &poked))
			sighting.answer = SPACE_AMBIGUOUS;
		*code = code_of(space, sighting.map, address, span);
		code->bytes = poked ? poked : code->bytes;
		timeline_limit_time(all, space->pokes.timeline, *span, when, lasts);
	} else if (sighting.answer == SPACE_AMBIGUOUS) {
		code->image = images_get(space->images, sighting.map->what);
	}
	process_limit_time(all, &space->shared, *span, when, lasts);
	return sighting.answer;
}

enum space_answer space_code(struct space *space, int32_t tid, struct interval when,
			     uint64_t address, struct code *code, struct interval *lasts)
{
	struct sighting sighting;

	when.from = min_u64(when.from, when.until);
	*code = (struct code){0};
	*lasts = (struct interval){0, UINT64_MAX};
	space->visits.count = 0;
	if (tid != NO_TASK)
		list_visits(space, tid, when, lasts);
	sighting =
		process_code(&space->ancestry, space->visits.items, space->visits.count, address);
	if (sighting.answer == SPACE_UNMAPPED)
		sighting.answer = shared_code(space, when, address, &sighting.span, code, lasts);
	else if (sighting.answer == SPACE_FOUND)
		*code = code_of(space, sighting.map, address, &sighting.span);
	else
		code->image = images_get(space->images, sighting.map->what);
	VEC_EACH (visit, &space->visits)
		process_limit_time(&space->all, visit->process, sighting.span, when, lasts);
	/* All of memory has no size that fits, so it is told in halves. */
	if (sighting.span.last - sighting.span.first == UINT64_MAX)
		span_cut(&sighting.span, address, (struct span){0, UPPER_HALF - 1});
	code->start = sighting.span.first;
	code->size = sighting.span.last - sighting.span.first + 1;
	return sighting.answer;
}

bool space_locate(struct space *space, int32_t pid, uint64_t time, uint64_t address,
		  struct whereabouts *where)
{
	const struct process *process = find_process(space, pid);
	const struct entry *map =
		process ? process_map_at(&space->ancestry, process, time, address) : NULL;
	struct span place = {address, address};

	if (!map)
		return false;
	*where = (struct whereabouts){images_get(space->images, map->what), address + map->value,
				      map->span.first, pid == NO_TASK};
	if (is_linked(image_name(where->image)->kind))
		where->offset = code_of(space, map, address, &place).offset;
	return true;
}

const struct symbol *space_kernel_symbol(struct space *space, struct image *image, uint64_t address,
					 uint64_t map_start)
{
	return kernel_symbol(&space->kernel, image, address, map_start);
}

const struct symbol *space_kernel_symbol_at(struct space *space, struct image *image,
					    uint64_t offset)
{
	return kernel_symbol_at(&space->kernel, image, offset);
}
