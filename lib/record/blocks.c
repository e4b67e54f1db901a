#include "record/blocks.h"

#include "record/cells.h"

enum { CELL_AT, CELL_SIZE, CELL_ID, CELL_FLAGS, CELL_COUNT };

int block_range_read(const struct record *record, struct names *names, struct block_range *range,
		     struct error *error)
{
	uint64_t end = 0;

	*range = (struct block_range){.entry = field_address(record, "entry"),
				      .start = field_address(record, "start")};
	VALUE_EACH (symbol, record, "symbols")
		VEC_PUSH(&range->symbols,
			 names_share(names, value_text(record, "symbols", &symbol.item)));
	VALUE_EACH (block, record, "blocks") {
		uint32_t cells[CELL_COUNT] = {0};

		if (!value_cells(record, "blocks", &block.item, cells, CELL_COUNT))
			record_reject(record, "blocks", "arrays of four numbers");
		if (cells[CELL_AT] < end)
			record_reject(record, "blocks", "in order, without overlap");
		end = (uint64_t)cells[CELL_AT] + cells[CELL_SIZE];
		VEC_PUSH(&range->blocks, (struct basic_block){cells[CELL_AT], cells[CELL_SIZE],
							      cells[CELL_ID], cells[CELL_FLAGS]});
	}
	if (range->start > UINT64_MAX - end)
		record_reject(record, "blocks", "within the address space");
	return record_check(record, error);
}

void block_range_write(const struct block_range *range, uint64_t image, struct writer *writer)
{
	writer_begin(writer, "blocks");
	write_number(writer, "image", image);
	write_array(writer, "symbols");
	VEC_EACH (symbol, &range->symbols)
		write_text(writer, NULL, *symbol);
	write_array_end(writer);
	write_address(writer, "entry", range->entry);
	write_address(writer, "start", range->start);
	write_array(writer, "blocks");
	VEC_EACH (block, &range->blocks)
		write_cells(writer, (uint32_t[]){block->at, block->size, block->id, block->flags},
			    CELL_COUNT);
	write_array_end(writer);
	writer_end(writer);
}

void block_range_free(struct block_range *range)
{
	VEC_FREE(&range->symbols);
	VEC_FREE(&range->blocks);
}
