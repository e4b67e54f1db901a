#include "decode/replay/branch_list_sink.h"

#include "base/table.h"
#include "decode/replay/file_walk.h"
#include "record/atoms.h"

struct entry {
	struct entry_key {
		struct image *image;
		uint64_t vaddr;
		uint32_t thumb, length;
		uint8_t atoms[LISTER_ENTRY_LIMIT / 8];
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

struct lister {
	struct writer *out;
	struct opencsd_walker *walker;
	struct table entries;
	struct table fragments;
	size_t waiting; /* fragments that are not used */
	uint64_t unlisted;
};

struct listing {
	struct lister *lister;
	int32_t tid;
	struct entry_key entry;
	struct waymark next; /* where a replay of the entry would go on */
};

struct lister *lister_new(struct writer *out)
{
	struct lister lister = {.out = out,
				.walker = route_walker_new(),
				.entries = TABLE_OF(struct entry),
				.fragments = TABLE_OF(struct fragment)};

	return must_memdup(&lister, sizeof lister);
}

void lister_free(struct lister *lister)
{
	opencsd_walker_free(lister->walker);
	table_free(&lister->entries);
	table_free(&lister->fragments);
	free(lister);
}

static void write_entries(struct lister *lister)
{
	TABLE_EACH (const struct entry, entry, &lister->entries) {
		const struct image_name *name = image_name(entry->key.image);
		char atoms[LISTER_ENTRY_LIMIT + 1] = "";

		for (uint32_t i = 0; i < entry->key.length; i++)
			atoms[i] = entry->key.atoms[i / 8] >> i % 8 & 1 ? 'E' : 'N';
		atoms_write(lister->out, &(struct atoms_record){
						 .path = name->path,
						 .build_id = name->build_id,
						 .kind = image_kind_name(name->kind),
						 .vaddr = entry->key.vaddr,
						 .thumb = entry->key.thumb,
						 .atoms = atoms,
						 .count = entry->count,
					 });
	}
	table_free(&lister->entries);
}

static void end_entry(struct listing *listing)
{
	struct lister *lister = listing->lister;

	if (!listing->entry.length)
		return;
	((struct entry *)table_add(&lister->entries, &listing->entry, NULL))->count++;
	listing->entry = (struct entry_key){0};
	if (lister->entries.count == LISTER_TABLE_LIMIT)
		write_entries(lister);
}

static void add_atom(struct listing *listing, struct waymark at, const struct opencsd_block *block,
		     bool taken)
{
	struct entry_key *entry = &listing->entry;

	if (at.image != listing->next.image || at.vaddr != listing->next.vaddr ||
	    at.isa != listing->next.isa || entry->length == LISTER_ENTRY_LIMIT)
		end_entry(listing);
	if (!entry->length)
		*entry = (struct entry_key){at.image, at.vaddr, .thumb = at.isa == ISA_T32};
	entry->atoms[entry->length / 8] |= (uint8_t)(taken << entry->length % 8);
	entry->length++;
	listing->next = at;
	/* simpleperf loses its way after an ISB. */
	if (!route_pass(&listing->next, block, taken) || !block->is_branch)
		end_entry(listing);
}

static void drop_fragments(struct lister *lister)
{
	table_free(&lister->fragments);
	lister->waiting = 0;
}

/* A fragment counts as unlisted for as long as it waits. */
static void keep_fragment(struct lister *lister, const struct fragment *fragment)
{
	struct fragment *kept;

	if (lister->fragments.count == LISTER_TABLE_LIMIT)
		drop_fragments(lister);
	kept = table_add(&lister->fragments, &fragment->key, NULL);
	lister->waiting += !kept->image;
	*kept = *fragment;
}

/* The range, with whatever led into it. */
static struct fragment whole_range(const struct listing *listing, const struct element *element)
{
	const struct place *first = &element->range.first;
	struct lister *lister = listing->lister;
	struct fragment whole = {{first->addr, listing->tid},
				 first->image,
				 first->offset,
				 element->range.size,
				 element->range.insns};
	struct fragment *before =
		lister->waiting ? table_find(&lister->fragments, &whole.key) : NULL;

	whole.key.resume += whole.size;
	lister->unlisted += whole.insns;
	if (before && before->image == whole.image &&
	    before->offset + before->size == whole.offset) {
		whole.offset = before->offset;
		whole.size += before->size;
		whole.insns += before->insns;
		before->image = NULL;
		lister->waiting--;
	}
	return whole;
}

static void take_range(struct listing *listing, const struct element *element)
{
	struct lister *lister = listing->lister;
	struct fragment whole = whole_range(listing, element);
	struct waymark at = {whole.image, 0, element->range.isa};
	enum range_ending ending = element->range.ending;
	struct opencsd_block block;
	uint64_t offset;

	if (image_name(whole.image)->kind == IMAGE_MEMORY ||
	    !image_vaddr(whole.image, whole.offset, &at.vaddr) ||
	    !route_block(lister->walker, &at, &block, &offset))
		return;
	if (ending == ENDS_CUT || (ending == ENDS_WAYPOINT && whole.size < block.size)) {
		keep_fragment(lister, &whole);
	} else if (block.has_atom && whole.size == block.size &&
		   (ending != ENDS_NOT_TAKEN || block.conditional)) {
		add_atom(listing, at, &block, ending != ENDS_NOT_TAKEN);
		lister->unlisted -= whole.insns;
	}
}

static void take_element(void *self, const struct element *element)
{
	struct listing *listing = self;

	if (element->kind == ELEMENT_RANGE)
		take_range(listing, element);
	else if (element->kind == ELEMENT_CONTEXT)
		listing->tid = element->context.tid;
}

static void *open_listing(void *self, const struct unit *unit, const struct chunk *chunk)
{
	struct listing listing = {.lister = self, .tid = chunk->tid};

	(void)unit;
	return must_memdup(&listing, sizeof listing);
}

static void close_listing(void *self)
{
	end_entry(self);
	free(self);
}

struct sink lister_sink(struct lister *lister)
{
	return (struct sink){lister, open_listing, take_element, close_listing, NULL};
}

uint64_t lister_finish(struct lister *lister)
{
	write_entries(lister);
	return lister->unlisted;
}
