/* Finds the library that a map of an APK shows. */
#include "base/text.h"
#include "image/catalogue.h"

enum { SMALLEST_PAGE = 4096, LARGEST_PAGE = 65536 };

static const archive_entries *libraries_in(struct images *images, const char *path, size_t length)
{
	uint64_t key = names_intern_span(&images->archive_paths, path, length);
	bool added;
	struct archive *archive = table_add(&images->archives, &key, &added);
	const struct binary *file =
		added ? find_archive(&images->finder, names_text(&images->archive_paths, key))
		      : NULL;

	if (file)
		archive_list_libraries(&file->mapping, &archive->libraries);
	return &archive->libraries;
}

static struct dso_name *library_at(struct images *images, const struct image_name *archive,
				   uint64_t *offset)
{
	VEC_EACH (entry, libraries_in(images, archive->path, strlen(archive->path))) {
		struct image_name name = {.build_id = archive->build_id};
		struct dso_name *library;
		char *full;

		if (*offset - entry->offset >= entry->size)
			continue;
		name.path = full =
			must_asprintf("%s" ARCHIVE_SEPARATOR "%s", archive->path, entry->name);
		library = images_dso_name(images, &name);
		free(full);
		*offset -= entry->offset;
		return library;
	}
	return images_dso_name(images, archive);
}

/* Whether these are the pages that a loader maps for one of the library's segments of code. */
static bool maps_code(struct image *library, uint64_t offset, uint64_t size)
{
	size_t count;
	const struct segment *segments = image_segments(library, &count);

	for (size_t i = 0; i < count; i++)
		for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4)
			if (segments[i].exec && offset == (segments[i].offset & -page) &&
			    offset + size ==
				    ((segments[i].offset + segments[i].size + page - 1) & -page))
				return true;
	return false;
}

struct dso_name *images_dso_name_mapped(struct images *images, const struct image_name *name,
					uint64_t *offset, uint64_t size)
{
	const char *path = name->path, *separator = archive_separator(path);
	struct image *library;

	if (!separator)
		return archive_is_named(path, strlen(path)) ? library_at(images, name, offset)
							    : images_dso_name(images, name);
	library = images_intern(images, name);
	/* The offset should count from the entry, but a recorder may have left the APK's. */
	VEC_EACH (entry, libraries_in(images, path, (size_t)(separator - path)))
		if (strcmp(entry->name, separator + strlen(ARCHIVE_SEPARATOR)) == 0 &&
		    *offset - entry->offset < entry->size && !maps_code(library, *offset, size) &&
		    (*offset >= entry->size || maps_code(library, *offset - entry->offset, size)))
			*offset -= entry->offset;
	return images_dso_name(images, name);
}
