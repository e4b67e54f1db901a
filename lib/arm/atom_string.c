#include "arm/atom_string.h"

#include "base/memory.h"

struct atoms_of_header atoms_of_header;

static __attribute__((constructor)) void fill_atoms_of_header(void)
{
	for (size_t i = 0; i < COUNT_OF(atoms_of_header.marked); i++) {
		const uint32_t marked = packet_atoms[i], count = atoms_count(marked);

		atoms_of_header.atoms[FIRST_ATOM_HEADER + i] = marked - (1U << count);
		atoms_of_header.counts[FIRST_ATOM_HEADER + i] = (uint8_t)count;
		atoms_of_header.marked[i] = marked <= UINT8_MAX ? (uint8_t)marked : 0;
	}
}
