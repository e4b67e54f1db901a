/* Steps through a run of records, decompressing and joining them, and skipping bulk payloads. */
#ifndef SPLIT_PERF_SCAN_H
#define SPLIT_PERF_SCAN_H

#include "base/decompress.h"
#include "split/input/input.h"
#include "split/perf/format.h"

/* The most of a pipe that may wait in memory for the end of a round, in MiB. */
enum { PERF_WAITING_LIMIT = 4096 };

struct perf_record {
	uint32_t type;
	uint16_t misc;
	bool joined;		    /* from SPLIT records, which were visited too */
	struct cursor body;	    /* after the header; valid during the visit */
	struct file_extent place;   /* in the file; of the outer record, if it was inside one */
	struct file_extent payload; /* the bytes that follow an AUXTRACE record */
	struct buffer *memory; /* of a pipe's payload, which the visitor may swap for another */
};

/* Only a finished file says where its records end. */
enum perf_layout {
	PERF_LAYOUT_FILE,
	PERF_LAYOUT_PIPE,
	PERF_LAYOUT_UNFINISHED, /* the recorder died before it wrote sizes and features */
};

struct perf_run {
	struct file_extent bytes;
	struct input_pipe *pipe; /* if not NULL the bytes are its own, and their size is a result */
	struct progress *progress;
	enum perf_layout layout;

	/* Results. In a finished file either flag is an error instead. */
	bool cut;	   /* it ends in the middle of something */
	bool text_follows; /* the recorder's messages follow the last record */
	uint64_t end;	   /* of the last whole record */
};

/* Reading past the end of the body fails the scan. A failure gets the file and the byte offset. */
typedef int perf_visit(void *context, struct perf_record *record, struct error *error);

int perf_scan(struct perf_run *run, perf_visit *visit, void *context, struct error *error);

/* Makes the decompressor on first use, and lets its output grow with this many more bytes. */
void perf_expect_compressed(struct decompressor **decompressor, uint64_t size);

/* Puts a place before the error's message. Returns -1. */
int perf_fail_at(const struct file_extent *place, struct error *error);

#endif
