#include "support/stack_script.h"

#include "base/buffer.h"

enum { LOAD_ADDRESS = 0x400000, UNITS = 2 };

static char only_image;

static bool find_function(void *self, struct image *image, uint64_t offset,
			  struct function_bounds *bounds)
{
	uint64_t letter = offset / SCRIPT_FUNCTION_SIZE;

	(void)self, (void)image;
	*bounds = (struct function_bounds){letter * SCRIPT_FUNCTION_SIZE, SCRIPT_FUNCTION_SIZE,
					   .stub = letter == 'p'};
	return letter != 'u' && letter != 'v';
}

static bool lands_at(void *self, struct image *image, uint64_t site, uint64_t offset)
{
	(void)self, (void)image;
	return site % SCRIPT_FUNCTION_SIZE == 12 && offset == site - 12 + 200;
}

static bool follows_call(void *self, struct image *image, uint64_t offset)
{
	(void)self, (void)image;
	return offset % SCRIPT_FUNCTION_SIZE == 8;
}

static bool is_entry_point(void *self, struct image *image, uint64_t offset)
{
	(void)self, (void)image;
	return offset == 's' * SCRIPT_FUNCTION_SIZE;
}

static uint32_t image_id(void *self, struct image *image)
{
	(void)self, (void)image;
	return 0;
}

struct player {
	struct stacks *stacks;
	struct sink sink;
	void *trace_streams[UNITS];
	struct context contexts[UNITS];
	uint32_t unit;
	struct element range; /* held until the next word says how it ends */
	bool has_range, wants_target;
};

static struct place place_named(const char *word)
{
	uint64_t offset = (uint64_t)word[0] * SCRIPT_FUNCTION_SIZE + strtoul(word + 1, NULL, 10);

	return (struct place){LOAD_ADDRESS + offset, (struct image *)&only_image, offset};
}

static void send(struct player *player, struct element element)
{
	void **trace = &player->trace_streams[player->unit];

	if (!*trace) {
		struct unit unit = unit_default(player->unit, PROTOCOL_ETE);
		struct chunk chunk = chunk_default(0);
		struct element context = {.kind = ELEMENT_CONTEXT,
					  .context = player->contexts[player->unit]};

		*trace = player->sink.open(player->sink.self, &unit, &chunk);
		player->sink.element(*trace, &context);
	}
	player->sink.element(*trace, &element);
}

static void end_range(struct player *player, enum branch_kind kind)
{
	player->range.range.ending = kind == BRANCH_UNKNOWN ? ENDS_CUT : ENDS_TAKEN;
	player->range.range.branch = kind;
	if (player->has_range)
		send(player, player->range);
	player->has_range = false;
	player->wants_target = kind != BRANCH_UNKNOWN;
}

/* In brackets, the place is reached but does not run. */
static void play_place(struct player *player, const char *word)
{
	struct place place = place_named(word + (*word == '('));

	if (player->wants_target)
		send(player, (struct element){.kind = ELEMENT_TARGET,
					      .target = {.known = true, .place = place}});
	end_range(player, BRANCH_UNKNOWN);
	player->range = (struct element){.kind = ELEMENT_RANGE,
					 .range = {.first = place, .size = 4, .insns = 1}};
	player->has_range = *word != '(';
}

static void close_trace_stream(struct player *player, uint32_t unit)
{
	if (player->trace_streams[unit])
		player->sink.close(player->trace_streams[unit]);
	player->trace_streams[unit] = NULL;
}

static void play_event(struct player *player, const char *word, const char *value)
{
	struct context *context = &player->contexts[player->unit];

	end_range(player, BRANCH_UNKNOWN);
	if (!strcmp(word, "irq")) {
		send(player, (struct element){.kind = ELEMENT_EXCEPTION,
					      .exception = {14, true, place_named(value).addr}});
	} else if (!strcmp(word, "on")) {
		send(player, (struct element){.kind = ELEMENT_TRACE_ON});
	} else if (!strcmp(word, "overflow") || !strcmp(word, "no_image")) {
		send(player,
		     (struct element){.kind = ELEMENT_GAP,
				      .gap.reason = *word == 'o' ? GAP_OVERFLOW : GAP_NO_IMAGE});
	} else if (!strcmp(word, "missing_aux")) {
		stacks_gap(player->stacks, GAP_MISSING_AUX);
	} else if (!strcmp(word, "close")) {
		close_trace_stream(player, player->unit);
	} else if (!strcmp(word, "unit")) {
		player->unit = *value - '0';
	} else {
		if (!strcmp(word, "tid"))
			context->tid = *value - '0';
		else
			context->level = *value - '0';
		send(player, (struct element){.kind = ELEMENT_CONTEXT, .context = *context});
	}
}

static void play_word(struct player *player, char *word)
{
	static const char *const verbs[BRANCH_KINDS] = {
		[BRANCH_JUMP] = "jump",
		[BRANCH_CALL] = "call",
		[BRANCH_RETURN] = "ret",
		[BRANCH_INDIRECT_JUMP] = "br",
		[BRANCH_EXCEPTION_RETURN] = "eret",
	};
	int verb = text_index(word, verbs, BRANCH_KINDS);
	char *value = word;

	if (verb >= 0) {
		end_range(player, verb);
	} else if (*word == '(' || (word[1] >= '0' && word[1] <= '9')) {
		play_place(player, word);
	} else {
		strsep(&value, ":");
		play_event(player, word, value ? value : "");
	}
}

json_t *stack_script_play(const char *script, enum stack_records records)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct shared_finder finder = {
		{NULL, find_function, lands_at, follows_call, is_entry_point, NULL}, &lock};
	struct stack_output output = {records, writer_new(-1), NULL, .image_id = image_id};
	struct player player = {.stacks = stacks_new(&finder, &output),
				.contexts = {{.tid = 1}, {.tid = 1}}};
	char *words = must_strdup(script);
	json_t *all = json_array();

	player.sink = stacks_sink(player.stacks);
	for (char *rest = words, *word; (word = strsep(&rest, " "));)
		play_word(&player, word);
	end_range(&player, BRANCH_UNKNOWN);
	for (uint32_t unit = 0; unit < UNITS; unit++)
		close_trace_stream(&player, unit);
	stacks_finish(player.stacks);
	for (char *at = output.writer->start, *end; at < output.writer->at; at = end + 1) {
		end = memchr(at, '\n', output.writer->at - at);
		json_array_append_new(all, json_loadb(at, end - at, 0, NULL));
	}
	stacks_free(player.stacks);
	writer_free(output.writer);
	free(words);
	return all;
}
