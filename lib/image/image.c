#include "image/image.h"

#include "base/number.h"
#include "base/text.h"
#include "image/catalogue.h"
#include "image/host.h"
#include "image/module.h"
#include "image/search.h"
#include "record/record.h"

enum { FEW_IMAGES = 64 };

struct separate_file {
	bool sought;
	struct finding finding;
};

struct image {
	struct image_name name, recorded;
	struct images *images;
	struct dso_name *dso;
	uint32_t index;

	bool sought;
	struct finding finding;
	struct separate_file dwarf, symtab;
	uint8_t *relocated;
};

static const char *const kind_names[] = {NULL, "kernel", "module", "memory"};

const char *image_kind_name(enum image_kind kind)
{
	return kind_names[kind];
}

enum image_kind image_kind_named(const char *name)
{
	int index = name ? text_index(name, kind_names, COUNT_OF(kind_names)) : -1;

	return index < 0 ? IMAGE_FILE : (enum image_kind)index;
}

struct images *images_new(const struct image_options *options)
{
	struct images *images = must_calloc(1, sizeof *images);

	finder_init(&images->finder, options);
	images->archives = TABLE_OF(struct archive);
	return images;
}

static void free_image(struct image *image)
{
	free(image->finding.problem);
	free(image->dwarf.finding.problem);
	free(image->symtab.finding.problem);
	free(image->relocated);
	free(image);
}

void images_free(struct images *images)
{
	if (!images)
		return;
	VEC_EACH (image, &images->wanted)
		free_image(*image);
	TABLE_EACH (struct archive, archive, &images->archives)
		archive_entries_free(&archive->libraries);
	VEC_FREE(&images->wanted);
	table_free(&images->archives);
	dso_names_free(&images->dsos);
	names_free(&images->archive_paths);
	finder_free(&images->finder);
	free(images);
}

void images_forget_names(struct images *images)
{
	dso_names_forget(&images->dsos);
}

bool images_are_worth_forgetting(const struct images *images)
{
	return images->wanted.count > images->kept + images->kept / 2 + FEW_IMAGES;
}

bool image_is_unused(const struct image *image)
{
	return !image->dso->kept && image->recorded.kind == IMAGE_FILE;
}

void images_forget(struct images *images)
{
	struct table files = {.key_size = sizeof(void *), .entry_size = sizeof(void *)};

	images->kept = 0;
	VEC_EACH (each, &images->wanted) {
		struct image *image = *each;
		const struct binary *own[] = {image->finding.binary, image->finding.core,
					      image->dwarf.finding.binary,
					      image->symtab.finding.binary};

		if (image_is_unused(image)) {
			image->dso->image = NULL;
			free_image(image);
			continue;
		}
		images->wanted.items[images->kept++] = image;
		for (size_t i = 0; i < COUNT_OF(own); i++)
			table_add(&files, (const void *)&own[i], NULL);
	}
	images->wanted.count = images->kept;
	finder_close_all_but(&images->finder, &files);
	table_free(&files);
	dso_names_forget(&images->dsos);
}

void images_expect_machine(struct images *images, const char *arch)
{
	finder_expect_machine(&images->finder, arch);
}

void images_expect_kernel(struct images *images, const char *arch, const char *release)
{
	images->of_host_kernel = host_runs_kernel(arch, release);
}

const char *images_host_vdso_id(struct images *images)
{
	const struct binary *vdso =
		images->of_host_kernel ? finder_host_vdso(&images->finder) : NULL;

	return vdso && *vdso->build_id ? vdso->build_id : NULL;
}

struct dso_name *images_dso_name(struct images *images, const struct image_name *name)
{
	return dso_names_add(&images->dsos, name);
}

struct image *images_get(struct images *images, struct dso_name *dso)
{
	if (!dso->image) {
		const struct image_name name = dso_name_unpack(dso);

		dso->image = must_malloc(sizeof *dso->image);
		*dso->image = (struct image){name, name, images, .dso = dso, .index = dso->index};
		VEC_PUSH(&images->wanted, dso->image);
	}
	return dso->image;
}

struct image *images_intern(struct images *images, const struct image_name *name)
{
	return images_get(images, images_dso_name(images, name));
}

/* Counts belong to the file that was decoded, so one that was allowed to differ gives its id. */
static void take_name_from(struct image *image, const struct binary *binary)
{
	const char *recorded = image->name.build_id;

	image->name.file = binary->path;
	image->name.anchor = NULL;
	if (image->name.kind != IMAGE_MEMORY &&
	    (!recorded || !symfs_same_build_id(recorded, binary->build_id)))
		image->name.build_id = *binary->build_id ? binary->build_id : NULL;
}

static struct image *opened(struct image *image)
{
	if (image->sought)
		return image;
	image->sought = true;
	image->finding = find_code(&image->images->finder, &image->name);
	if (image->finding.binary)
		take_name_from(image, image->finding.binary);
	return image;
}

enum image_state image_open(struct image *image)
{
	return opened(image)->finding.state;
}

const struct image_name *image_name(const struct image *image)
{
	return &image->name;
}

const struct image_name *image_recorded_name(const struct image *image)
{
	return &image->recorded;
}

bool image_is_anonymous(const struct image *image)
{
	return name_is_anonymous(&image->recorded);
}

uint32_t image_index(const struct image *image)
{
	return image->index;
}

const char *image_problem(const struct image *image)
{
	return image->finding.problem;
}

const struct binary *image_binary(struct image *image)
{
	return opened(image)->finding.binary;
}

const struct binary *image_core(struct image *image)
{
	return opened(image)->finding.core;
}

struct Elf *image_elf(struct image *image)
{
	return image_binary(image) ? image_binary(image)->elf : NULL;
}

static const struct binary *separate(struct image *image, enum debug_need need);

/* Where only names are wanted, a debug file stands in for a binary that is missing. */
static const struct binary *with_segments(struct image *image)
{
	const struct binary *binary = image_binary(image);

	if (binary || !image->images->finder.options->any_machine ||
	    image->name.kind != IMAGE_FILE || !image->name.build_id)
		return binary;
	binary = separate(image, NEED_SYMTAB);
	return binary && binary->debug_only ? binary : NULL;
}

const struct segment *image_segments(struct image *image, size_t *count)
{
	const struct binary *binary = with_segments(image);

	*count = binary ? binary->segments.count : 0;
	return binary ? binary->segments.items : NULL;
}

/* Segments may share bytes of the file; then the one with code is meant. */
static const struct segment *find_segment(const struct segment *segments, size_t count,
					  uint64_t place, bool is_vaddr)
{
	const struct segment *found = NULL;

	for (size_t i = 0; i < count; i++) {
		if (place - (is_vaddr ? segments[i].vaddr : segments[i].offset) >= segments[i].size)
			continue;
		if (segments[i].exec)
			return &segments[i];
		found = found ? found : &segments[i];
	}
	return found;
}

static const struct segment *segment_with(struct image *image, uint64_t place, bool is_vaddr)
{
	size_t count;
	const struct segment *segments = image_segments(image, &count);

	return find_segment(segments, count, place, is_vaddr);
}

bool segments_vaddr(const struct segment *segments, size_t count, uint64_t offset, uint64_t *vaddr)
{
	const struct segment *segment = find_segment(segments, count, offset, false);

	if (segment)
		*vaddr = offset - segment->offset + segment->vaddr;
	return segment;
}

bool image_vaddr(struct image *image, uint64_t offset, uint64_t *vaddr)
{
	size_t count;
	const struct segment *segments = image_segments(image, &count);

	return segments_vaddr(segments, count, offset, vaddr);
}

bool image_offset(struct image *image, uint64_t vaddr, uint64_t *offset)
{
	const struct segment *segment = segment_with(image, vaddr, true);

	if (segment)
		*offset = vaddr - segment->vaddr + segment->offset;
	return segment;
}

bool image_code_at_vaddr(struct image *image, uint64_t vaddr, struct code *code)
{
	static const struct module_links unlinked = {.nowhere = -sizeof(uint32_t)};
	const struct binary *binary = image_binary(image);
	const struct segment *segment = segment_with(image, vaddr, true);
	uint8_t **relocated = &image->relocated;

	if (!binary || !segment)
		return false;
	if (binary->type == ET_REL && !*relocated)
		*relocated = module_link(binary, &unlinked).bytes;
	*code = (struct code){image,
			      segment->vaddr,
			      segment->size,
			      segment->offset,
			      (*relocated ? *relocated : binary->bytes) + segment->offset,
			      false};
	return true;
}

static const struct binary *separate(struct image *image, enum debug_need need)
{
	struct separate_file *file =
		need == NEED_DWARF ? &opened(image)->dwarf : &opened(image)->symtab;

	if (!file->sought)
		file->finding = find_debug(&image->images->finder, &image->name,
					   image_elf(image) ? image_binary(image) : NULL, need);
	file->sought = true;
	return file->finding.binary;
}

static const struct binary *with_dwarf(struct image *image)
{
	const struct binary *binary = image_binary(image);

	return binary && binary->has_dwarf ? binary : separate(image, NEED_DWARF);
}

struct Elf *image_debug_elf(struct image *image)
{
	return with_dwarf(image) ? with_dwarf(image)->elf : NULL;
}

const char *image_debug_file(struct image *image)
{
	return with_dwarf(image) ? with_dwarf(image)->path : NULL;
}

const char *image_debug_problem(const struct image *image)
{
	return image->dwarf.finding.problem;
}

struct Elf *image_symbol_elf(struct image *image)
{
	const struct binary *binary = separate(image, NEED_SYMTAB);

	if (image->symtab.finding.problem && image_elf(image))
		remark_once("%s lacks its symbol table: %s", image->name.path,
			    image->symtab.finding.problem);
	return binary ? binary->elf : NULL;
}

/* Something that is there is returned even if it cannot be read, so that its reader says why. */
static char *if_present(char *path)
{
	if (!path_is_absent(path))
		return path;
	free(path);
	return NULL;
}

/* The anchor makes up for another boot's KASLR. */
static char *host_kallsyms(const struct image *image)
{
	const struct image_name *name = &image->recorded;

	if (!image->images->of_host_kernel || !name->anchor ||
	    (name->build_id && !host_kernel_has_build_id(name->build_id)))
		return NULL;
	if (!name->build_id)
		remark_once(
			"taking the kernel's names from this machine, which runs the same release");
	return if_present(must_strdup("/proc/kallsyms"));
}

char *image_kallsyms(struct image *image)
{
	const struct binary *core = image_core(image);
	char *path = NULL;

	if (core)
		path = if_present(must_asprintf("%.*skallsyms",
						(int)(text_base_name(core->path) - core->path),
						core->path));
	if (!path && image->name.build_id)
		path = find_kallsyms(image->name.build_id);
	return path ? path : host_kallsyms(image);
}

char *images_find_file(struct images *images, const char *path)
{
	char *found = NULL;

	VEC_EACH (tree, &images->finder.trees) {
		found = found ? found : if_present(symfs_path(*tree, path));
		found = found ? found : if_present(symfs_path(*tree, text_base_name(path)));
	}
	if (found || !(found = if_present(must_strdup(path))) || !images->finder.trees.count)
		return found;
	remark_once("using this machine's %s: it is not under --symfs, and nothing shows that it "
		    "belongs to the recording",
		    path);
	return found;
}
