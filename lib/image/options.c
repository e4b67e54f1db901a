#include "image/options.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SYMFS_LIMIT = 4096 };

struct cli_group image_cli(struct image_options *options)
{
	static const struct cli_option table[] = {
		CLI_OPTION(struct image_options, symfs, CLI_LIST, "symfs", "DIR",
			   "look for binaries under DIR; may be given again"),
		CLI_OPTION(struct image_options, vmlinux, CLI_TEXT, "vmlinux", "FILE",
			   "the kernel's ELF file"),
		CLI_OPTION(struct image_options, allow_mismatched_build_id, CLI_FLAG,
			   "allow-mismatched-build-id", NULL,
			   "use a file whose build id differs, if no other is found"),
		{0},
	};

	return (struct cli_group){table, options};
}

static void check_path(const char *option, const char *path, bool is_directory)
{
	struct stat status;

	if (stat(path, &status) || (is_directory && S_ISDIR(status.st_mode) && access(path, X_OK)))
		remark("%s is not used: %s: %s", option, path, strerror(errno));
	else if (is_directory && !S_ISDIR(status.st_mode))
		remark("%s is not used: %s is a file; give the directory that it is in", option,
		       path);
	else if (!is_directory && S_ISDIR(status.st_mode))
		remark("%s is not used: %s is a directory; give the file, or use --symfs", option,
		       path);
}

void image_options_check(const struct image_options *options)
{
	VEC_EACH (root, &options->symfs)
		if (**root)
			check_path("--symfs", *root, true);
	if (options->vmlinux)
		check_path("--vmlinux", options->vmlinux, false);
}

void image_options_write(struct writer *writer, const struct image_options *options)
{
	if (!options->symfs.count && !options->vmlinux && !options->allow_mismatched_build_id)
		return;
	writer_begin(writer, "search");
	if (options->symfs.count) {
		write_array(writer, "symfs");
		VEC_EACH (root, &options->symfs)
			write_text(writer, NULL, *root);
		write_array_end(writer);
	}
	write_text(writer, "vmlinux", options->vmlinux);
	write_flag(writer, "allow_mismatched_build_id", options->allow_mismatched_build_id);
	writer_end(writer);
}

static void add_root(struct image_options *options, const char *shared)
{
	VEC_EACH (root, &options->symfs)
		if (*root == shared)
			return;
	VEC_PUSH(&options->symfs, shared);
}

void image_options_add(struct image_options *options, const struct image_options *more,
		       struct names *texts)
{
	VEC_EACH (root, &more->symfs)
		add_root(options, names_share(texts, *root));
	if (!options->vmlinux)
		options->vmlinux = names_share(texts, more->vmlinux);
	options->allow_mismatched_build_id |= more->allow_mismatched_build_id;
}

int image_options_read(struct image_options *options, const struct record *search,
		       struct names *texts, struct error *error)
{
	struct image_options more = {.vmlinux = field_text_or(search, "vmlinux", NULL),
				     .allow_mismatched_build_id =
					     field_flag(search, "allow_mismatched_build_id")};

	VALUE_EACH (each, search, "symfs")
		VEC_PUSH(&more.symfs, value_text(search, "symfs", &each.item));
	if (more.symfs.count > SYMFS_LIMIT)
		record_reject(search, "symfs", "a list of at most 4096 directories");
	else
		image_options_add(options, &more, texts);
	VEC_FREE(&more.symfs);
	return record_check(search, error);
}

bool image_options_equal(const struct image_options *a, const struct image_options *b)
{
	bool equal = a->symfs.count == b->symfs.count && a->vmlinux == b->vmlinux &&
		     a->allow_mismatched_build_id == b->allow_mismatched_build_id;

	for (size_t i = 0; equal && i < a->symfs.count; i++)
		equal = a->symfs.items[i] == b->symfs.items[i];
	return equal;
}
