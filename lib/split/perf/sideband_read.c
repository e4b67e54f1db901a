#include "split/perf/sideband.h"

#include "base/number.h"

enum { PROTECTION_EXECUTE = 4, PROTECTION_JIT = 0x4000, KSYMBOL_REMOVED = 1 };
enum { FEW_NAMES = 1024 };

struct perf_sideband perf_sideband_new(struct perf_binaries *binaries)
{
	return (struct perf_sideband){.binaries = binaries, .threads = perf_threads_new()};
}

void perf_sideband_free(struct perf_sideband *sideband)
{
	VEC_FREE(&sideband->changes);
	perf_threads_free(&sideband->threads);
	arena_free(&sideband->pokes);
}

static void read_task(struct perf_change *change, struct cursor *body)
{
	change->pid = (int32_t)cursor_u32(body);
	change->tid = (int32_t)cursor_u32(body);
}

static uint32_t read_name(struct perf_sideband *sideband, struct cursor *body)
{
	return names_intern(&sideband->binaries->names, cursor_text(body));
}

static void read_mmap2_fields(struct perf_sideband *sideband, struct perf_change *change,
			      struct perf_record *record)
{
	const uint8_t *identity = cursor_take(&record->body, 24);
	uint32_t protection = (uint32_t)cursor_u64(&record->body);

	if (identity && record->misc & PERF_MMAP_BUILD_ID)
		change->map.build_id =
			perf_binaries_intern_id(sideband->binaries, identity + 4, identity[0]);
	change->jit = protection & PROTECTION_JIT;
	/* simpleperf marks data only here, and the first kernels with MMAP2 left this zero. */
	change->data |= protection && !(protection & (PROTECTION_EXECUTE | PROTECTION_JIT));
}

static bool read_map(struct perf_sideband *sideband, struct perf_change *change,
		     struct perf_record *record)
{
	struct cursor *body = &record->body;
	unsigned mode = record->misc & PERF_MODE;
	const char *path;

	read_task(change, body);
	change->kind = PERF_CHANGE_MAP;
	change->data = record->misc & PERF_MMAP_DATA;
	change->map.addr = cursor_u64(body);
	change->map.size = cursor_u64(body);
	change->map.offset = cursor_u64(body);
	if (record->type == PERF_MMAP2)
		read_mmap2_fields(sideband, change, record);
	change->name = read_name(sideband, body);
	path = names_text(&sideband->binaries->names, change->name);
	if (mode == PERF_MODE_GUEST_KERNEL || mode == PERF_MODE_GUEST_USER)
		return false;
	if (change->pid > 0 || (change->pid == 0 && mode != PERF_MODE_KERNEL))
		return true;
	change->pid = -1;
	change->tid = 0;
	change->data = false;
	if (text_starts_with(path, PERF_KERNEL_PATH))
		change->kind = PERF_CHANGE_KERNEL;
	else if (perf_path_is_module(path))
		change->kind = PERF_CHANGE_MODULE;
	/* simpleperf's stand-in for all BPF programs would hide the rest of the kernel. */
	return strcmp(path, "[bpf]") != 0;
}

static bool read_kernel_code(struct perf_sideband *sideband, struct perf_change *change,
			     struct cursor *body)
{
	uint16_t flags;

	change->kind = PERF_CHANGE_KERNEL_CODE;
	change->pid = -1;
	change->map.addr = cursor_u64(body);
	change->map.size = cursor_u32(body);
	cursor_u16(body);
	flags = cursor_u16(body);
	change->name = read_name(sideband, body);
	return !(flags & KSYMBOL_REMOVED);
}

static bool read_poke(struct perf_sideband *sideband, struct perf_change *change,
		      struct cursor *body)
{
	const uint8_t *bytes;
	size_t size;

	change->kind = PERF_CHANGE_POKE;
	change->poke.addr = cursor_u64(body);
	change->poke.old_size = cursor_u16(body);
	change->poke.new_size = cursor_u16(body);
	size = (size_t)change->poke.old_size + change->poke.new_size;
	bytes = cursor_take(body, size);
	if (!bytes || !size)
		return false;
	change->poke.bytes = memcpy(arena_alloc(&sideband->pokes, size), bytes, size);
	return true;
}

static void read_fork_or_exit(struct perf_change *change, struct perf_record *record)
{
	struct cursor *body = &record->body;

	change->kind = record->type == PERF_FORK ? PERF_CHANGE_FORK : PERF_CHANGE_EXIT;
	change->synthetic = record->type == PERF_FORK && record->misc & PERF_FORK_SYNTHETIC;
	change->pid = (int32_t)cursor_u32(body);
	change->parent.pid = (int32_t)cursor_u32(body);
	change->tid = (int32_t)cursor_u32(body);
	change->parent.tid = (int32_t)cursor_u32(body);
	cursor_u64(body);
}

/* False if there is nothing to keep. */
static bool read_change(struct perf_sideband *sideband, struct perf_change *change,
			struct perf_record *record)
{
	switch (record->type) {
	case PERF_MMAP:
	case PERF_MMAP2:
		return read_map(sideband, change, record);
	case PERF_KSYMBOL:
		return read_kernel_code(sideband, change, &record->body);
	case PERF_TEXT_POKE:
		return read_poke(sideband, change, &record->body);
	case PERF_COMM:
		change->kind = record->misc & PERF_COMM_EXEC ? PERF_CHANGE_EXEC : PERF_CHANGE_COMM;
		read_task(change, &record->body);
		change->name = read_name(sideband, &record->body);
		return change->pid >= 0 && change->tid >= 0;
	case PERF_FORK:
	case PERF_EXIT:
		read_fork_or_exit(change, record);
		return change->pid >= 0 && change->tid >= 0;
	case PERF_SWITCH_CPU_WIDE:
		read_task(change, &record->body);
		return false;
	default:
		return false;
	}
}

uint64_t perf_sideband_read(struct perf_sideband *sideband, const struct perf_events *events,
			    struct perf_record *record, uint64_t order)
{
	struct perf_change change = {.order = order};
	bool kept = read_change(sideband, &change, record);
	struct perf_origin origin = perf_events_origin(events, record->body);

	change.time = origin.time;
	perf_threads_mention(&sideband->threads, change.pid, change.tid, origin.time,
			     record->type == PERF_COMM || record->type == PERF_FORK);
	perf_threads_mention(&sideband->threads, origin.pid, origin.tid, origin.time, false);
	if (kept)
		VEC_PUSH(&sideband->changes, change);
	return origin.time;
}

bool perf_change_is_of_code(const struct perf_change *change)
{
	if (change->kind == PERF_CHANGE_FORK)
		return change->pid != change->parent.pid && !change->synthetic;
	return change->kind != PERF_CHANGE_COMM && change->kind != PERF_CHANGE_EXIT &&
	       !change->data;
}

static void keep_name(struct names *kept, const struct names *old, uint32_t *name)
{
	*name = names_intern(kept, names_text(old, *name));
}

/* Numbers the names again, with only those that a waiting change or a known binary has. */
static void forget_names(struct perf_sideband *sideband)
{
	struct perf_binaries *binaries = sideband->binaries;
	struct table table = TABLE_OF(struct perf_binary);
	struct names kept = {0};

	TABLE_EACH (struct perf_binary, binary, &binaries->table) {
		keep_name(&kept, &binaries->names, &binary->key);
		keep_name(&kept, &binaries->names, &binary->build_id);
		*(struct perf_binary *)table_add(&table, &binary->key, NULL) = *binary;
	}
	VEC_EACH (change, &sideband->changes) {
		keep_name(&kept, &binaries->names, &change->name);
		if (change->kind < PERF_CHANGE_POKE)
			keep_name(&kept, &binaries->names, &change->map.build_id);
	}
	table_free(&binaries->table);
	names_free(&binaries->names);
	binaries->table = table;
	binaries->names = kept;
	sideband->names_kept = names_count(&kept);
}

void perf_sideband_forget(struct perf_sideband *sideband)
{
	bool has_pokes = false;

	VEC_EACH (change, &sideband->changes)
		has_pokes |= change->kind == PERF_CHANGE_POKE;
	if (!has_pokes)
		arena_free(&sideband->pokes);
	if (names_count(&sideband->binaries->names) > 2 * sideband->names_kept + FEW_NAMES)
		forget_names(sideband);
	perf_threads_forget(&sideband->threads);
}

int32_t perf_sideband_find_perf(const struct perf_sideband *sideband)
{
	uint32_t name = names_find(&sideband->binaries->names, "perf");
	int32_t pid = -1;

	VEC_EACH (change, &sideband->changes) {
		if (change->kind != PERF_CHANGE_COMM || change->name != name || change->time ||
		    change->pid == pid)
			continue;
		if (pid >= 0)
			return -1;
		pid = change->pid;
	}
	/* Until it calls exec, the recorder's child has the recorder's name. */
	VEC_EACH (change, &sideband->changes)
		if (change->kind == PERF_CHANGE_EXEC && change->pid == pid)
			return -1;
	return pid;
}

static int compare_places(const void *left, const void *right)
{
	const struct perf_change *a = *(const struct perf_change *const *)left;
	const struct perf_change *b = *(const struct perf_change *const *)right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->map.addr, b->map.addr);
}

static uint64_t map_end(const struct perf_change *change)
{
	return add_saturating(change->map.addr, change->map.size);
}

static bool maps_overlap(const struct perf_sideband *sideband)
{
	VEC(const struct perf_change *) maps = {0};
	const struct perf_change *furthest = NULL;
	bool replaced = false;

	VEC_EACH (change, &sideband->changes)
		if (change->kind == PERF_CHANGE_MAP && !change->data)
			VEC_PUSH(&maps, change);
	VEC_SORT(&maps, compare_places);
	for (size_t i = 0; i < maps.count && !replaced; i++) {
		const struct perf_change *map = maps.items[i];
		bool overlaps =
			furthest && furthest->pid == map->pid && map->map.addr < map_end(furthest);

		replaced = overlaps && map->name != furthest->name;
		if (!overlaps || map_end(map) > map_end(furthest))
			furthest = map;
	}
	VEC_FREE(&maps);
	return replaced;
}

/* The exec that starts the recorded command replaces nothing: its process is not known before. */
static bool known_code_changes(const struct perf_sideband *sideband, uint64_t order)
{
	struct process {
		int32_t key;
	};
	struct table with_code = TABLE_OF(struct process);
	bool changes = false;

	VEC_EACH (change, &sideband->changes) {
		if (change->kind == PERF_CHANGE_MAP || change->kind == PERF_CHANGE_FORK)
			table_add(&with_code, &change->pid, NULL);
		else if (change->order > order && change->kind == PERF_CHANGE_EXEC)
			changes |= table_find(&with_code, &change->pid) != NULL;
		else if (change->order > order)
			changes |= change->kind == PERF_CHANGE_POKE;
	}
	table_free(&with_code);
	return changes;
}

bool perf_sideband_replaces_code(const struct perf_sideband *sideband, uint64_t order)
{
	return known_code_changes(sideband, order) || maps_overlap(sideband);
}
