#include "image/finder.h"

#include "base/text.h"
#include "image/host.h"

struct opened {
	uint64_t key; /* the path's number */
	struct binary *binary;
};

void finder_init(struct finder *finder, const struct image_options *options)
{
	*finder = (struct finder){.options = options, .opened = TABLE_OF(struct opened)};
	for (size_t i = 0; i < options->symfs.count; i++) {
		const char *root = options->symfs.items[i];

		VEC_PUSH(&finder->trees, symfs_open(*root ? root : "/"));
	}
	finder_expect_machine(finder, NULL);
}

void finder_free(struct finder *finder)
{
	TABLE_EACH (struct opened, opened, &finder->opened)
		binary_free(opened->binary);
	table_free(&finder->opened);
	binary_free(finder->host_vdso);
	names_free(&finder->paths);
	VEC_FREE(&finder->trees);
	debuginfod_close(&finder->servers);
}

void finder_expect_machine(struct finder *finder, const char *arch)
{
	/* A 32-bit recorder may see 64-bit programs, and the other way round. */
	static const struct {
		const char *prefix;
		uint16_t machines[2];
	} families[] = {
		{"aarch64", {EM_AARCH64, EM_ARM}}, {"arm", {EM_AARCH64, EM_ARM}},
		{"x86", {EM_X86_64, EM_386}},	   {"amd64", {EM_X86_64, EM_386}},
		{"i686", {EM_X86_64, EM_386}},	   {"i386", {EM_X86_64, EM_386}},
		{"riscv", {EM_RISCV, EM_RISCV}},
	};

	if (!arch)
		arch = finder->options->any_machine ? "" : "arm";
	memset(finder->machines, 0, sizeof finder->machines);
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (text_starts_with(arch, families[i].prefix))
			memcpy(finder->machines, families[i].machines, sizeof finder->machines);
}

const struct binary *finder_open(struct finder *finder, const char *path, struct error *error)
{
	uint64_t key = names_intern(&finder->paths, path);
	struct opened *opened = table_add(&finder->opened, &key, NULL);

	if (opened->binary || !(opened->binary = binary_open(path, error)))
		return opened->binary;
	/* Sections are relocated and decompressed in place. */
	if (opened->binary->type != ET_REL && !opened->binary->has_compressed_sections)
		file_make_read_only(&opened->binary->mapping);
	file_trim_pages();
	return opened->binary;
}

void finder_close_all_but(struct finder *finder, const struct table *files)
{
	struct table kept = TABLE_OF(struct opened);
	struct names paths = {0};

	TABLE_EACH (struct opened, opened, &finder->opened) {
		if (!opened->binary || !table_find(files, (const void *)&opened->binary)) {
			binary_free(opened->binary);
			continue;
		}
		opened->key =
			names_intern(&paths, names_text(&finder->paths, (uint32_t)opened->key));
		*(struct opened *)table_add(&kept, &opened->key, NULL) = *opened;
	}
	table_free(&finder->opened);
	names_free(&finder->paths);
	finder->opened = kept;
	finder->paths = paths;
}

const struct binary *finder_host_vdso(struct finder *finder)
{
	if (!finder->host_vdso)
		finder->host_vdso = host_vdso();
	return finder->host_vdso;
}
