#include "resolve/dwarf/paths.h"

#include "base/text.h"
#include "resolve/dwarf/file.h"

#include <dwarf.h>

struct source_path {
	struct file_number {
		Dwarf_CU *unit;
		uint64_t number;
	} key;
	const char *path;
};

struct paths paths_of_unit(Dwarf_Die *unit, Dwarf_Die *full_unit, struct names *names)
{
	return (struct paths){names, *unit, full_unit->cu, TABLE_OF(struct source_path)};
}

void paths_free(struct paths *paths)
{
	table_free(&paths->known);
}

void path_tidy(char *path)
{
	char *root = path + (*path == '/');
	char *out = root;
	size_t removable = 0;

	for (const char *part = root; *part;) {
		size_t length = strcspn(part, "/");
		bool up = length == 2 && text_starts_with(part, "..");
		const char *next = part + length + (part[length] == '/');

		if (up && removable) {
			char *slash = memrchr(root, '/', out - root);

			out = slash ? slash : root;
			removable--;
		} else if (length > 1 || (length == 1 && *part != '.')) {
			if (out > root)
				*out++ = '/';
			out = (char *)memmove(out, part, length) + length;
			removable += !up;
		}
		part = next;
	}
	*out = '\0';
}

/* libdw adds the compilation directory to the files that lie right in it, and not to others. */
static const char *full_path(Dwarf_Die *unit, const char *name, struct names *names)
{
	const char *directory = die_text(unit, DW_AT_comp_dir);
	bool whole = *name == '/' || !directory || !*directory ||
		     (text_starts_with(name, directory) && name[strlen(directory)] == '/');
	char *path = whole ? must_strdup(name) : must_asprintf("%s/%s", directory, name);

	path_tidy(path);
	const char *shared = *path ? names_share(names, path) : NULL;

	free(path);
	return shared;
}

static const char *look_up(struct paths *paths, Dwarf_Die *unit, uint64_t number)
{
	bool added;
	struct source_path *known =
		table_add(&paths->known, &(struct file_number){unit->cu, number}, &added);
	Dwarf_Files *files;

	if (added && !dwarf_getsrcfiles(unit, &files, NULL)) {
		const char *name = dwarf_filesrc(files, number, NULL, NULL);

		/* That is how libdw spells file 0 before DWARF 5. */
		if (name && strcmp(name, "???"))
			known->path = full_path(unit, name, paths->names);
	}
	return known->path;
}

const char *paths_numbered(struct paths *paths, uint64_t number)
{
	return look_up(paths, &paths->unit, number);
}

/* Not dwarf_decl_file(), which takes DWARF 5's file 0 for no file. */
const char *paths_attribute(struct paths *paths, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number))
		return NULL;
	if (attribute.cu == paths->full_unit)
		return paths_numbered(paths, number);
	if (!dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	return look_up(paths, &unit, number);
}
