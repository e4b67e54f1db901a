#include "decode/patching/kernel_reader.h"

#include "base/bytes.h"
#include "base/number.h"

void kernel_reader_free(struct kernel_reader *reader)
{
	VEC_FREE(&reader->stretches);
}

void kernel_reader_move(struct kernel_reader *reader, uint64_t address)
{
	struct decode_context *decode = reader->decode;
	struct kernel_stretch *here = &reader->here;
	struct interval lasts;

	VEC_EACH (known, &reader->stretches) {
		if (address - known->code.start < known->code.size) {
			*here = *known;
			return;
		}
	}
	pthread_mutex_lock(&decode->lock);
	if (maps_code(decode->maps, NO_TASK, reader->when, address, &here->code, &lasts) !=
	    MAPS_FOUND)
		here->code.bytes = NULL;
	here->patchable = kernel_patches_find(decode->patches, &here->code);
	pthread_mutex_unlock(&decode->lock);
	here->lasts = !lasts.from && lasts.until == UINT64_MAX;
	VEC_PUSH(&reader->stretches, *here);
}

struct scanned_block kernel_reader_scan(const struct kernel_reader *reader, const uint8_t *first)
{
	const struct kernel_stretch *here = &reader->here;
	const uint64_t start = (uint64_t)(first - here->code.bytes);
	const uint64_t most = min_u64((here->code.size - start) / 4 - 1, UINT16_MAX);

	for (uint64_t plain = 0;; plain++) {
		const uint32_t opcode = load_u32(first + 4 * plain);
		const bool is_site =
			here->patchable && patchable_has_site(here->patchable, start + 4 * plain);
		struct a64_instruction found = {.class = A64_PLAIN};

		if (a64_may_end_block(opcode))
			found = a64_classify(opcode, reader->wfx_is_p0);
		if (is_site || found.class != A64_PLAIN || plain == most)
			return (struct scanned_block){
				first,	 found.displacement, (uint16_t)plain,	   found.class,
				is_site, reader->wfx_is_p0,  (uint8_t)found.branch};
	}
}
