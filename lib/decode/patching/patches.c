#include "decode/patching/patches.h"

#include "arm/a64.h"
#include "base/bytes.h"
#include "base/number.h"
#include "base/search.h"
#include "image/patch_tables.h"

/* A lead of this many runs settles a switch. One would do, if trace were never damaged. */
enum { SURE_VOTES = 4, SURE_HINTS = 16 };

enum { LONGEST_SITE = 255 };

#define A64_NOP 0xd503201fU
#define A64_B 0x14000000U

struct named_switch {
	struct {
		uint64_t value;
		const struct image *module; /* that defines the key */
		const char *import;	    /* of a key that vmlinux does not define; shared */
		uint32_t capability;
		uint16_t kind, in_kcore;
	} key;
	struct patch_switch *owner;
};

struct image_sites {
	struct image *key;
	patch_sites sites;
};

struct known_code {
	struct {
		const uint8_t *bytes;
		uint64_t size;
	} key;
	struct patchable *code; /* or NULL */
};

struct kernel_patches {
	struct maps *maps;
	struct table switches, images, code;
	bool has_globals, unchecked;
	struct kernel_globals globals;
	struct names imports;
};

struct kernel_patches *kernel_patches_new(struct maps *maps)
{
	struct kernel_patches patches = {maps, TABLE_OF(struct named_switch),
					 TABLE_OF(struct image_sites),
					 .code = TABLE_OF(struct known_code)};

	return must_memdup(&patches, sizeof patches);
}

static void patchable_free(struct patchable *code)
{
	if (!code)
		return;
	VEC_FREE(&code->patches);
	free(code->sites);
	free(code->believed);
	free(code);
}

void kernel_patches_free(struct kernel_patches *patches)
{
	TABLE_EACH (struct named_switch, named, &patches->switches)
		free(named->owner);
	TABLE_EACH (struct image_sites, image, &patches->images)
		VEC_FREE(&image->sites);
	TABLE_EACH (struct known_code, known, &patches->code)
		patchable_free(known->code);
	table_free(&patches->switches);
	table_free(&patches->images);
	table_free(&patches->code);
	kernel_globals_free(&patches->globals);
	names_free(&patches->imports);
	free(patches);
}

static const patch_sites *sites_of(struct kernel_patches *patches, struct image *image)
{
	struct image *vmlinux = maps_kernel_image(patches->maps);
	bool added;
	struct image_sites *known = table_add(&patches->images, (const void *)&image, &added);

	if (vmlinux && !patches->has_globals)
		kernel_globals_read(&patches->globals, vmlinux);
	patches->has_globals |= vmlinux != NULL;
	if (added)
		known->sites = patch_tables_read(image, &patches->globals);
	return &known->sites;
}

/* A stretch of code that is getting its patches. */
struct builder {
	struct kernel_patches *all;
	const struct code *source;
	struct patchable *code;
};

static struct patch_switch *switch_of(const struct builder *builder, const struct patch_site *site)
{
	struct kernel_patches *all = builder->all;
	const struct image *image = builder->source->image;
	const bool in_kcore = builder->code->from_kcore;
	struct named_switch wanted = {.key = {site->cause.value, .capability = site->capability,
					      .kind = site->kind, .in_kcore = in_kcore}};
	struct named_switch *named;
	uint64_t imported;

	if (site->cause.import && kernel_globals_find(&all->globals, site->cause.import, &imported))
		wanted.key.value += imported;
	else if (site->cause.import)
		wanted.key.import = names_share(&all->imports, site->cause.import);
	else if (site->kind != PATCH_ALTERNATIVE && image_name(image)->kind == IMAGE_MODULE)
		wanted.key.module = image;
	named = table_add(&all->switches, &wanted.key, NULL);
	if (!named->owner) {
		named->owner = must_calloc(1, sizeof *named->owner);
		named->owner->is_key = site->kind == PATCH_STATIC_KEY;
		named->owner->in_kcore = named->owner->known = named->owner->settled = in_kcore;
	}
	return named->owner;
}

static bool same_flow(uint32_t left, uint32_t right)
{
	const struct a64_instruction a = a64_classify(left, true), b = a64_classify(right, true);

	return a.class == b.class && a.branch == b.branch && a.displacement == b.displacement;
}

/* The opcode of a direct branch with another displacement. */
static uint32_t retargeted(uint32_t opcode, uint64_t displacement)
{
	const bool is_long = (opcode & 0x7c000000) == A64_B;
	const bool tests_bit = (opcode & 0x7e000000) == 0x36000000;
	const uint32_t mask = is_long ? 0x3ffffff : (tests_bit ? 0x3fff : 0x7ffff) << 5;

	return (opcode & ~mask) | ((uint32_t)(displacement / 4) << (is_long ? 0 : 5) & mask);
}

/* From a site to its replacement or target. */
static uint64_t distance_to_other(const struct builder *builder, const struct patch_site *site)
{
	uint64_t from = 0, to = 0;

	image_vaddr(builder->source->image, site->offset, &from);
	image_vaddr(builder->source->image, site->other, &to);
	return to - from;
}

/* A branch that leaves the replacement keeps its target when it is copied. */
static uint32_t replacement(const struct builder *builder, const struct patch_site *site,
			    uint32_t into)
{
	const uint8_t *file = builder->source->bytes - builder->source->offset;
	const uint32_t opcode = load_u32(file + site->other + into);
	const struct a64_instruction found = a64_classify(opcode, false);
	const uint64_t displacement = (uint64_t)(int64_t)found.displacement;

	if (found.class != A64_BRANCH || branch_is_indirect(found.branch) ||
	    into + displacement <= site->size)
		return opcode;
	return retargeted(opcode, displacement + distance_to_other(builder, site));
}

/* False if the code has neither of a static key's two instructions, as under a kprobe. */
static bool flip_key(const struct builder *builder, const struct patch_site *site,
		     struct patch *patch)
{
	const uint32_t present = load_u32(builder->code->bytes + patch->at);
	const uint32_t branch = retargeted(A64_B, distance_to_other(builder, site));

	patch->opcode = present == branch ? A64_NOP : branch;
	patch->when = builder->code->from_kcore || (present == branch) == site->branches_when_off;
	return present == branch || present == A64_NOP;
}

static void add_site(const struct builder *builder, const struct patch_site *site)
{
	struct patchable *code = builder->code;

	for (uint32_t into = 0; into < site->size; into += 4) {
		const uint64_t at = site->offset + into - builder->source->offset;
		struct patch patch = {(uint32_t)at, A64_NOP, site->order, true, NULL};

		if (at % 4 || at / 4 >= code->size / 4 ||
		    (site->kind == PATCH_STATIC_KEY && !flip_key(builder, site, &patch)))
			continue;
		if (site->kind == PATCH_ALTERNATIVE)
			patch.opcode = replacement(builder, site, into);
		if (same_flow(patch.opcode, load_u32(code->bytes + at)) &&
		    !patchable_has_site(code, at))
			continue;
		patch.owner = switch_of(builder, site);
		VEC_PUSH(&code->patches, patch);
		code->sites[at / 32] |= 1U << (at / 4 % 8);
	}
}

DEFINE_ORDER(compare_patches, struct patch, at, order)

static struct patchable *build(struct kernel_patches *all, const struct code *source)
{
	const struct binary *core = image_core(source->image);
	const bool from_kcore =
		core && (uintptr_t)source->bytes - (uintptr_t)core->bytes < core->size;
	const patch_sites *sites = sites_of(all, source->image);
	struct builder builder = {all, source, NULL};
	size_t i;

	if (!sites->count && !from_kcore)
		return NULL;
	builder.code = must_malloc(sizeof *builder.code);
	*builder.code = (struct patchable){source->bytes, source->size, from_kcore,
					   .sites = must_calloc(source->size / 32 + 1, 1)};
	VEC_PARTITION(i, site, sites, site->offset + LONGEST_SITE < source->offset);
	/* kcore has its alternatives applied. */
	for (; i < sites->count && sites->items[i].offset < source->offset + source->size; i++)
		if (!from_kcore || sites->items[i].kind == PATCH_STATIC_KEY)
			add_site(&builder, &sites->items[i]);
	VEC_SORT(&builder.code->patches, compare_patches);
	return builder.code;
}

struct patchable *kernel_patches_find(struct kernel_patches *patches, const struct code *code)
{
	const struct known_code wanted = {.key = {code->bytes, code->size}};
	const enum image_kind kind = code->bytes ? image_name(code->image)->kind : IMAGE_FILE;
	struct known_code *known;
	bool added;

	if ((kind != IMAGE_KERNEL && kind != IMAGE_MODULE) || code->poked ||
	    code->size > UINT32_MAX)
		return NULL;
	known = table_add(&patches->code, &wanted.key, &added);
	if (added)
		known->code = build(patches, code);
	return known->code;
}

const struct patch *patchable_site(const struct patchable *code, uint64_t at)
{
	size_t first;

	VEC_PARTITION(first, patch, &code->patches, patch->at < at);
	return &code->patches.items[first];
}

const uint8_t *patchable_believed(struct patchable *code)
{
	if (code->from_kcore || !code->patches.count)
		return code->bytes;
	if (code->believed)
		return code->believed;
	code->believed = must_memdup(code->bytes, code->size);
	VEC_EACH (patch, &code->patches)
		if (patch->owner->known && patch->owner->on == patch->when)
			memcpy(code->believed + patch->at, &patch->opcode, sizeof patch->opcode);
	return code->believed;
}

/* A key may really have had both states, but a capability has one. */
static void count_votes(struct patch_switch *owner, uint32_t lead_needed)
{
	const bool on = owner->votes[true] > owner->votes[false];
	const uint32_t against = owner->votes[!on], lead = owner->votes[on] - against;

	owner->on = on;
	owner->known = lead || against;
	owner->settled =
		lead >= lead_needed && (!against || (!owner->is_key && lead >= SURE_VOTES));
}

bool patch_switch_vote(struct patch_switch *owner, bool on)
{
	const bool contradicts = owner->settled && owner->on != on;

	owner->votes[on]++;
	if (!owner->in_kcore)
		count_votes(owner, SURE_VOTES);
	return !contradicts;
}

bool patch_switch_is_fixed(const struct patch_switch *owner)
{
	return !owner->is_key && owner->votes[owner->on] >= SURE_VOTES;
}

static void count_hints(struct patch_switch *owner)
{
	const bool on = owner->hints[true] > owner->hints[false];

	if (owner->known || owner->hints[on] < SURE_HINTS ||
	    owner->hints[!on] > owner->hints[on] / SURE_HINTS)
		return;
	owner->on = on;
	owner->known = owner->settled = true;
}

void kernel_patches_settle(struct kernel_patches *patches)
{
	TABLE_EACH (struct named_switch, named, &patches->switches) {
		if (!named->owner->in_kcore)
			count_votes(named->owner, 1);
		count_hints(named->owner);
		named->owner->inferred = false;
	}
}

void kernel_patches_note_unchecked(struct kernel_patches *patches)
{
	patches->unchecked = true;
}

void kernel_patches_report(struct kernel_patches *patches, struct stream *stream)
{
	struct inference inference = {.reason = INFERRED_KERNEL_PATCHES};
	struct inference flipped = {.reason = INFERRED_FLIPPED_KEYS};

	TABLE_EACH (struct named_switch, named, &patches->switches)
		(named->owner->in_kcore ? &flipped : &inference)->count +=
			atomic_exchange(&named->owner->inferred, false);
	stream_inference(stream, &inference);
	stream_inference(stream, &flipped);
	stream_inference(stream, &(struct inference){.reason = INFERRED_UNPATCHED_KERNEL,
						     .count = patches->unchecked});
	patches->unchecked = false;
}
