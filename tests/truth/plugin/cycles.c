#include "cycles.h"

unsigned cycles_of_opcode(uint32_t opcode)
{
	if ((opcode & 0x7fe0f800) == 0x1ac00800) /* UDIV, SDIV */
		return 12;
	if ((opcode & 0x0a400000) == 0x08400000) /* the loads and stores with bit 22 set */
		return 3;
	return 1;
}

void cycles_spend(struct cycles *cycles, uint64_t place, uint64_t amount)
{
	cycles->counter += amount;
	cycles->elapsed += amount;
	cycles->uncounted[cycles->uncounted_count].place = place;
	cycles->uncounted[cycles->uncounted_count++].cycles = amount;
}

void cycles_commit(struct cycles *cycles, struct encoder *encoder)
{
	if (cycles->counter < cycles->threshold)
		return;
	if (cycles->counting && cycles->counter < CYCLE_COUNTER_LIMIT) {
		encoder_cycle_count(encoder, cycles->counter - cycles->threshold);
		for (unsigned i = 0; i < cycles->uncounted_count; i++)
			*tally_counter(&cycles->known, cycles->uncounted[i].place, 0) +=
				cycles->uncounted[i].cycles;
	} else {
		encoder_unknown_cycle_count(encoder);
		++*tally_counter(&cycles->known, CYCLES_UNKNOWN_COUNTS, 0);
	}
	cycles->counting = true;
	cycles->counter = cycles->uncounted_count = 0;
}

void cycles_start_slice(struct cycles *cycles)
{
	cycles->counting = false;
	cycles->counter = cycles->elapsed = cycles->uncounted_count = 0;
}
