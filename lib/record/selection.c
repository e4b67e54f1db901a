#include "record/selection.h"

#include "base/number.h"

enum { COMM_LENGTH = 15 }; /* the kernel cuts a longer name */
enum { RANGE_LIMIT = 65536, FRACTION_DIGITS = 9, NANOSECONDS = 1000000000 };

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static bool holds(const struct id_filter *filter, int32_t id)
{
	return filter->ids.count &&
	       bsearch(&id, filter->ids.items, filter->ids.count, sizeof id, compare_ids);
}

static bool passes(const struct id_filter *filter, int32_t id)
{
	return !filter->given || holds(filter, id);
}

static void settle(struct id_filter *filter)
{
	filter->given = true;
	VEC_SORT(&filter->ids, compare_ids);
}

static void unite(struct id_filter *filter, const struct id_filter *other)
{
	for (size_t i = 0; i < other->ids.count; i++)
		VEC_PUSH(&filter->ids, other->ids.items[i]);
	if (other->given)
		settle(filter);
}

static void intersect(struct id_filter *filter, const struct id_filter *other)
{
	size_t kept = 0;

	if (!filter->given) {
		unite(filter, other);
		return;
	}
	VEC_EACH (id, &filter->ids)
		if (passes(other, *id))
			filter->ids.items[kept++] = *id;
	filter->ids.count = kept;
}

static void trim(const char **text, size_t *length)
{
	for (; *length && **text == ' '; --*length)
		++*text;
	while (*length && (*text)[*length - 1] == ' ')
		--*length;
}

static bool parse_id(const char *text, size_t length, uint64_t *id)
{
	trim(&text, &length);
	return text_to_decimal(text, length, id) && *id <= INT32_MAX;
}

static int parse_ids(void *value, const char *text, struct error *error)
{
	struct id_filter *filter = value;
	const char *item = text;

	do {
		size_t length = strcspn(item, ",");
		size_t dash = strcspn(item, ",-");
		size_t second = dash < length ? dash + 1 : 0;
		uint64_t first, last;

		if (!parse_id(item, dash, &first) ||
		    !parse_id(item + second, length - second, &last) || last < first)
			return error_set(error, "'%s' is not a list such as 3,8-11", text);
		if (last - first >= RANGE_LIMIT)
			return error_set(error, "a range holds at most %d numbers", RANGE_LIMIT);
		while (first <= last)
			VEC_PUSH(&filter->ids, (int32_t)first++);
		item += length;
	} while (*item++);
	settle(filter);
	return 0;
}

static int parse_comms(void *value, const char *text, struct error *error)
{
	struct comm_filter *filter = value;
	const char *item = text;

	do {
		size_t whole = strcspn(item, ","), length = whole;
		const char *name = item;

		trim(&name, &length);
		if (!length)
			return error_set(error, "'%s' is not a list such as nginx,redis-server",
					 text);
		VEC_PUSH(&filter->names, must_strndup(name, length));
		item += whole;
	} while (*item++);
	filter->given = true;
	return 0;
}

static bool passes_comm(const struct comm_filter *filter, const char *comm)
{
	VEC_EACH (name, &filter->names)
		if (comm && (strcmp(*name, comm) == 0 ||
			     (strlen(comm) == COMM_LENGTH && text_starts_with(*name, comm))))
			return true;
	return !filter->given;
}

static void free_comms(struct comm_filter *filter)
{
	VEC_EACH (name, &filter->names)
		free(*name);
	VEC_FREE(&filter->names);
}

static void intersect_comms(struct comm_filter *filter, const struct comm_filter *other)
{
	struct comm_filter both = {.given = true};

	if (!other->given)
		return;
	VEC_EACH (name, &other->names)
		if (passes_comm(filter, *name))
			VEC_PUSH(&both.names, must_strdup(*name));
	free_comms(filter);
	*filter = both;
}

/* Nanoseconds as in records or, with a point, seconds as perf prints them. Empty text is valid. */
static bool parse_time(const char *text, size_t length, uint64_t *time)
{
	const char *point;
	uint64_t fraction = 0;
	size_t digits;

	trim(&text, &length);
	point = memchr(text, '.', length);
	if (!point)
		return !length || text_to_decimal(text, length, time);
	digits = (size_t)(text + length - point - 1);
	if (!text_to_decimal(text, (size_t)(point - text), time) || digits > FRACTION_DIGITS ||
	    (digits && !text_to_decimal(point + 1, digits, &fraction)))
		return false;
	for (; digits < FRACTION_DIGITS; digits++)
		fraction *= 10;
	*time = add_saturating(multiply_saturating(*time, NANOSECONDS), fraction);
	return true;
}

int selection_parse_seconds(void *value, const char *text, struct error *error)
{
	char *seconds = must_asprintf("%s%s%s", *text == '.' ? "0" : "", text,
				      strchr(text, '.') ? "" : ".");
	const bool valid = parse_time(seconds, strlen(seconds), value) && *(uint64_t *)value;

	free(seconds);
	return valid ? 0
		     : error_set(error,
				 "'%s' is not a number of seconds above 0, such as 60 or 0.5",
				 text);
}

static int parse_interval(void *value, const char *text, struct error *error)
{
	struct time_filter *time = value;
	const char *comma = strchr(text, ',');

	if (time->given)
		return error_set(error, "only one interval can be given");
	*time = (struct time_filter){.given = true, .until = UINT64_MAX};
	if (!comma || !parse_time(text, (size_t)(comma - text), &time->from) ||
	    !parse_time(comma + 1, strlen(comma + 1), &time->until))
		return error_set(error,
				 "'%s' is not FROM,UNTIL in nanoseconds (1500000000) "
				 "or in seconds with a point (1.5)",
				 text);
	if (time->until < time->from)
		return error_set(error, "'%s' ends before it starts", text);
	return 0;
}

struct cli_group selection_cli(struct selection *options)
{
	static const struct cli_option table[] = {
		CLI_OPTION(struct selection, pids, CLI_CUSTOM, "pid", "LIST",
			   "keep only these processes", .parse = parse_ids),
		CLI_OPTION(struct selection, tids, CLI_CUSTOM, "tid", "LIST",
			   "keep only these threads", .parse = parse_ids),
		CLI_OPTION(struct selection, comms, CLI_CUSTOM, "comm", "LIST",
			   "keep only the threads that have one of these names",
			   .parse = parse_comms),
		CLI_OPTION(struct selection, cpus, CLI_CUSTOM, "cpu", "LIST",
			   "keep only these CPUs, as in 0,4-7", .parse = parse_ids),
		CLI_OPTION(struct selection, time, CLI_CUSTOM, "time", "FROM,UNTIL",
			   "keep only this interval: nanoseconds, or seconds with a point",
			   .parse = parse_interval),
		CLI_OPTION(struct selection, exclude_perf, CLI_FLAG, "exclude-perf", NULL,
			   "leave out the process that made the recording"),
		{0},
	};

	return (struct cli_group){table, options};
}

static void narrow(struct selection *selection, const struct selection *other)
{
	struct time_filter *time = &selection->time;

	intersect(&selection->pids, &other->pids);
	intersect(&selection->tids, &other->tids);
	intersect_comms(&selection->comms, &other->comms);
	intersect(&selection->cpus, &other->cpus);
	unite(&selection->exclude_pids, &other->exclude_pids);
	if (!time->given) {
		*time = other->time;
	} else if (other->time.given) {
		time->from = max_u64(time->from, other->time.from);
		time->until = min_u64(time->until, other->time.until);
	}
}

struct selection selection_for_stream(const struct selection *options, int32_t recorder_pid)
{
	struct selection selection = {0};

	narrow(&selection, options);
	if (options->exclude_perf && recorder_pid < 0) {
		remark("--exclude-perf has no effect: the recording does not show its recorder");
	} else if (options->exclude_perf) {
		VEC_PUSH(&selection.exclude_pids.ids, recorder_pid);
		settle(&selection.exclude_pids);
	}
	return selection;
}

void selection_free(struct selection *selection)
{
	VEC_FREE(&selection->pids.ids);
	VEC_FREE(&selection->tids.ids);
	free_comms(&selection->comms);
	VEC_FREE(&selection->cpus.ids);
	VEC_FREE(&selection->exclude_pids.ids);
	*selection = (struct selection){0};
}

static void read_ids(const struct record *record, const char *key, struct id_filter *filter)
{
	VALUE_EACH (each, record, key)
		VEC_PUSH(&filter->ids, value_int(record, key, &each.item));
	if (field_find(record, key))
		settle(filter);
}

int selection_read(const struct record *record, struct selection *selection, struct error *error)
{
	struct selection read = {0};

	read_ids(record, "pids", &read.pids);
	read_ids(record, "tids", &read.tids);
	read_ids(record, "cpus", &read.cpus);
	read_ids(record, "exclude_pids", &read.exclude_pids);
	VALUE_EACH (each, record, "comms")
		VEC_PUSH(&read.comms.names, must_strdup(value_text(record, "comms", &each.item)));
	read.comms.given = field_find(record, "comms");
	read.time.from = field_time_or(record, "from", 0);
	read.time.until = field_time_or(record, "until", UINT64_MAX);
	read.time.given = read.time.from || read.time.until != UINT64_MAX;
	narrow(selection, &read);
	selection_free(&read);
	return record_check(record, error);
}

static void write_ids(struct writer *writer, const char *key, const struct id_filter *filter)
{
	if (!filter->given)
		return;
	write_array(writer, key);
	for (size_t i = 0; i < filter->ids.count; i++)
		write_int(writer, NULL, filter->ids.items[i]);
	write_array_end(writer);
}

void selection_write(struct writer *writer, const struct selection *selection)
{
	if (selection_keeps_all(selection))
		return;
	writer_begin(writer, "select");
	write_ids(writer, "pids", &selection->pids);
	write_ids(writer, "tids", &selection->tids);
	write_ids(writer, "cpus", &selection->cpus);
	write_ids(writer, "exclude_pids", &selection->exclude_pids);
	if (selection->comms.given) {
		write_array(writer, "comms");
		VEC_EACH (name, &selection->comms.names)
			write_text(writer, NULL, *name);
		write_array_end(writer);
	}
	write_nonzero_time(writer, "from", selection->time.from);
	if (selection->time.given && selection->time.until != UINT64_MAX)
		write_time(writer, "until", selection->time.until);
	writer_end(writer);
}

bool selection_keeps_all(const struct selection *selection)
{
	return !selection->pids.given && !selection->tids.given && !selection->cpus.given &&
	       !selection->exclude_pids.given && !selection->comms.given && !selection->time.given;
}

bool selection_keeps_task(const struct selection *selection, int32_t pid, int32_t tid)
{
	return passes(&selection->pids, pid) && passes(&selection->tids, tid) &&
	       !holds(&selection->exclude_pids, pid);
}

bool selection_keeps_comm(const struct selection *selection, const char *comm)
{
	return passes_comm(&selection->comms, comm);
}

bool selection_keeps_cpu(const struct selection *selection, int32_t cpu)
{
	return passes(&selection->cpus, cpu);
}

bool selection_keeps_time(const struct selection *selection, uint64_t from, uint64_t until)
{
	const struct time_filter *time = &selection->time;

	return !time->given || max_u64(from, time->from) <= min_u64(until, time->until);
}
