#include "split/branch_list.h"

#include "base/bytes.h"
#include "record/atoms.h"
#include "record/branch_list.h"
#include "split/input/decompress.h"
#include "split/input/protobuf.h"

#include <ctype.h>
#include <inttypes.h>

enum { MAGIC_SIZE = sizeof BRANCHLIST_MAGIC - 1, HEADER_SIZE = MAGIC_SIZE + 5, VERSION = 1 };

/* The old container is one message, whose first field is the magic. */
static const char old_magic[] = "\x0a\x18" BRANCHLIST_MAGIC;

struct list {
	struct input *input;
	const uint8_t *bytes; /* NULL: they are in the input's file */
	uint64_t size;
	struct buffer stored, plain, atoms;
	struct arena message;
};

/* Leaves `build_id` as lower-case hex or NULL. */
static int tidy_names(char **path, char **build_id, struct error *error)
{
	char *id = *build_id;

	if (!*path)
		return error_set(error, "a binary has no path");
	if (strlen(*path) > BRANCHLIST_PATH_LIMIT)
		return error_set(error, "a path is longer than the limit of %d bytes",
				 BRANCHLIST_PATH_LIMIT);
	if (!id)
		return 0;
	id += text_starts_with(id, "0x") ? 2 : 0;
	for (char *digit = id; *digit; digit++)
		*digit = (char)tolower((unsigned char)*digit);
	if (id[strspn(id, "0123456789abcdef")] || strlen(id) % 2 ||
	    strlen(id) > BRANCHLIST_BUILD_ID_LIMIT)
		return error_set(error, "%s: the build id is not bytes in hex", *path);
	*build_id = build_id_length(id) ? id : NULL;
	return 0;
}

static int write_path(struct list *list, struct atoms_record *entry, const Branchlist__Path *path,
		      struct error *error)
{
	char *atoms;

	if (path->length > path->atoms.len * 8)
		return error_set(error, "%" PRIu32 " atoms are announced but %zu bytes hold them",
				 path->length, path->atoms.len);
	if (path->length > ATOMS_LIMIT)
		return error_set(error, "more than the limit of %d atoms", ATOMS_LIMIT);
	atoms = (char *)buffer_reserve(&list->atoms, path->length + 1);
	for (uint32_t i = 0; i < path->length; i++)
		atoms[i] = path->atoms.data[i / 8] >> i % 8 & 1 ? 'E' : 'N';
	atoms[path->length] = '\0';
	entry->atoms = atoms;
	entry->count = path->count;
	atoms_write(list->input->out, entry);
	return 0;
}

static int write_binary(struct list *list, Branchlist__Binary *binary, struct error *error)
{
	if (tidy_names(&binary->path, &binary->build_id, error))
		return -1;
	if (binary->kind >= COUNT_OF(branchlist_kinds))
		return error_set(error, "%s: type %" PRIu32 " is not ELF file, kernel or module",
				 binary->path, binary->kind);

	struct atoms_record entry = {.path = binary->path,
				     .build_id = binary->build_id,
				     .kind = branchlist_kinds[binary->kind],
				     .kernel_start = binary->kernel ? binary->kernel->start : 0};

	entry.has_kernel_start = entry.kernel_start != 0;
	for (size_t i = 0; i < binary->n_starts; i++) {
		const Branchlist__Start *start = binary->starts[i];

		entry.vaddr = start->vaddr & ~UINT64_C(1);
		entry.thumb = start->vaddr & 1;
		for (size_t j = 0; j < start->n_paths; j++)
			if (write_path(list, &entry, start->paths[j], error))
				return error_prefix(error, "%s at 0x%" PRIx64, entry.path,
						    entry.vaddr);
	}
	return 0;
}

static void write_names(struct writer *out, const Branchlist__Sampled *sampled, uint32_t number,
			const char *path_key, const char *build_id_key)
{
	if (!number)
		return;
	write_text(out, path_key, sampled->binaries[number - 1]->path);
	write_text(out, build_id_key, sampled->binaries[number - 1]->build_id);
}

static int check_sample(const Branchlist__Sample *sample, size_t binaries, struct error *error)
{
	bool known = sample->binary <= binaries;

	if (sample->n_branches > BRANCHLIST_STACK_LIMIT)
		return error_set(error, "more than the limit of %d branches",
				 BRANCHLIST_STACK_LIMIT);
	for (size_t i = 0; i < sample->n_branches; i++)
		known &= sample->branches[i]->from_binary <= binaries &&
			 sample->branches[i]->to_binary <= binaries;
	return known ? 0 : error_set(error, "names a binary beyond the list's %zu", binaries);
}

static void write_sample(struct writer *out, const Branchlist__Sampled *sampled,
			 const Branchlist__Sample *sample)
{
	writer_begin(out, "sample");
	write_array(out, "stack");
	write_address(out, NULL, sample->vaddr);
	write_array_end(out);
	write_number(out, "count", 1);
	write_array(out, "frames");
	write_object(out, NULL);
	write_names(out, sampled, sample->binary, "path", "build_id");
	write_address(out, sample->binary ? "vaddr" : "offset", sample->vaddr);
	write_object_end(out);
	write_array_end(out);
	write_array(out, "branches");
	for (size_t i = 0; i < sample->n_branches; i++) {
		const Branchlist__Branch *branch = sample->branches[i];

		write_object(out, NULL);
		write_address(out, "from", branch->from);
		write_address(out, "to", branch->to);
		write_names(out, sampled, branch->from_binary, "path", "build_id");
		write_names(out, sampled, branch->to_binary, "to_path", "to_build_id");
		write_flag(out, "linked", true);
		write_object_end(out);
	}
	write_array_end(out);
	writer_end(out);
}

static int write_samples(struct writer *out, Branchlist__Sampled *sampled, struct error *error)
{
	for (size_t i = 0; i < sampled->n_binaries; i++)
		if (tidy_names(&sampled->binaries[i]->path, &sampled->binaries[i]->build_id, error))
			return -1;
	for (size_t i = 0; i < sampled->n_samples; i++) {
		if (check_sample(sampled->samples[i], sampled->n_binaries, error))
			return error_prefix(error, "sample %zu", i);
		write_sample(out, sampled, sampled->samples[i]);
	}
	return 0;
}

/* Valid until the next call; NULL on failure. */
static const uint8_t *fetch(struct list *list, uint64_t offset, uint64_t size, struct error *error)
{
	uint8_t *bytes;

	if (size > list->size - offset) {
		error_set(error, "%" PRIu64 " bytes are needed, but the list ends after %" PRIu64,
			  size, list->size - offset);
		return NULL;
	}
	if (size > BRANCHLIST_MESSAGE_LIMIT) {
		error_set(error, "a message is larger than the limit of %d bytes",
			  BRANCHLIST_MESSAGE_LIMIT);
		return NULL;
	}
	if (list->bytes)
		return list->bytes + offset;
	bytes = buffer_reserve(&list->stored, size + 1);
	return input_read(list->input, offset, bytes, size, error) ? NULL : bytes;
}

static int write_message(struct list *list, uint64_t offset, uint64_t size, bool compressed,
			 struct error *error)
{
	const uint8_t *bytes = fetch(list, offset, size, error);
	Branchlist__List *message;

	if (!bytes)
		return -1;
	if (compressed) {
		if (decompress(bytes, size, BRANCHLIST_MESSAGE_LIMIT, &list->plain, error))
			return -1;
		bytes = list->plain.bytes;
		size = list->plain.size;
	}
	message = protobuf_unpack(&branchlist__list__descriptor, bytes, size,
				  BRANCHLIST_UNPACKED_LIMIT, &list->message, error);
	if (!message)
		return -1;
	for (size_t i = 0; i < message->n_binaries; i++)
		if (write_binary(list, message->binaries[i], error))
			return -1;
	return message->sampled ? write_samples(list->input->out, message->sampled, error) : 0;
}

static bool starts_with(const uint8_t *bytes, size_t size, const char *magic)
{
	return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

/* On failure, *offset is where the culprit begins. */
static int write_messages(struct list *list, uint64_t *offset, struct error *error)
{
	const uint8_t *bytes = fetch(list, 0, MAGIC_SIZE, error);

	if (!bytes)
		return -1;
	if (!starts_with(bytes, MAGIC_SIZE, BRANCHLIST_MAGIC))
		return write_message(list, 0, list->size, false, error);
	*offset = MAGIC_SIZE;
	bytes = fetch(list, MAGIC_SIZE, HEADER_SIZE - MAGIC_SIZE, error);
	if (!bytes)
		return -1;
	if (load_u32(bytes) != VERSION)
		return error_set(error, "version %" PRIu32 " is not supported, only %d",
				 load_u32(bytes), VERSION);

	bool compressed = bytes[sizeof(uint32_t)];

	for (*offset = HEADER_SIZE; *offset < list->size;) {
		bytes = fetch(list, *offset, sizeof(uint32_t), error);
		if (!bytes)
			return -1;

		uint32_t size = load_u32(bytes);

		if (write_message(list, *offset + sizeof size, size, compressed, error))
			return -1;
		*offset += sizeof size + size;
	}
	return 0;
}

static int write_list(struct list *list, struct error *error)
{
	const struct selection *selection = &list->input->selection;
	uint64_t offset = 0;
	int result;

	if (selection->pids.given || selection->tids.given || selection->cpus.given ||
	    selection->time.given)
		return error_set(error, "a branch list knows no threads, CPUs or times: drop "
					"--pid, --tid, --cpu and --time");
	result = write_messages(list, &offset, error);
	buffer_free(&list->stored);
	buffer_free(&list->plain);
	buffer_free(&list->atoms);
	arena_free(&list->message);
	return result ? error_prefix(error, "byte %" PRIu64 " of the branch list", offset) : 0;
}

int branchlist_split(struct input *input, const uint8_t *bytes, size_t size, struct error *error)
{
	return size ? write_list(&(struct list){.input = input, .bytes = bytes, .size = size},
				 error)
		    : 0;
}

static bool has_magic(const uint8_t *head, size_t size)
{
	return starts_with(head, size, BRANCHLIST_MAGIC) || starts_with(head, size, old_magic);
}

static bool recognise(const struct input *input)
{
	return decompress_recognise(input, has_magic);
}

static int split(struct input *input, struct error *error)
{
	if (decompress_input(input, error))
		return -1;
	input_begin(input, "branch-list", NULL, -1);
	if (write_list(&(struct list){.input = input, .size = input->size}, error))
		return error_prefix(error, "%s", input->name);
	return 0;
}

const struct container branchlist_container = {recognise, split};
