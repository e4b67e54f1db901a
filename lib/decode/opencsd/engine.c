#include "decode/opencsd/engine.h"

#include "decode/opencsd/etmv3_ptm.h"
#include "decode/opencsd/etmv3_ptm_packets.h"
#include "decode/opencsd/etmv4.h"

struct chosen_engine {
	const struct engine *engine;
	void *decoder;
};

static void *open_decoder(void *shared, struct trace_stream *trace)
{
	struct chosen_engine *choice = must_malloc(sizeof *choice);

	choice->engine =
		etmv3_or_ptm(&trace->unit) ? &opencsd_etmv3_ptm_engine : &opencsd_etmv4_engine;
	choice->decoder = choice->engine->open(shared, trace);
	return choice;
}

static size_t feed(void *decoder, const uint8_t *bytes, size_t size, uint64_t position, bool last)
{
	struct chosen_engine *choice = decoder;

	return choice->engine->feed(choice->decoder, bytes, size, position, last);
}

static void close_decoder(void *decoder)
{
	struct chosen_engine *choice = decoder;

	choice->engine->close(choice->decoder);
	free(choice);
}

const struct engine opencsd_engine = {open_decoder, feed, close_decoder};
