#include "maps/assumed.h"

#include "base/number.h"
#include "image/dso_name.h"
#include "image/finder.h"

#include <stdio.h>

enum { HUGE_PAGE = 2 << 20 };

struct assumption {
	struct dso_name *key;
	const char *detail;				  /* NULL once it is written */
	char late_build_id[2 * BUILD_ID_BYTES_LIMIT + 1]; /* "" once it is checked */
};

static struct assumption *assume(struct assumptions *assumptions, struct dso_name *dso,
				 const char *detail)
{
	struct assumption *assumption;
	bool is_new;

	if (!assumptions->by_dso.entry_size)
		assumptions->by_dso = TABLE_OF(struct assumption);
	assumption = table_add(&assumptions->by_dso, (const void *)&dso, &is_new);
	if (is_new)
		assumption->detail = detail;
	return assumption;
}

/* There is no record of an unmap, so anonymous code over a file's may also be a JIT compiler's,
 * where a library once was. But the program, which an exec maps first, is never unloaded; and a
 * library is only moved in whole huge pages. */
static bool is_copy_of(const struct timelines *all, const struct layer *layer,
		       const struct timeline_entry *file, struct span copy)
{
	const struct image_name name = dso_name_unpack(file->what);
	const struct timeline_entry *first =
		timeline_earliest(all, layer->process->code, ALL_ADDRESSES, layer->window);

	if (name_is_anonymous(&name) || *name.path == '[')
		return false;
	if (first->what == file->what && !(layer->epoch && layer->epoch->what))
		return true;
	return copy.first % HUGE_PAGE == 0 && (copy.last + 1) % HUGE_PAGE == 0 &&
	       copy.first >= file->span.first && copy.last <= file->span.last;
}

/* The file's map that anonymous code at the address is a copy of, or NULL. Narrows `*piece`. */
static const struct timeline_entry *original_at(const struct timelines *all, struct layer layer,
						struct span copy, struct span *piece)
{
	const uint64_t address = piece->first;

	do {
		const struct timeline code = layer.process->code;
		const struct timeline_entry *under =
			timeline_latest(all, code, (struct span){address, address}, layer.window);

		timeline_narrow(all, code, address, layer.window, piece);
		if (under)
			return is_copy_of(all, &layer, under, copy) ? under : NULL;
	} while (layer_descend(all, &layer));
	return NULL;
}

/* BOLT's --hugify, node and others move their text to huge pages as they start: they map anonymous
 * memory over it, and copy the same bytes back. */
static void add_anonymous(struct assumptions *assumptions, struct tasks *tasks, int32_t pid,
			  int32_t tid, struct timeline_entry map)
{
	enum { PIECES_LIMIT = 8 };
	const struct process *process = tasks_add_process(tasks, pid);
	struct span rest = map.span, piece = {map.span.first, map.span.first - 1};

	for (int i = 0; i < PIECES_LIMIT && (!i || piece.last != map.span.last); i++) {
		const struct timeline_entry *original;
		struct timeline_entry copy;

		piece = (struct span){piece.last + 1, map.span.last};
		original = original_at(&tasks->all, layer_at(&tasks->all, process, map.time),
				       map.span, &piece);
		if (!original)
			continue;
		copy = (struct timeline_entry){piece, map.time, original->what, original->value};
		assume(assumptions, copy.what,
		       "anonymous memory over its text is taken for a copy on huge pages");
		if (rest.first < piece.first)
			tasks_add_map(tasks, pid, tid, false,
				      (struct timeline_entry){{rest.first, piece.first - 1},
							      map.time,
							      map.what,
							      map.value});
		tasks_add_map(tasks, pid, tid, false, copy);
		if (piece.last == map.span.last)
			return;
		rest.first = piece.last + 1;
	}
	map.span = rest;
	tasks_add_map(tasks, pid, tid, false, map);
}

void assumed_add_code(struct assumptions *assumptions, struct tasks *tasks, int32_t pid,
		      int32_t tid, struct image_name name, uint64_t offset,
		      struct timeline_entry map)
{
	const char *detail = NULL;

	/* A 32-bit process has another vdso than ours. */
	if (!name.build_id && strcmp(name.path, VDSO_PATH) == 0 && map.span.first > UINT32_MAX &&
	    (name.build_id = images_host_vdso_id(tasks->images)))
		detail = "this machine's, which runs the same kernel release";
	else if (!name.build_id && text_ends_with(name.path, DELETED_SUFFIX) &&
		 !name_is_anonymous(&name))
		detail = "the file under --symfs is taken for the deleted one";
	map.what = images_dso_name_mapped(tasks->images, &name, &offset,
					  map.span.last - map.span.first + 1);
	map.value = offset - map.span.first;
	if (detail)
		assume(assumptions, map.what, detail);
	if (name_is_anonymous(&name))
		add_anonymous(assumptions, tasks, pid, tid, map);
	else
		tasks_add_map(tasks, pid, tid, false, map);
}

int assumed_read_build_id(struct assumptions *assumptions, struct images *images,
			  const struct record *record, struct error *error)
{
	const struct image_name name = {.path = field_text(record, "path")};
	const char *build_id = field_build_id(record, "build_id");
	struct assumption *assumption;

	if (record_check(record, error))
		return -1;
	assumption = assume(assumptions, images_dso_name(images, &name), NULL);
	snprintf(assumption->late_build_id, sizeof assumption->late_build_id, "%s",
		 build_id ? build_id : "");
	return 0;
}

static void check_build_id(const struct assumption *assumption, struct image *image,
			   struct stream *stream)
{
	if (symfs_same_build_id(assumption->late_build_id, image_binary(image)->build_id))
		return;
	stream_gap(stream,
		   &(struct gap){GAP_WRONG_BUILD_ID, .path = image_name(image)->path,
				 .build_id = assumption->late_build_id,
				 .detail = "the id came after another file had been used, so its "
					   "counts are wrong; record with --buildid-mmap"});
}

void assumed_write(struct assumptions *assumptions, struct stream *stream)
{
	TABLE_EACH (struct assumption, assumption, &assumptions->by_dso) {
		struct image *image = assumption->key->image;

		if (!image || !image_binary(image))
			continue;
		if (*assumption->late_build_id)
			check_build_id(assumption, image, stream);
		if (assumption->detail)
			stream_inference(stream, &(struct inference){INFERRED_ASSUMED_CODE, 1,
								     image_name(image)->path,
								     .detail = assumption->detail});
		assumption->detail = NULL;
		*assumption->late_build_id = '\0';
	}
}

void assumed_release(struct assumptions *assumptions, bool images_too)
{
	struct table kept = TABLE_OF(struct assumption);

	TABLE_EACH (const struct assumption, assumption, &assumptions->by_dso)
		if (assumption->key->kept || (assumption->key->image && !images_too))
			*(struct assumption *)table_add(&kept, (const void *)&assumption->key,
							NULL) = *assumption;
	table_free(&assumptions->by_dso);
	assumptions->by_dso = kept;
}

void assumed_free(struct assumptions *assumptions)
{
	table_free(&assumptions->by_dso);
}
