#include "record/window.h"

void round_write(struct writer *writer, const struct round *round)
{
	writer_begin(writer, "round");
	write_time(writer, "time", round->time);
	write_time(writer, "next_start_time", round->next_start_time);
	writer_end(writer);
	writer_flush(writer);
}

int round_read(const struct record *record, struct round *round, struct error *error)
{
	*round = (struct round){field_time(record, "time"),
				field_time_or(record, "next_start_time", 0)};
	return record_check(record, error);
}

void window_begin(struct writer *writer, const struct time_window *window)
{
	writer_begin(writer, "window");
	write_time(writer, "start_time", window->start_time);
	if (window->time != UINT64_MAX)
		write_time(writer, "time", window->time);
}

int window_read(const struct record *record, struct time_window *window, struct error *error)
{
	*window = (struct time_window){field_time(record, "start_time"),
				       field_time_or(record, "time", UINT64_MAX)};
	return record_check(record, error);
}
