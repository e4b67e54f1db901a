/* Any bytes as a sample's registers and stack, over the unwind tables of a binary that they damage.
 * They are: a byte that picks the binary, pairs of an offset in it and a byte, registers, stack. */
#include "resolve/unwind/unwind.h"
#include "base/file.h"
#include "image/binary.h"
#include "resolve/stage.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PATCHES = 4, MAP_SIZE = 1 << 20, STACK_START = 0x7f0000, STACK_SPAN = 256 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Returns a descriptor of the damaged copy. */
static int damage_tables(const char *path, struct cursor *input)
{
	struct error error;
	struct binary *binary = binary_open(path, &error);
	int copy = memfd_create("binary", 0);
	GElf_Shdr tables;

	if (!binary || !binary_section(binary->elf, ".eh_frame", &tables) ||
	    file_write_all(copy, binary->bytes, binary->size))
		abort();
	for (int i = 0; i < PATCHES; i++) {
		uint16_t at = cursor_u16(input);
		uint8_t byte = cursor_u8(input);

		if (at < tables.sh_size &&
		    pwrite(copy, &byte, 1, (off_t)(tables.sh_offset + at)) != 1)
			abort();
	}
	binary_free(binary);
	return copy;
}

static void write_sample(struct writer *out, const struct user_arch *arch, struct cursor input)
{
	uint64_t pc = cursor_u16(&input), lr = cursor_u16(&input);
	uint64_t frame = STACK_START + cursor_u16(&input) % STACK_SPAN;

	writer_begin(out, "sample");
	write_number(out, "pid", 7);
	write_array(out, "stack");
	write_address(out, NULL, pc);
	write_array_end(out);
	write_object(out, "user_regs");
	write_address(out, arch->regs[arch->pc].name, pc);
	write_address(out, arch->regs[arch->sp].name, STACK_START);
	write_address(out, arch->regs[arch->frame_pointer].name, frame);
	write_address(out, "lr", lr);
	write_object_end(out);
	if (input.left)
		write_bytes(out, "user_stack", input.at, input.left);
	writer_end(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct cursor input = {.at = bytes, .left = size};
	const struct user_arch *arch =
		user_arch_named(cursor_u8(&input) % 2 ? "x86_64" : "aarch64");
	char *original = must_asprintf("tests/fuzz/inputs/unwind/%s", arch->name);
	int binary = damage_tables(original, &input);
	char *path = must_asprintf("/proc/self/fd/%d", binary);
	int in = memfd_create("in", 0), out = memfd_create("out", 0);
	struct writer *records = writer_new(in);
	struct error error;

	writer_begin(records, "mmap");
	write_number(records, "pid", 7);
	write_address(records, "addr", 0);
	write_number(records, "size", MAP_SIZE);
	write_address(records, "offset", 0);
	write_text(records, "path", path);
	writer_end(records);
	write_sample(records, arch, input);
	writer_free(records);
	remark_set_quiet(true);
	unsetenv("DEBUGINFOD_URLS");
	if (lseek(in, 0, SEEK_SET) ||
	    resolve_streams(&(struct resolve_options){.framing.unframed = true}, in, out, &error))
		abort();
	close(in);
	close(out);
	close(binary);
	free(path);
	free(original);
	return 0;
}
