#include "decode/modes.h"

#include "decode/callstack/mode.h"
#include "decode/listing/elements.h"
#include "decode/listing/packets.h"
#include "decode/replay/branch_list_sink.h"

#include <inttypes.h>

static struct sink open_packets(struct mode_context *shared)
{
	return packet_listing_open(shared->image_ids.out,
				   shared->options->engine == ENGINE_OPENCSD);
}

static struct sink open_elements(struct mode_context *shared)
{
	return element_listing(&shared->image_ids, false);
}

static struct sink open_atoms(struct mode_context *shared)
{
	return branch_list_sink(branch_list_sink_new(shared->image_ids.out));
}

static void write_atoms(void *list, struct stream *stream)
{
	(void)stream;
	branch_list_sink_finish(list);
}

static void finish_atoms(void *list, struct stream *stream)
{
	uint64_t unlisted = branch_list_sink_finish(list);

	if (!unlisted)
		return;
	stream_total(stream, "unlisted_instructions", unlisted);
	remark("%" PRIu64
	       " instructions do not fit a branch list: no branch was traced after them, "
	       "or their code is not as in an ELF file",
	       unlisted);
}

static void close_atoms(void *list)
{
	branch_list_sink_free(list);
}

static const struct mode packets = {.open = open_packets, .close = free, .reader = &packet_lister};
static const struct mode elements = {.open = open_elements};
static const struct mode atoms = {.open = open_atoms,
				  .window = write_atoms,
				  .finish = finish_atoms,
				  .close = close_atoms,
				  .merges_units = true};

const struct mode *mode_for(const struct decode_options *options)
{
	static const struct mode *const by_emit[] = {
		[EMIT_PACKETS] = &packets,   [EMIT_ELEMENTS] = &elements,
		[EMIT_CALLS] = &stacks_mode, [EMIT_HISTORY] = &stacks_mode,
		[EMIT_ATOMS] = &atoms,
	};

	return options->stacks || options->stack_ranges ? &stacks_mode : by_emit[options->emit];
}
