#include "perf/gaps.h"

#include "base/number.h"
#include "perf/format.h"

#include <stdarg.h>
#include <stdio.h>

void perf_gap(struct input *input, struct gap gap)
{
	gap.bytes = min_u64(gap.bytes, PERF_EXACT_LIMIT);
	gap.count = min_u64(gap.count, PERF_EXACT_LIMIT);
	if (gap.count)
		input_gap(input, &gap);
}

void perf_gap_with_remark(struct input *input, struct gap gap, const char *format, ...)
{
	char text[256];
	va_list args;

	perf_gap(input, gap);
	if (!gap.count || input->info)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	remark("%s: %s", input->name, text);
}
