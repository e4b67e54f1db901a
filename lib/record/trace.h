/* The aux and trace records: pieces of a chunk. */
#ifndef RECORD_TRACE_H
#define RECORD_TRACE_H

#include "base/table.h"
#include "record/writer.h"

struct chunk {
	uint64_t number;
	int32_t cpu, tid, session; /* -1 if absent */
	uint64_t start_time;	   /* 0 if absent */
	uint64_t time;		   /* UINT64_MAX if absent */
	uint64_t next_start_time;  /* no later chunk starts before it; 0 if absent */
};

enum aux_format { AUX_FRAMED, AUX_PORT, AUX_RAW };

struct cpu_tid {
	int32_t cpu, tid;
};

/* All but the data, which is field_bytes(record, "data"). */
struct piece {
	struct chunk chunk;
	enum aux_format format; /* AUX_RAW in a trace record */
	uint32_t unit;		/* if raw */
	uint64_t sink;		/* if not */
	uint64_t position;
	bool more;
	bool barrier;			/* in a trace record */
	const struct cpu_tid *cpu_tids; /* to write in an aux record */
	size_t cpu_tid_count;
	int32_t cpu_tid; /* to write in a trace record, or 0; it is read as the chunk's `tid` */
};

/* A chunk with every optional field absent. */
struct chunk chunk_default(uint64_t number);

/* Reads either record. */
int piece_read(const struct record *record, struct piece *piece, struct error *error);

/* Adds those of an aux record to a table of struct cpu_tid, whose key is the CPU. */
void piece_read_cpu_tids(const struct record *record, struct table *cpu_tids);

/* These start a record; add "data" with write_bytes() or write_value(), then writer_end(). */
void piece_begin_aux(struct writer *writer, const struct piece *piece);
void piece_begin_trace(struct writer *writer, const struct piece *piece);

#endif
