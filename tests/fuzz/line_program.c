/* Any bytes as a DWARF line program: whatever sequences come of them must be in order. */
#include "resolve/dwarf/line_program.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct line_program program = {0};

	line_program_run(&program, (struct cursor){.at = bytes, .left = size});
	VEC_EACH (sequence, &program.sequences) {
		const struct line_row *rows = program.rows.items + sequence->first;

		for (size_t i = 0; i < sequence->count; i++)
			if (rows[i].address > rows[i + 1].address)
				abort();
		if (rows[0].address != sequence->start ||
		    rows[sequence->count].address != sequence->end)
			abort();
	}
	line_program_free(&program);
	return 0;
}
