#include "record/weight.h"

#include "base/number.h"

static const char *const units[WEIGHTS] = {"instructions", "cycles", "nanoseconds"};

const char *weight_unit(enum weight weight)
{
	return units[weight];
}

void weight_totals_add(struct weight_totals *sum, const struct weight_totals *more)
{
	sum->total = add_saturating(sum->total, more->total);
	sum->outside = add_saturating(sum->outside, more->outside);
	sum->intervals = add_saturating(sum->intervals, more->intervals);
	sum->unknown_intervals = add_saturating(sum->unknown_intervals, more->unknown_intervals);
	sum->incomplete |= more->incomplete;
}

int weight_totals_read(const struct record *record, enum weight *weight,
		       struct weight_totals *totals, struct error *error)
{
	*weight = WEIGHT_CYCLES +
		  field_choice(record, "unit", units + WEIGHT_CYCLES, WEIGHTS - WEIGHT_CYCLES, -1);
	totals->total = field_number(record, "total");
	totals->outside = field_number_or(record, "outside", 0);
	totals->intervals = field_number_or(record, "intervals", 0);
	totals->unknown_intervals = field_number_or(record, "unknown_intervals", 0);
	totals->incomplete = field_flag(record, "incomplete");
	if (totals->outside > totals->total)
		record_reject(record, "outside", "a number that is not above \"total\"");
	return record_check(record, error);
}

void weight_totals_write(struct writer *writer, enum weight weight,
			 const struct weight_totals *totals)
{
	writer_begin(writer, "weight");
	write_text(writer, "unit", units[weight]);
	write_number(writer, "total", totals->total);
	write_number(writer, "outside", totals->outside);
	write_number(writer, "intervals", totals->intervals);
	write_number(writer, "unknown_intervals", totals->unknown_intervals);
	write_flag(writer, "incomplete", totals->incomplete);
	writer_end(writer);
}
