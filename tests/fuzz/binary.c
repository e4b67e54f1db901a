/* Any bytes as a library, a kernel, a module, an APK, a compressed file and a list of symbols. */
#include "image/binary.h"
#include "base/file.h"
#include "image/archive.h"
#include "image/patch_tables.h"
#include "image/symbol/lists.h"
#include "image/unpack.h"
#include "maps/kernel.h"

#include <sys/mman.h>
#include <unistd.h>

#define LOAD_ADDRESS UINT64_C(0xffff800010000000)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static volatile size_t sink;

static void touch(const struct code *code)
{
	if (code->bytes && code->size)
		sink += code->bytes[0] + code->bytes[code->size - 1];
}

static void read_names(const struct symbol_table *table)
{
	for (size_t i = 0; i < symbol_table_count(table); i++) {
		const struct symbol *found =
			symbol_table_find(table, symbol_table_at(table, i)->start);

		sink += found ? strlen(found->name) : 0;
	}
}

static void read_patching(struct image *image)
{
	struct kernel_globals globals = {0};
	struct trampoline trampoline;
	patch_sites sites;

	kernel_globals_read(&globals, image);
	sites = patch_tables_read(image, &globals);
	VEC_EACH (site, &sites)
		touch(&(struct code){.size = site->size,
				     .bytes = image_binary(image)->bytes + site->offset});
	sink += kpti_find_trampoline(image_binary(image), &trampoline);
	VEC_FREE(&sites);
	kernel_globals_free(&globals);
}

static void use_image(struct images *images, struct kernel *kernel, const char *path,
		      enum image_kind kind)
{
	struct image *image = images_intern(images, &(struct image_name){path, .kind = kind});
	size_t count;
	const struct segment *segments = image_segments(image, &count);
	struct code code;

	read_names(symbols_of(kernel->symbols, image));
	read_patching(image);
	if (kind != IMAGE_FILE)
		kernel_add(kernel, &(struct load_site){image,
						       kind == IMAGE_KERNEL ? "_text" : NULL,
						       LOAD_ADDRESS,
						       {LOAD_ADDRESS, UINT64_MAX}});
	for (size_t i = 0; i < count && i < 16; i++) {
		struct span span = ALL_ADDRESSES;

		if (image_code_at_vaddr(image, segments[i].vaddr, &code))
			touch(&code);
		if (kind == IMAGE_FILE)
			continue;
		code = kernel_code(kernel, image, LOAD_ADDRESS, LOAD_ADDRESS + i * 0x1000, &span);
		code.size = span.last - span.first + 1;
		touch(&code);
	}
}

static void use_as_elf(const uint8_t *bytes, size_t size)
{
	static const struct image_options options = {.any_machine = true};
	const int fd = memfd_create("fuzz", 0);
	char *path = must_asprintf("/proc/self/fd/%d", fd);
	struct images *images = images_new(&options);
	struct symbols *symbols = symbols_new(images);
	struct kernel kernel;

	if (fd < 0 || file_write_all(fd, bytes, size))
		abort();
	kernel_init(&kernel, symbols);
	for (enum image_kind kind = IMAGE_FILE; kind <= IMAGE_MODULE; kind++)
		use_image(images, &kernel, path, kind);
	kernel_free(&kernel);
	symbols_free(symbols);
	images_free(images);
	free(path);
	close(fd);
}

static void use_as_archive(const uint8_t *bytes, size_t size)
{
	const struct mapped_file file = {(uint8_t *)bytes, size};
	struct archive_entry packed = {.name = "lib/packed.so"};
	archive_entries entries = {0};
	struct buffer inflated = {0};
	struct error error;

	archive_list_libraries(&file, &entries);
	VEC_EACH (entry, &entries)
		sink += bytes[entry->offset + entry->size - 1];
	archive_extract(&file, &packed, &inflated, &error);
	archive_entries_free(&entries);
	buffer_free(&inflated);
}

static void use_as_lists(const uint8_t *bytes, size_t size)
{
	for (enum symbol_list list = LIST_KALLSYMS; list <= LIST_PERF_MAP; list++) {
		struct symbol_table *table = symbol_list_parse(list, (const char *)bytes, size);

		read_names(table);
		symbol_table_free(table);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct buffer unpacked = {0};
	struct error error;

	remark_set_quiet(true);
	if (size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0)
		use_as_elf(bytes, size);
	else if (decompress_recognises(bytes, size))
		unpack(bytes, size, &unpacked, &error);
	else if (size && *bytes == 'P')
		use_as_archive(bytes, size);
	else
		use_as_lists(bytes, size);
	buffer_free(&unpacked);
	return 0;
}
