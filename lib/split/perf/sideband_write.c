#include "split/perf/sideband.h"

#include "base/number.h"
#include "split/perf/symbols.h"

/* No 64-bit kernel has code below this. */
#define KERNEL_FLOOR UINT64_C(0xfff0000000000000)

static void introduce(void *context, const struct perf_thread *thread)
{
	struct perf_sideband *sideband = context;

	VEC_PUSH(&sideband->changes, (struct perf_change){.kind = PERF_CHANGE_COMM,
							  .time = thread->time,
							  .pid = thread->key.pid,
							  .tid = thread->key.tid});
}

static bool begins_a_life(const struct perf_change *change)
{
	return change->kind == PERF_CHANGE_EXEC ||
	       (change->kind == PERF_CHANGE_FORK && change->pid != change->parent.pid);
}

/* Maps that the recorder read from /proc have no time. One that is stored after its process's fork
 * or exec was read after it, and must not be cleared by it. */
static void date_late_maps(struct perf_sideband *sideband)
{
	struct birth {
		int32_t key;
		uint64_t time;
	};
	struct table births = TABLE_OF(struct birth);

	VEC_EACH (change, &sideband->changes) {
		struct birth *birth;

		if (change->time && begins_a_life(change)) {
			birth = table_add(&births, &change->pid, NULL);
			birth->time = max_u64(birth->time, change->time);
		} else if (!change->time && change->kind == PERF_CHANGE_MAP) {
			birth = table_find(&births, &change->pid);
			change->time = birth ? birth->time : 0;
		}
	}
	table_free(&births);
}

static int compare_changes(const void *left, const void *right)
{
	const struct perf_change *a = left;
	const struct perf_change *b = right;

	RETURN_IF_ORDERED(COMPARE(a->time, b->time));
	if ((a->kind == PERF_CHANGE_KERNEL) != (b->kind == PERF_CHANGE_KERNEL))
		return COMPARE(a->kind, b->kind);
	return a->order != b->order ? COMPARE(a->order, b->order) : COMPARE(a->tid, b->tid);
}

static void write_task(struct writer *out, const struct perf_change *change, const char *comm)
{
	static const char *const events[] = {[PERF_CHANGE_FORK] = "fork",
					     [PERF_CHANGE_EXEC] = "exec",
					     [PERF_CHANGE_COMM] = "comm",
					     [PERF_CHANGE_EXIT] = "exit"};

	writer_begin(out, "task");
	write_text(out, "event", events[change->kind]);
	write_nonzero_time(out, "time", change->time);
	write_int(out, "pid", change->pid);
	write_int(out, "tid", change->tid);
	if (change->kind == PERF_CHANGE_FORK) {
		write_int(out, "parent_pid", change->parent.pid);
		write_int(out, "parent_tid", change->parent.tid);
	}
	write_text(out, "comm", comm);
	write_flag(out, "synthetic", change->synthetic);
	writer_end(out);
}

static void write_poke(struct writer *out, const struct perf_change *change)
{
	writer_begin(out, "poke");
	write_nonzero_time(out, "time", change->time);
	write_address(out, "addr", change->poke.addr);
	write_bytes(out, "old", change->poke.bytes, change->poke.old_size);
	write_bytes(out, "new", change->poke.bytes + change->poke.old_size, change->poke.new_size);
	writer_end(out);
}

/* perf puts the run-time address of the symbol that ends the name in the offset; simpleperf starts
 * the map there. A recorder that could not read kallsyms maps the whole address space instead. */
static void place_kernel(struct mapping *mapping, const struct perf_machine *machine)
{
	const char *symbol = mapping->path + strlen(PERF_KERNEL_PATH);
	uint64_t end = add_saturating(mapping->addr, mapping->size);

	mapping->kind = "kernel";
	mapping->path = PERF_KERNEL_PATH;
	mapping->anchor_addr = mapping->offset ? mapping->offset : mapping->addr;
	if (*symbol && mapping->anchor_addr)
		mapping->anchor = symbol;
	mapping->offset = 0;
	if (mapping->size && mapping->size <= PERF_EXACT_LIMIT)
		return;
	if (machine->narrow && mapping->addr <= UINT32_MAX) {
		end = (uint64_t)UINT32_MAX + 1;
	} else {
		mapping->addr = max_u64(mapping->addr, KERNEL_FLOOR);
		end = mapping->size && end > mapping->addr ? end : UINT64_MAX;
	}
	mapping->size = end - mapping->addr;
}

static void place_module(struct mapping *mapping, const struct perf_binary *binary)
{
	mapping->kind = "module";
	mapping->offset = 0;
	mapping->anchor_addr = binary ? perf_module_text(binary, mapping->addr) : 0;
	if (mapping->anchor_addr)
		mapping->anchor = ".text";
}

static void note_first_map(struct perf_binary *binary, const struct perf_change *change)
{
	if (binary->mapped || change->data)
		return;
	binary->mapped = true;
	binary->jit = change->jit;
	binary->map_addr = change->map.addr;
	binary->map_size = change->map.size;
	binary->map_offset = change->map.offset;
}

static void write_map(struct perf_binaries *binaries, const struct perf_change *change,
		      const struct perf_machine *machine, struct input *input)
{
	struct mapping mapping = {.pid = change->pid,
				  .tid = change->tid,
				  .time = change->time,
				  .addr = change->map.addr,
				  .size = change->map.size,
				  .offset = change->map.offset,
				  .path = names_text(&binaries->names, change->name),
				  .data = change->data};
	struct perf_binary *binary = change->kind == PERF_CHANGE_KERNEL
					     ? perf_binaries_add(binaries, mapping.path)
					     : table_find(&binaries->table, &change->name);
	uint32_t build_id = change->map.build_id;

	if (change->kind == PERF_CHANGE_KERNEL_CODE) {
		perf_symbol_write_at(input->out, "[bpf]", mapping.path, mapping.addr, mapping.size);
		mapping.path = "[bpf]";
	} else if (binary) {
		note_first_map(binary, change);
		if (!build_id && !binary->several_ids)
			build_id = binary->build_id;
	}
	mapping.build_id = names_text(&binaries->names, build_id);
	if (change->kind == PERF_CHANGE_KERNEL)
		place_kernel(&mapping, machine);
	else if (change->kind == PERF_CHANGE_MODULE)
		place_module(&mapping, binary);
	if (mapping.kind)
		mapping.file = machine->kcore;
	mapping.size = min_u64(mapping.size, min_u64(PERF_EXACT_LIMIT, UINT64_MAX - mapping.addr));
	if (mapping.size)
		input_mmap(input, &mapping);
}

static void write_change(struct perf_sideband *sideband, const struct perf_change *change,
			 const struct perf_machine *machine, struct input *input)
{
	if (change->kind == PERF_CHANGE_EXIT)
		perf_threads_exit(&sideband->threads, change->tid);
	if (change->kind >= PERF_CHANGE_FORK)
		write_task(input->out, change,
			   names_text(&sideband->binaries->names, change->name));
	else if (change->kind == PERF_CHANGE_POKE)
		write_poke(input->out, change);
	else
		write_map(sideband->binaries, change, machine, input);
}

void perf_sideband_write(struct perf_sideband *sideband, const struct perf_machine *machine,
			 uint64_t until, struct input *input, struct perf_sums *sums)
{
	struct perf_binaries *binaries = sideband->binaries;
	size_t kept = 0;

	date_late_maps(sideband);
	perf_threads_complete(&sideband->threads, until, introduce, sideband);
	if (machine->order_is_time)
		VEC_EACH (change, &sideband->changes)
			change->time = change->order;
	VEC_SORT(&sideband->changes, compare_changes);
	VEC_EACH (change, &sideband->changes) {
		if (change->time > until) {
			sideband->changes.items[kept++] = *change;
			continue;
		}
		write_change(sideband, change, machine, input);
		if (change->kind != PERF_CHANGE_POKE)
			perf_sums_note_change(sums, change->pid, change->time);
	}
	sideband->changes.count = kept;
	if (until != UINT64_MAX)
		return;
	TABLE_EACH (struct perf_binary, binary, &binaries->table)
		if (binary->several_ids && binary->mapped)
			remark("%s: %s has several build ids, so its maps cannot be checked; "
			       "record with --buildid-mmap",
			       input->name, names_text(&binaries->names, binary->key));
}
