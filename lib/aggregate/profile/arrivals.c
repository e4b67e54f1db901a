#include "aggregate/profile/arrivals.h"

#include "base/number.h"
#include "base/search.h"
#include "image/symbol/stubs.h"

enum {
	STUB_SIZE_LIMIT = 32, /* bytes from its entry to its branch */
	STUB_CHAIN_LIMIT = 8,
};

struct foreign_target {
	const char *key; /* its symbol */
	uint64_t offset;
};

static void add_arrivals(const struct profile_image *source)
{
	VEC_EACH (branch, &source->branches) {
		if (!branch->to_image || branch->to_image == source ||
		    branch->kind == BRANCH_RETURN || branch->kind == BRANCH_EXCEPTION_RETURN)
			continue;
		struct profile_arrival *arrival =
			table_add(&branch->to_image->arrivals, &branch->to, NULL);

		arrival->count = add_saturating(arrival->count, branch->count);
	}
}

/* A shared library calls its own functions through the PLT, which an address filter may hide. */
const char *arrivals_behind_plt(const struct profile *profile, const char *symbol)
{
	char *bare;

	if (!symbol || !text_ends_with(symbol, PLT_SUFFIX))
		return symbol;
	bare = must_strndup(symbol, strlen(symbol) - strlen(PLT_SUFFIX));
	symbol = names_text(&profile->names, names_find(&profile->names, bare));
	free(bare);
	return symbol;
}

/* The first call through a lazily bound PLT entry reaches the function from the dynamic linker. */
static bool find_lazy_target(const struct profile *profile, const struct table *foreign,
			     const char *stub, uint64_t *target)
{
	const char *symbol = arrivals_behind_plt(profile, stub);
	const struct foreign_target *found =
		symbol == stub ? NULL : table_find(foreign, (const void *)&symbol);

	if (found)
		*target = found->offset;
	return found;
}

/* A stub has one branch. That to the head of the PLT only leads to the dynamic linker. */
static bool find_target(const struct profile_image *image, uint64_t stub, uint64_t *target)
{
	size_t first;

	VEC_PARTITION(first, branch, &image->branches, branch->from < stub);
	for (size_t i = first; i < image->branches.count; i++) {
		const struct profile_branch *branch = &image->branches.items[i];

		if (branch->from != image->branches.items[first].from ||
		    branch->from - stub >= STUB_SIZE_LIMIT ||
		    profile_symbol(image, branch->from) != profile_symbol(image, stub))
			break;
		if (branch->to_image != image)
			continue;
		const char *symbol = profile_symbol(image, branch->to);

		*target = branch->to;
		if (!symbol || !text_starts_with(symbol, ".plt"))
			return true;
	}
	return false;
}

static bool runs_on(const struct profile_place *stub, uint64_t *target)
{
	*target = stub->key + BTI_THUNK_SIZE;
	return symbol_is_bti_thunk(stub->symbol);
}

static void find_stubs(const struct profile *profile, struct profile_image *image)
{
	struct table foreign = TABLE_OF(struct foreign_target);
	uint64_t target;

	TABLE_EACH (const struct profile_arrival, arrival, &image->arrivals) {
		const char *symbol = profile_symbol(image, arrival->key);
		bool added = false;
		struct foreign_target *known =
			symbol ? table_add(&foreign, (const void *)&symbol, &added) : NULL;

		if (known)
			known->offset = added ? arrival->key : min_u64(known->offset, arrival->key);
	}
	TABLE_EACH (const struct profile_place, place, &image->places)
		if (symbol_is_stub(place->symbol) &&
		    (find_target(image, place->key, &target) ||
		     find_lazy_target(profile, &foreign, place->symbol, &target) ||
		     runs_on(place, &target)))
			((struct profile_stub *)table_add(&image->stubs, &place->key, NULL))
				->target = target;
	table_free(&foreign);
}

void arrivals_find(struct profile *profile)
{
	VEC_EACH (image, &profile->images)
		add_arrivals(*image);
	VEC_EACH (image, &profile->images)
		find_stubs(profile, *image);
}

uint64_t arrivals_behind_stubs(const struct profile_image *image, uint64_t offset)
{
	const struct profile_stub *stub;

	for (int i = 0; i < STUB_CHAIN_LIMIT && (stub = table_find(&image->stubs, &offset)); i++)
		offset = stub->target;
	return offset;
}
