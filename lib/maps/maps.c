/* Which code was at an address, for a thread, at a time that is often only known as an interval.
 *
 * perf records each map, fork and exec with its time, and no unmap. So nothing is ever changed
 * here: each record becomes an entry in a timeline (timeline.h), and a question looks at the
 * entries that its interval can see. For a user address:
 *   1. the thread id leads to the processes that had it during the interval (threads.h, tasks.h);
 *   2. each process shows what it had as the interval began, which may lie in its ancestors
 *      (inherited.h), and what it mapped during it (process.h);
 *   3. if all that can have run there is the same code, that is the answer. Otherwise it is
 *      ambiguous, and the caller may ask again with a sharper time.
 * An address that no process has is tried in the kernel's maps (kernel.h, pokes.h). The answer
 * comes with the addresses and times for which it holds, so the decoder seldom asks.
 *
 * reuse.h keeps step 1 from being quadratic, assumed.h stands in for code that has no file, and
 * forget.c drops the past of a stream that never ends. */
#include "maps/maps.h"

#include "base/number.h"
#include "base/text.h"
#include "image/module.h"
#include "maps/assumed.h"
#include "maps/kernel.h"
#include "maps/pokes.h"
#include "maps/tasks.h"

#define UPPER_HALF (UINT64_C(1) << 63)

struct maps {
	struct images *images;
	struct symbols *symbols;
	struct tasks *tasks;
	struct assumptions assumptions;

	/* The kernel's. */
	struct timelines all;
	struct ancestry ancestry;
	struct process shared; /* the maps of pid -1 */
	struct kernel kernel;
	struct pokes pokes;
	struct timeline nowhere;
};

struct maps *maps_new(struct images *images)
{
	struct maps *maps = must_calloc(1, sizeof *maps);

	maps->images = images;
	maps->symbols = symbols_new(images);
	maps->tasks = tasks_new(images);
	ancestry_init(&maps->ancestry, &maps->all);
	kernel_init(&maps->kernel, maps->symbols);
	return maps;
}

void maps_free(struct maps *maps)
{
	if (!maps)
		return;
	pokes_free(&maps->pokes);
	kernel_free(&maps->kernel);
	ancestry_free(&maps->ancestry);
	timelines_free(&maps->all);
	assumed_free(&maps->assumptions);
	tasks_free(maps->tasks);
	symbols_free(maps->symbols);
	free(maps);
}

static void keep_names(struct maps *maps)
{
	TABLE_EACH (const struct numbered_process, numbered, &maps->tasks->processes)
		process_keep_names(&maps->tasks->all, numbered->process);
	process_keep_names(&maps->all, &maps->shared);
}

bool maps_are_worth_forgetting(const struct maps *maps)
{
	return tasks_are_worth_forgetting(maps->tasks);
}

void maps_forget(struct maps *maps, uint64_t time)
{
	const uint64_t forgotten_until = maps->tasks->forgotten_until;

	maps->tasks = tasks_forget(maps->tasks, time);
	if (maps->tasks->forgotten_until == forgotten_until)
		return;
	keep_names(maps);
	assumed_release(&maps->assumptions, false);
	images_forget_names(maps->images);
}

void maps_forget_images(struct maps *maps, void (*release)(void *self), void *self)
{
	symbols_forget_jits(maps->symbols);
	if (!images_are_worth_forgetting(maps->images))
		return;
	keep_names(maps);
	assumed_release(&maps->assumptions, true);
	symbols_release_unused(maps->symbols);
	if (release)
		release(self);
	images_forget(maps->images);
}

void maps_write_assumptions(struct maps *maps, struct stream *stream)
{
	assumed_write(&maps->assumptions, stream);
}

struct image *maps_kernel_image(const struct maps *maps)
{
	return kernel_image(&maps->kernel);
}

struct symbols *maps_symbols(struct maps *maps)
{
	return maps->symbols;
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
	/* Older kernels give the vdso's address as its offset. */
	if (offset == start && strcmp(name.path, VDSO_PATH) == 0)
		offset = 0;
	if (pid != NO_TASK && !is_data && name.kind == IMAGE_FILE) {
		assumed_add_code(&maps->assumptions, maps->tasks, pid, tid, name, offset, map);
		return 0;
	}
	if (is_linked(name.kind)) {
		add_load(maps, &name, site, &map);
	} else {
		map.what = !is_data && name.kind == IMAGE_FILE
				   ? images_dso_name_mapped(maps->images, &name, &offset, size)
				   : images_dso_name(maps->images, &name);
		map.value = offset - start;
	}
	if (pid != NO_TASK)
		tasks_add_map(maps->tasks, pid, tid, is_data, map);
	else
		ancestry_add(&maps->ancestry, &maps->shared,
			     is_data ? &maps->shared.data : &maps->shared.code, map);
	return 0;
}

int maps_apply(struct maps *maps, struct record *record, struct error *error)
{
	switch (record->type) {
	case RECORD_BEGIN:
		images_expect_machine(maps->images, field_text_or(record, "arch", NULL));
		images_expect_kernel(maps->images, field_text_or(record, "arch", NULL),
				     field_text_or(record, "release", NULL));
		return record_check(record, error);
	case RECORD_MMAP:
		return apply_mmap(maps, record, error);
	case RECORD_TASK:
		return tasks_read(maps->tasks, record, error);
	case RECORD_BUILD_ID:
		return assumed_read_build_id(&maps->assumptions, maps->images, record, error);
	case RECORD_POKE:
		return pokes_read(&maps->pokes, &maps->all, record, error);
	case RECORD_SYMBOL:
		return symbols_read(maps->symbols, record, error);
	default:
		return 0;
	}
}

int32_t maps_pid(struct maps *maps, int32_t tid, struct interval when)
{
	return tasks_lifetime(maps->tasks, tid, when.until).pid;
}

const char *maps_comm(struct maps *maps, int32_t tid, struct interval when)
{
	return threads_comm(&maps->tasks->threads, tid, when.until);
}

int32_t maps_sole_pid(const struct maps *maps)
{
	return maps->tasks->mapping_processes == 1 ? maps->tasks->last_mapping_pid : NO_TASK;
}

uint64_t maps_last_exec(struct maps *maps, int32_t pid, uint64_t time)
{
	const struct process *process = tasks_find_process(maps->tasks, pid);
	const struct timeline_entry *epoch =
		process ? layer_at(&maps->tasks->all, process, time).epoch : NULL;

	return epoch && epoch->value ? epoch->time : 0;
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
	lookup = process_code(&(struct code_search){&maps->ancestry, .address = address},
			      &pid_interval, 1);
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
		code->poked = poked;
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
	struct map_lookup lookup = {MAPS_UNMAPPED, NULL, ALL_ADDRESSES};

	when.from = min_u64(when.from, when.until);
	*code = (struct code){0};
	*lasts = (struct interval){0, UINT64_MAX};
	if (tid != NO_TASK)
		lookup = tasks_code(maps->tasks, tid, when, address, lasts);
	if (lookup.answer == MAPS_UNMAPPED)
		lookup.answer = shared_code(maps, when, address, &lookup.span, code, lasts);
	else if (lookup.answer == MAPS_FOUND)
		*code = code_of(maps, lookup.map, address, &lookup.span);
	else
		code->image = images_get(maps->images, lookup.map->what);
	if (tid != NO_TASK)
		tasks_limit_time(maps->tasks, lookup.span, when, lasts);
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
	const struct process *process =
		pid == NO_TASK ? &maps->shared : tasks_find_process(maps->tasks, pid);
	struct ancestry *ancestry = pid == NO_TASK ? &maps->ancestry : &maps->tasks->ancestry;
	const struct timeline_entry *map =
		process ? process_map_at(ancestry, process, time, address) : NULL;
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
