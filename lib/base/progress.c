#include "base/progress.h"

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static const double first_after = 1.0;
static const double then_every = 0.25;

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void progress_start(struct progress *progress, uint64_t total)
{
	*progress = (struct progress){.total = total,
				      .started = seconds(),
				      .enabled = !remark_is_quiet() && isatty(STDERR_FILENO)};
}

void progress_add(struct progress *progress, uint64_t bytes)
{
	double now = progress->enabled ? seconds() : 0;
	char rest[96] = "";
	double rate;

	progress->done += bytes;
	if (!progress->done || now < progress->started + first_after ||
	    now < progress->shown + then_every)
		return;
	rate = (double)progress->done / (now - progress->started);
	if (progress->total >= progress->done)
		snprintf(rest, sizeof rest, ", %.0f s left of %s",
			 (double)(progress->total - progress->done) / rate,
			 text_size(progress->total).text);
	fprintf(stderr, ERASE_LINE "%s: %s at %s/s%s", remark_program(),
		text_size(progress->done).text, text_size((uint64_t)rate).text, rest);
	progress->shown = now;
	progress->visible = true;
}

void progress_stop(struct progress *progress)
{
	if (progress->visible)
		fputs(ERASE_LINE, stderr);
	progress->visible = progress->enabled = false;
}
