#include "split/perf/gaps.h"

#include "base/number.h"
#include "split/perf/format.h"

#include <stdarg.h>
#include <stdio.h>

/* True if a remark is due. --info lists the gaps itself. */
static bool write_gap(struct input *input, struct gap gap)
{
	gap.bytes = min_u64(gap.bytes, PERF_EXACT_LIMIT);
	gap.count = min_u64(gap.count, PERF_EXACT_LIMIT);
	if (gap.count)
		stream_gap(&input->stream, &gap);
	return gap.count && !input->info;
}

void perf_gap(struct input *input, struct gap gap)
{
	if (write_gap(input, gap) && !input->chunks)
		remark("%s: %s%s%s", input->name, gap_cause(gap.reason), gap.detail ? ": " : "",
		       gap.detail ? gap.detail : "");
}

void perf_gap_with_remark(struct input *input, struct gap gap, const char *format, ...)
{
	char text[256];
	va_list args;

	if (!write_gap(input, gap))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	remark("%s: %s", input->name, text);
}
