#include "decode/modes.h"

#include "decode/callstack/stacks.h"
#include "decode/listing/elements.h"
#include "decode/listing/packets.h"
#include "decode/replay/branch_list_sink.h"

#include <inttypes.h>

static struct sink open_packets(struct setting *setting)
{
	return packet_listing_open(setting->catalog.out,
				   setting->options->engine == ENGINE_OPENCSD);
}

static struct sink open_elements(struct setting *setting)
{
	return element_listing(&setting->catalog);
}

static uint32_t image_id(void *catalog, struct image *image)
{
	return catalog_id(catalog, image);
}

static struct sink open_stacks(struct setting *setting)
{
	const struct decode_options *options = setting->options;
	struct layout layout = layout_of_binaries(space_symbols(setting->world.space));
	struct stack_output output = {options->stack_ranges ? STACK_RANGES : STACK_COUNTS,
				      setting->catalog.out, &setting->catalog, image_id};

	if (options->emit == EMIT_CALLS)
		output.records = STACK_CALLS;
	return stacks_sink(stacks_new(&layout, &output));
}

static void tell_stacks_of_gap(void *stacks, enum gap_reason reason)
{
	stacks_gap(stacks, reason);
}

static void finish_stacks(void *stacks, struct stream *stream)
{
	(void)stream;
	stacks_finish(stacks);
}

static void close_stacks(void *stacks)
{
	stacks_free(stacks);
}

static struct sink open_atoms(struct setting *setting)
{
	return lister_sink(lister_new(setting->catalog.out));
}

static void finish_atoms(void *lister, struct stream *stream)
{
	uint64_t unlisted = lister_finish(lister);

	if (!unlisted)
		return;
	stream_total(stream, "unlisted_instructions", unlisted);
	remark("%" PRIu64
	       " instructions do not fit a branch list: no branch was traced after them, "
	       "or their code is not as in an ELF file",
	       unlisted);
}

static void close_atoms(void *lister)
{
	lister_free(lister);
}

static const struct mode packets = {.open = open_packets, .close = free, .reader = &packet_lister};
static const struct mode elements = {.open = open_elements};
static const struct mode atoms = {
	.open = open_atoms, .finish = finish_atoms, .close = close_atoms, .merges_units = true};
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
		[EMIT_ATOMS] = &atoms,
	};

	return options->stacks || options->stack_ranges ? &stacks : by_emit[options->emit];
}
