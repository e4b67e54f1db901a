/* The binaries that a stream names, and the search for their files. Not thread-safe. */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include "image/options.h"
#include "record/segments.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VDSO_PATH "[vdso]"
/* The kernel adds this to the path of a file that was removed or replaced. */
#define DELETED_SUFFIX " (deleted)"

enum image_kind { IMAGE_FILE, IMAGE_KERNEL, IMAGE_MODULE, IMAGE_MEMORY };
enum image_state { IMAGE_FOUND, IMAGE_MISSING, IMAGE_WRONG_BUILD_ID };

/* The `kind` field of a record; NULL for IMAGE_FILE. */
const char *image_kind_name(enum image_kind kind);
enum image_kind image_kind_named(const char *name);

struct image_name {
	const char *path;
	const char *build_id; /* hex, or NULL */
	const char *file;     /* where to look first, or NULL */
	enum image_kind kind;
	/* For a kernel or module whose ELF file was not found: the symbol or section that its
	 * offsets count from. Otherwise NULL. */
	const char *anchor;
};

struct images;
struct image;
struct dso_name;

/* The options must outlive the catalogue. */
struct images *images_new(const struct image_options *options);
void images_free(struct images *images);

/* Files for another machine than this one (the `arch` of a begin record) are passed over. While
 * it is NULL, code is taken only from Arm files. */
void images_expect_machine(struct images *images, const char *arch);

/* If this machine runs that kernel (the `arch` and `release` of a begin record), its vdso and its
 * kallsyms stand in for those that have no build id. */
void images_expect_kernel(struct images *images, const char *arch, const char *release);
/* The build id to take for a vdso that has none; or NULL. */
const char *images_host_vdso_id(struct images *images);

/* The one image with this name. It lives as long as the catalogue, and nothing is opened yet. */
struct image *images_intern(struct images *images, const struct image_name *name);

/* The same in two steps, of which the first takes little memory. */
struct dso_name *images_dso_name(struct images *images, const struct image_name *name);
struct image *images_get(struct images *images, struct dso_name *dso);

/* Forgetting, for a stream that never ends. First set `kept` in each DSO name that is in use.
 * images_forget_names() then frees the others, unless they have an image. images_forget() frees
 * their images and files too, so before that drop whatever else refers to an image that
 * image_is_unused(). The kernel's are always in use. */
void images_forget_names(struct images *images);
bool images_are_worth_forgetting(const struct images *images);
void images_forget(struct images *images);
bool image_is_unused(const struct image *image);

/* Looks for the file, the first time only. */
enum image_state image_open(struct image *image);

/* Once found, `file` is that file, and `build_id` is the file's if the recording gave none. */
const struct image_name *image_name(const struct image *image);

/* The name that it was interned with. */
const struct image_name *image_recorded_name(const struct image *image);

/* Memory that no file backs, such as a JIT compiler's. */
bool image_is_anonymous(const struct image *image);

/* Counts from 0 in the order of interning, so it does not depend on what was opened when. */
uint32_t image_index(const struct image *image);

/* For an image that was not found: where we looked and what was wrong, as one line. */
const char *image_problem(const struct image *image);

/* A run of an image's bytes as the CPU saw them. They stay valid as long as the image does. */
struct code {
	struct image *image;
	uint64_t start, size; /* in the address space that was asked about */
	uint64_t offset;      /* file offset of start */
	const uint8_t *bytes; /* NULL if the image has no such bytes */
	bool poked;	      /* the bytes are from a poke record */
};

/* The code around a link-time address, for branch lists. Opens the image; false if none. */
bool image_code_at_vaddr(struct image *image, uint64_t vaddr, struct code *code);

bool segments_vaddr(const struct segment *segments, size_t count, uint64_t offset, uint64_t *vaddr);

/* These open the image, and fail or give nothing if it has no ELF file. */
const struct segment *image_segments(struct image *image, size_t *count); /* in file order */
bool image_vaddr(struct image *image, uint64_t offset, uint64_t *vaddr);
bool image_offset(struct image *image, uint64_t vaddr, uint64_t *offset);

struct Elf *image_elf(struct image *image);

/* The file that has the image's DWARF: its own, or one found by build id, by debuglink or from
 * debuginfod. NULL if there is none. No descriptor is kept open for these handles. */
struct Elf *image_debug_elf(struct image *image);
const char *image_debug_file(struct image *image);
/* After those found none: what was wrong with the files that came near; or NULL. */
const char *image_debug_problem(const struct image *image);

/* The separate file with the image's symbols, which need not have DWARF; or NULL. */
struct Elf *image_symbol_elf(struct image *image);

/* The kallsyms file that was saved with a kernel's image, or this machine's if that is the kernel;
 * to be freed; or NULL. */
char *image_kallsyms(struct image *image);

/* These give NULL if there is none: the image's own file, and the kcore that came with it. */
const struct binary *image_binary(struct image *image);
const struct binary *image_core(struct image *image);

/* For a map of code. One of an APK may show a library inside it, whether the path says so or not:
 * then this is that library, and `*offset` is made to count from its start. */
struct dso_name *images_dso_name_mapped(struct images *images, const struct image_name *name,
					uint64_t *offset, uint64_t size);

/* The first of the symfs directories, or the root, that has this file; to be freed. */
char *images_find_file(struct images *images, const char *path);

#endif
