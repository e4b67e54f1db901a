#include "decode/replay/branch_list_sink.h"

#include "base/table.h"
#include "decode/replay/file_walk.h"
#include "record/atoms.h"

struct list_entry {
	struct entry_key {
		struct image *image;
		uint64_t vaddr;
		uint32_t thumb, length;
		uint8_t atoms[BRANCH_LIST_ENTRY_LIMIT / 8];
	} key;
	uint64_t count;
};

/* Instructions that ran with no atom, as before an exception. They join the range that resumes. */
struct fragment {
	struct fragment_key {
		uint64_t resume; /* the run-time address after them */
		int64_t tid;
	} key;
	struct image *image; /* NULL once it is used */
	uint64_t offset, size, insns;
};

struct branch_list_sink {
	struct writer *out;
	struct opencsd_walker *walker;
	struct table entries;
	struct table fragments;
	size_t waiting; /* fragments that are not used */
	uint64_t unlisted;
};

struct open_entry {
	struct branch_list_sink *list;
	int32_t tid;
	struct entry_key entry;
	struct file_location next; /* where a replay of the entry would go on */
};

struct branch_list_sink *branch_list_sink_new(struct writer *out)
{
	struct branch_list_sink list = {.out = out,
					.walker = file_walker_new(),
					.entries = TABLE_OF(struct list_entry),
					.fragments = TABLE_OF(struct fragment)};

	return must_memdup(&list, sizeof list);
}

void branch_list_sink_free(struct branch_list_sink *list)
{
	opencsd_walker_free(list->walker);
	table_free(&list->entries);
	table_free(&list->fragments);
	free(list);
}

static void write_entries(struct branch_list_sink *list)
{
	TABLE_EACH (const struct list_entry, entry, &list->entries) {
		const struct image_name *name = image_name(entry->key.image);
		char atoms[BRANCH_LIST_ENTRY_LIMIT + 1] = "";

		for (uint32_t i = 0; i < entry->key.length; i++)
			atoms[i] = entry->key.atoms[i / 8] >> i % 8 & 1 ? 'E' : 'N';
		atoms_write(list->out, &(struct atoms_record){
					       .path = name->path,
					       .build_id = name->build_id,
					       .kind = image_kind_name(name->kind),
					       .vaddr = entry->key.vaddr,
					       .thumb = entry->key.thumb,
					       .atoms = atoms,
					       .count = entry->count,
				       });
	}
	table_free(&list->entries);
}

static void end_entry(struct open_entry *listing)
{
	struct branch_list_sink *list = listing->list;

	if (!listing->entry.length)
		return;
	((struct list_entry *)table_add(&list->entries, &listing->entry, NULL))->count++;
	listing->entry = (struct entry_key){0};
	if (list->entries.count == BRANCH_LIST_TABLE_LIMIT)
		write_entries(list);
}

static void add_atom(struct open_entry *listing, struct file_location at,
		     const struct opencsd_block *block, bool taken)
{
	struct entry_key *entry = &listing->entry;

	if (at.image != listing->next.image || at.vaddr != listing->next.vaddr ||
	    at.isa != listing->next.isa || entry->length == BRANCH_LIST_ENTRY_LIMIT)
		end_entry(listing);
	if (!entry->length)
		*entry = (struct entry_key){at.image, at.vaddr, .thumb = at.isa == ISA_T32};
	entry->atoms[entry->length / 8] |= (uint8_t)(taken << entry->length % 8);
	entry->length++;
	listing->next = at;
	/* simpleperf loses its way after an ISB. */
	if (!file_walk_pass(&listing->next, block, taken) || !block->is_branch)
		end_entry(listing);
}

static void drop_fragments(struct branch_list_sink *list)
{
	table_free(&list->fragments);
	list->waiting = 0;
}

/* A fragment counts as unlisted for as long as it waits. */
static void keep_fragment(struct branch_list_sink *list, const struct fragment *fragment)
{
	struct fragment *kept;

	if (list->fragments.count == BRANCH_LIST_TABLE_LIMIT)
		drop_fragments(list);
	kept = table_add(&list->fragments, &fragment->key, NULL);
	list->waiting += !kept->image;
	*kept = *fragment;
}

/* The range, with whatever led into it. */
static struct fragment whole_range(const struct open_entry *listing, const struct element *element)
{
	const struct place *first = &element->range.first;
	struct branch_list_sink *list = listing->list;
	struct fragment whole = {{first->addr, listing->tid},
				 first->image,
				 first->offset,
				 element->range.size,
				 element->range.insns};
	struct fragment *before = list->waiting ? table_find(&list->fragments, &whole.key) : NULL;

	whole.key.resume += whole.size;
	list->unlisted += whole.insns;
	if (before && before->image == whole.image &&
	    before->offset + before->size == whole.offset) {
		whole.offset = before->offset;
		whole.size += before->size;
		whole.insns += before->insns;
		before->image = NULL;
		list->waiting--;
	}
	return whole;
}

static void take_range(struct open_entry *listing, const struct element *element)
{
	struct branch_list_sink *list = listing->list;
	struct fragment whole = whole_range(listing, element);
	struct file_location at = {whole.image, 0, element->range.isa};
	enum range_ending ending = element->range.ending;
	struct opencsd_block block;
	uint64_t offset;

	if (image_name(whole.image)->kind == IMAGE_MEMORY ||
	    !image_vaddr(whole.image, whole.offset, &at.vaddr) ||
	    !file_walk_block(list->walker, &at, &block, &offset))
		return;
	if (ending == ENDS_CUT || (ending == ENDS_WAYPOINT && whole.size < block.size)) {
		keep_fragment(list, &whole);
	} else if (block.has_atom && whole.size == block.size &&
		   (ending != ENDS_NOT_TAKEN || block.conditional)) {
		add_atom(listing, at, &block, ending != ENDS_NOT_TAKEN);
		list->unlisted -= whole.insns;
	}
}

static void take_element(void *self, const struct element *element)
{
	struct open_entry *listing = self;

	if (element->kind == ELEMENT_RANGE)
		take_range(listing, element);
	else if (element->kind == ELEMENT_CONTEXT)
		listing->tid = element->context.tid;
}

static void *open_listing(void *self, const struct unit *unit, const struct chunk *chunk)
{
	struct open_entry listing = {.list = self, .tid = chunk->tid};

	(void)unit;
	return must_memdup(&listing, sizeof listing);
}

static void close_listing(void *self)
{
	end_entry(self);
	free(self);
}

struct sink branch_list_sink(struct branch_list_sink *list)
{
	return (struct sink){list, open_listing, take_element, .close = close_listing};
}

uint64_t branch_list_sink_finish(struct branch_list_sink *list)
{
	write_entries(list);
	return list->unlisted;
}
