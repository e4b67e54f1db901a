#include "decode/modes.h"

#include "listing/elements.h"
#include "listing/packets.h"
#include "stack/stacks.h"

static struct sink open_packets(struct setting *setting)
{
	return packet_listing_open(setting->catalog.out,
				   setting->options->engine == ENGINE_OPENCSD);
}

static struct sink open_elements(struct setting *setting)
{
	return element_listing(&setting->catalog);
}

struct stacking {
	struct layout layout;
	struct stacks *stacks;
	struct sink inner;
};

static uint32_t image_id(void *catalog, struct image *image)
{
	return catalog_id(catalog, image);
}

static void *open_stacked_strand(void *self, const struct unit *unit, const struct chunk *chunk)
{
	const struct sink *inner = &((struct stacking *)self)->inner;

	return inner->open(inner->self, unit, chunk);
}

static struct sink open_stacks(struct setting *setting)
{
	const struct decode_options *options = setting->options;
	struct stacking *stacking = must_calloc(1, sizeof *stacking);
	struct stack_output output = {options->stack_ranges ? STACK_RANGES : STACK_COUNTS,
				      setting->catalog.out, &setting->catalog, image_id};

	if (options->emit == EMIT_CALLS)
		output.records = STACK_CALLS;
	stacking->layout = layout_of_binaries(space_symbols(setting->world.space));
	stacking->stacks = stacks_new(&stacking->layout, &output);
	stacking->inner = stacks_sink(stacking->stacks);
	return (struct sink){stacking, open_stacked_strand, stacking->inner.element,
			     stacking->inner.close};
}

static void tell_stacks_of_gap(void *self, enum gap_reason reason)
{
	stacks_gap(((struct stacking *)self)->stacks, reason);
}

static void finish_stacks(void *self)
{
	stacks_finish(((struct stacking *)self)->stacks);
}

static void close_stacks(void *self)
{
	struct stacking *stacking = self;

	stacks_free(stacking->stacks);
	layout_of_binaries_free(&stacking->layout);
	free(stacking);
}

static const struct mode packets = {.open = open_packets, .close = free, .reader = &packet_lister};
static const struct mode elements = {.open = open_elements};
static const struct mode stacks = {.open = open_stacks,
				   .gap = tell_stacks_of_gap,
				   .finish = finish_stacks,
				   .close = close_stacks,
				   .merges_units = true};

const struct mode *mode_for(const struct decode_options *options)
{
	static const struct mode *const by_emit[] = {
		[EMIT_PACKETS] = &packets,
		[EMIT_ELEMENTS] = &elements,
		[EMIT_CALLS] = &stacks,
		[EMIT_ATOMS] = NULL,
	};

	return options->stacks || options->stack_ranges ? &stacks : by_emit[options->emit];
}
