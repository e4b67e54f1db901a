/* simpleperf's branch list, for `simpleperf inject` and Android's profile servers. It is one bare
 * message, the container that every simpleperf reads. Protobuf messages laid end to end read as
 * one, so each binary is packed once it is whole. */
#include "record/branch_list.h"
#include "aggregate/format/formats.h"

struct branchlist_writer {
	struct buffer packed;

	/* The binary in hand; it has no path until its first entry. */
	Branchlist__Binary binary;
	Branchlist__Kernel kernel;
	VEC(Branchlist__Start *) starts;
	VEC(Branchlist__Path *) paths; /* of all its starts, in order */
	struct arena parts;
};

static void pack(struct branchlist_writer *writer, const Branchlist__List *list)
{
	uint8_t *room = buffer_reserve(&writer->packed, branchlist__list__get_packed_size(list));

	writer->packed.size += branchlist__list__pack(list, room);
}

static void end_binary(struct branchlist_writer *writer)
{
	Branchlist__List list = BRANCHLIST__LIST__INIT;
	Branchlist__Binary *binary = &writer->binary;
	Branchlist__Path **paths = writer->paths.items;

	if (!binary->path)
		return;
	VEC_EACH (start, &writer->starts) {
		(*start)->paths = paths;
		paths += (*start)->n_paths;
	}
	binary->starts = writer->starts.items;
	binary->n_starts = writer->starts.count;
	list.binaries = &binary;
	list.n_binaries = 1;
	pack(writer, &list);
	writer->starts.count = writer->paths.count = 0;
	arena_reset(&writer->parts);
}

static uint32_t kind_number(const char *kind)
{
	int number = kind ? text_index(kind, branchlist_kinds, COUNT_OF(branchlist_kinds)) : 0;

	return number < 0 ? 0 : (uint32_t)number;
}

static uint64_t kernel_start(const struct atoms_record *entry)
{
	return entry->has_kernel_start ? entry->kernel_start : 0;
}

static void begin_binary(struct branchlist_writer *writer, const struct atoms_record *entry)
{
	Branchlist__Binary *binary = &writer->binary;

	branchlist__binary__init(binary);
	binary->path = arena_text(&writer->parts, entry->path, strlen(entry->path));
	if (entry->build_id)
		binary->build_id =
			arena_text(&writer->parts, entry->build_id, strlen(entry->build_id));
	binary->kind = kind_number(entry->kind);
	binary->has_kind = binary->kind != 0;
	branchlist__kernel__init(&writer->kernel);
	writer->kernel.start = kernel_start(entry);
	writer->kernel.has_start = writer->kernel.start != 0;
	if (binary->kind == BRANCHLIST_KERNEL || writer->kernel.has_start)
		binary->kernel = &writer->kernel;
}

static bool in_binary(const struct branchlist_writer *writer, const struct atoms_record *entry)
{
	const Branchlist__Binary *binary = &writer->binary;

	return binary->path && strcmp(binary->path, entry->path) == 0 &&
	       ((!binary->build_id && !entry->build_id) ||
		build_id_equal(binary->build_id, entry->build_id)) &&
	       binary->kind == kind_number(entry->kind) &&
	       writer->kernel.start == kernel_start(entry);
}

static Branchlist__Start *start_at(struct branchlist_writer *writer, uint64_t vaddr)
{
	Branchlist__Start *start =
		writer->starts.count ? writer->starts.items[writer->starts.count - 1] : NULL;

	if (start && start->vaddr == vaddr)
		return start;
	start = arena_alloc(&writer->parts, sizeof *start);
	branchlist__start__init(start);
	start->has_vaddr = true;
	start->vaddr = vaddr;
	VEC_PUSH(&writer->starts, start);
	return start;
}

static Branchlist__Path *new_path(struct arena *parts, const struct atoms_record *entry)
{
	Branchlist__Path *path = arena_alloc(parts, sizeof *path);

	branchlist__path__init(path);
	path->has_atoms = path->has_length = path->has_count = true;
	path->count = entry->count;
	path->length = (uint32_t)strlen(entry->atoms);
	path->atoms.len = (path->length + 7) / 8;
	path->atoms.data = memset(arena_alloc(parts, path->atoms.len), 0, path->atoms.len);
	for (uint32_t i = 0; i < path->length; i++)
		path->atoms.data[i / 8] |= (entry->atoms[i] == 'E') << i % 8;
	return path;
}

/* Entries come summed, with those of one binary together, and of one start. */
static void add_entry(struct branchlist_writer *writer, const struct atoms_record *entry)
{
	if (!in_binary(writer, entry)) {
		end_binary(writer);
		begin_binary(writer, entry);
	}
	start_at(writer, entry->vaddr | entry->thumb)->n_paths++;
	VEC_PUSH(&writer->paths, new_path(&writer->parts, entry));
}

static int write_branch_list(const struct format_job *job, struct error *error)
{
	static char magic[] = BRANCHLIST_MAGIC;
	struct branchlist_writer writer = {0};
	Branchlist__List list = BRANCHLIST__LIST__INIT;

	(void)error;
	list.magic = magic;
	pack(&writer, &list);
	for (size_t i = 0; i < job->image_count; i++) {
		VEC_EACH (atoms, &job->images[i]->atoms) {
			struct atoms_record entry = profile_atoms_record(job->images[i], atoms);

			add_entry(&writer, &entry);
		}
	}
	end_binary(&writer);
	fwrite(writer.packed.bytes, 1, writer.packed.size, job->file);
	buffer_free(&writer.packed);
	VEC_FREE(&writer.starts);
	VEC_FREE(&writer.paths);
	arena_free(&writer.parts);
	return 0;
}

const struct format branch_list_format = {
	.name = "branch-list",
	.extension = "branchlist",
	.summary = "simpleperf's branch list, for Android's tools",
	.keeps = KEEP_ATOMS,
	.needs = {.decode = "--emit atoms"},
	.not_text = true,
	.write = write_branch_list,
};
