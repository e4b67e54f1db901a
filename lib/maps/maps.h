/* Address spaces versioned by time: one for each process and one for the kernel.
 * Not thread-safe. */
#ifndef MAPS_MAPS_H
#define MAPS_MAPS_H

#include "base/error.h"
#include "image/image.h"
#include "image/symbol/symbols.h"
#include "record/stream.h"

enum { NO_TASK = -1 };

/* Times, both included. */
struct interval {
	uint64_t from, until;
};

struct maps;

struct maps *maps_new(struct images *images);
void maps_free(struct maps *maps);

/* Learns from a begin, mmap, build_id, task, poke or symbol record, in any time order; ignores the
 * others. Among records of time 0, as in a stream without times, the order of arrival decides. */
int maps_apply(struct maps *maps, struct record *record, struct error *error);

/* No later question is about anything before this time, so what ended by then may be dropped.
 * Names from maps_comm() do not outlast this. */
void maps_forget(struct maps *maps, uint64_t time);
/* While this is false, that does nothing. */
bool maps_are_worth_forgetting(const struct maps *maps);

/* Closes the binaries that no map shows any more. The caller holds no image, but for those that
 * `release`, which may be NULL, then drops; see images_forget(). */
void maps_forget_images(struct maps *maps, void (*release)(void *self), void *self);

/* Writes an inference for each binary whose code has been assumed, once. */
void maps_write_assumptions(struct maps *maps, struct stream *stream);

/* A thread that the records never mention is taken for a process of its own. */
int32_t maps_pid(struct maps *maps, int32_t tid, struct interval when);
const char *maps_comm(struct maps *maps, int32_t tid, struct interval when); /* or NULL */

/* The only process that has maps, or NO_TASK: it stands in when trace has no context ids. */
int32_t maps_sole_pid(const struct maps *maps);

/* When the program that a process runs at a time was exec'ed in it; 0 if it was not. */
uint64_t maps_last_exec(struct maps *maps, int32_t pid, uint64_t time);

enum maps_answer {
	MAPS_FOUND, /* code.image is set; code.bytes is NULL if its file is not to be had */
	MAPS_UNMAPPED,
	MAPS_AMBIGUOUS, /* different code was at the address during the interval */
};

/* The code at `address` for a thread (NO_TASK: the kernel's maps only). Opens the image.
 * Whatever the answer, code.start and code.size give a stretch around the address for which it
 * is the same, and `*lasts`, which holds `when`, the times for which it is the same. The stretch
 * does not depend on which of its addresses was asked for. A poked instruction is a stretch of
 * its own, with the image and offset of the code that it replaces.
 *
 * If something changed inside `when`, `*lasts` is `when`, and a part of it may get a sharper
 * answer. */
enum maps_answer maps_code(struct maps *maps, int32_t tid, struct interval when, uint64_t address,
			   struct code *code, struct interval *lasts);

/* Where a sampled address lay. */
struct map_location {
	struct image *image;
	uint64_t offset;
	uint64_t map_start;
	bool kernel;
};

/* In the map, code or data, that a process (NO_TASK: the kernel) had there; false if none. */
bool maps_locate(struct maps *maps, int32_t pid, uint64_t time, uint64_t address,
		 struct map_location *where);

/* The image of the kernel itself, or NULL if it has no map. */
struct image *maps_kernel_image(const struct maps *maps);

/* The name, from the recording or kallsyms, of a place in the kernel or a module; or NULL.
 * `image` is NULL for a kernel address that no map holds. */
const struct symbol *maps_kernel_symbol(struct maps *maps, struct image *image, uint64_t address,
					uint64_t map_start);

/* The same for an offset that came from decoding the image. */
const struct symbol *maps_kernel_symbol_at(struct maps *maps, struct image *image, uint64_t offset);

/* The names that the stream has given, and those of its images. */
struct symbols *maps_symbols(struct maps *maps);

#endif
