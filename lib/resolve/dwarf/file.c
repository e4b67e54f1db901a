#include "resolve/dwarf/file.h"

#include "base/text.h"
#include "image/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>

static const char debug_root[] = "/usr/lib/debug/";

const char *die_text(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The caller frees it. */
static char *beside(const char *file, const char *name)
{
	int directory = *name == '/' ? 0 : (int)(text_base_name(file) - file);

	return must_asprintf("%.*s%s", directory, file, name);
}

static void close_shared(struct debug_file *file)
{
	dwarf_end(file->shared);
	elf_end(file->shared_elf);
	file_unmap(&file->shared_file);
	file->shared = NULL;
	file->shared_elf = NULL;
	file->shared_file = (struct mapped_file){0};
}

/* Frees the path. */
static bool try_shared(struct debug_file *file, char *path, const void *id, ssize_t id_size)
{
	struct error error;
	const void *found_id;

	if (file_map(&file->shared_file, path, &error) && !access(path, F_OK))
		remark_once("%s", error.message);
	if (file->shared_file.bytes)
		file->shared_elf =
			elf_memory((char *)file->shared_file.bytes, file->shared_file.size);
	free(path);
	if (file->shared_elf && dwelf_elf_gnu_build_id(file->shared_elf, &found_id) == id_size &&
	    !memcmp(id, found_id, id_size)) {
		sections_expand(&file->sections, file->shared_elf);
		file->shared = dwarf_begin_elf(file->shared_elf, DWARF_C_READ, NULL);
		return true;
	}
	close_shared(file);
	return false;
}

/* Left to itself, libdw would open whatever the name leads to, and never look in a sysroot. */
static bool open_shared(struct debug_file *file)
{
	const char *name;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &id);

	if (id_size <= 0)
		return id_size == 0;
	const char *root_end = strstr(file->path, debug_root);
	int root = root_end ? (int)(root_end - file->path) : 0;

	if (try_shared(file, must_asprintf("%.*s%s", root, file->path, name), id, id_size) ||
	    try_shared(file, beside(file->path, name), id, id_size) ||
	    try_shared(file, beside(file->path, text_base_name(name)), id, id_size))
		dwarf_setalt(file->dwarf, file->shared);
	return file->shared != NULL;
}

const char *debug_file_open(struct debug_file *file, struct image *image)
{
	*file = (struct debug_file){.image = image};
	if (image_open(image) != IMAGE_FOUND)
		return "its file was not found, under --symfs or elsewhere";
	Elf *elf = image_debug_elf(image);
	GElf_Ehdr header;

	if (!elf)
		return image_debug_problem(image)
			       ? image_debug_problem(image)
			       : "build it with -g, or put its debug file under --symfs";
	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return "big-endian DWARF is not supported";
	file->path = image_debug_file(image);
	sections_expand(&file->sections, elf);
	file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!file->dwarf)
		return "its DWARF is damaged";
	if (!open_shared(file))
		return "the file that its .gnu_debugaltlink names was not found, or is another "
		       "build's";
	sections_place(&file->sections, elf, image);
	return NULL;
}

void debug_file_close(struct debug_file *file)
{
	dwarf_end(file->dwarf);
	dwarf_end(file->skeletons);
	dwarf_package_close(file->package);
	sections_free(&file->sections);
	elf_end(file->skeleton_elf);
	close_shared(file);
}

void debug_file_suspend(struct debug_file *file)
{
	dwarf_end(file->dwarf);
	file->dwarf = NULL;
}

void debug_file_resume(struct debug_file *file)
{
	file->dwarf = dwarf_begin_elf(image_debug_elf(file->image), DWARF_C_READ, NULL);
	if (file->dwarf && file->shared)
		dwarf_setalt(file->dwarf, file->shared);
}

/* libdw finds the directory of .dwo files through a descriptor, which the image's handle lacks. */
static void reopen(struct debug_file *file)
{
	struct error ignored;
	int fd = file_open(file->path, NULL, &ignored);

	file->reopened = true;
	if (fd < 0)
		return;
	file->skeleton_elf = elf_begin(fd, ELF_C_READ, NULL);
	if (file->skeleton_elf) {
		sections_expand(&file->sections, file->skeleton_elf);
		file->skeletons = dwarf_begin_elf(file->skeleton_elf, DWARF_C_READ, NULL);
		elf_cntl(file->skeleton_elf, ELF_C_FDDONE);
	}
	close(fd);
}

static bool is_special(const char *file, const char *name)
{
	struct stat status;
	char *path = beside(file, name);
	bool special = !stat(path, &status) && !S_ISREG(status.st_mode);

	free(path);
	return special;
}

/* libdw would wait for ever on a FIFO in either of the places where it looks. */
static bool safe_to_open(const struct debug_file *file, const char *directory, const char *name)
{
	char *real_path = realpath(file->path, NULL);
	char *where_built = must_asprintf("%s/%s", directory ? directory : ".", name);
	bool safe =
		real_path && !is_special(real_path, name) && !is_special(real_path, where_built);

	free(where_built);
	free(real_path);
	return safe;
}

static bool find_split(struct debug_file *file, Dwarf_Die *unit, const char *name, Dwarf_Die *split)
{
	Dwarf_Die skeleton;

	if (!file->reopened)
		reopen(file);
	return file->skeletons && safe_to_open(file, die_text(unit, DW_AT_comp_dir), name) &&
	       dwarf_offdie(file->skeletons, dwarf_dieoffset(unit), &skeleton) &&
	       !dwarf_cu_info(skeleton.cu, NULL, NULL, NULL, split, NULL, NULL, NULL) && split->cu;
}

/* Frees the path. */
static void try_package(struct debug_file *file, char *path)
{
	struct error error;

	if (!file->package && access(path, F_OK) == 0 &&
	    !(file->package = dwarf_package_open(path, dwarf_getelf(file->dwarf), &error)))
		remark_once("%s", error.message);
	free(path);
}

/* A package is named after the binary or its debug file, and lies beside either. */
static bool find_packaged(struct debug_file *file, Dwarf_Die *unit, Dwarf_Die *split)
{
	const struct binary *binary = image_binary(file->image);
	const char *path = binary && binary->path ? binary->path : file->path;

	if (!file->sought_package) {
		char *named_as_binary = must_asprintf("%s.dwp", text_base_name(path));

		try_package(file, must_asprintf("%s.dwp", path));
		try_package(file, must_asprintf("%s.dwp", file->path));
		try_package(file, beside(file->path, named_as_binary));
		free(named_as_binary);
	}
	file->sought_package = true;
	return file->package && dwarf_package_find(file->package, unit, split);
}

Dwarf_Die debug_file_full_unit(struct debug_file *file, Dwarf_Die *unit)
{
	const char *name = die_text(unit, DW_AT_dwo_name);
	Dwarf_Die split = {0};

	if (!name)
		name = die_text(unit, DW_AT_GNU_dwo_name);
	if (!name)
		return *unit;
	if (find_packaged(file, unit, &split) || find_split(file, unit, name, &split))
		return split;
	if (!file->reported_split)
		remark("%s: cannot read the split DWARF in %s; %s", file->path, name,
		       file->package
			       ? "the .dwp file lacks it, so it is incomplete or another build's"
			       : "put the .dwo files where they were built, or put them or the "
				 ".dwp file beside the binary");
	file->reported_split = true;
	return *unit;
}
