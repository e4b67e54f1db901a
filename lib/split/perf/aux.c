#include "split/perf/aux.h"

/* By the type in AUXTRACE_INFO. */
static const struct perf_aux_kind *const kinds[] = {
	[0] = &(const struct perf_aux_kind){.name = "unknown"},
	[1] = &(const struct perf_aux_kind){.name = "Intel PT"},
	[2] = &(const struct perf_aux_kind){.name = "Intel BTS"},
	[3] = &perf_coresight,
	[4] = &perf_arm_spe,
	[5] = &(const struct perf_aux_kind){.name = "s390 CPU-measurement"},
	[6] = &(const struct perf_aux_kind){.name = "HiSilicon PTT"},
	[7] = &(const struct perf_aux_kind){.name = "PowerPC dispatch"},
};

struct first_unit {
	int32_t key;
	uint32_t id;
};

struct perf_aux perf_aux_new(const struct perf_events *events, const struct perf_features *features)
{
	return (struct perf_aux){.rings = perf_rings_new(),
				 .spe = perf_spe_new(events, features),
				 .hw_ids = TABLE_OF(struct perf_hw_id),
				 .first_units = TABLE_OF(struct first_unit)};
}

void perf_aux_free(struct perf_aux *aux)
{
	perf_rings_free(&aux->rings);
	perf_spe_free(&aux->spe);
	buffer_free(&aux->info);
	table_free(&aux->hw_ids);
	VEC_FREE(&aux->written_units);
	VEC_FREE(&aux->units);
	table_free(&aux->first_units);
}

void perf_aux_add_unit(struct perf_aux *aux, const struct unit *unit)
{
	bool added;
	struct first_unit *first = table_add(&aux->first_units, &unit->cpu, &added);

	if (added)
		first->id = unit->id;
	VEC_PUSH(&aux->units, *unit);
}

struct unit *perf_aux_unit(const struct perf_aux *aux, int32_t cpu)
{
	const struct first_unit *first = table_find(&aux->first_units, &cpu);

	return first ? &aux->units.items[first->id] : NULL;
}

static struct unit_clock read_clock(struct cursor *body)
{
	struct unit_clock clock = {0};
	uint64_t cycles, mask;

	clock.shift = cursor_u64(body);
	clock.mult = cursor_u64(body);
	clock.zero = cursor_u64(body);
	if (clock.shift >= 64 || clock.mult > UINT32_MAX)
		return (struct unit_clock){0};
	if (!body->left)
		return clock;
	cycles = cursor_u64(body);
	mask = cursor_u64(body);
	if (!cursor_u8(body))
		return (struct unit_clock){0};
	if (cursor_u8(body)) {
		clock.cycles = cycles;
		clock.mask = mask;
	}
	return clock;
}

static void read_hw_id(struct perf_aux *aux, const struct perf_events *events,
		       struct perf_record *record)
{
	struct perf_hw_id hw_id = {.key.word = cursor_u64(&record->body), .place = record->place};
	struct perf_hw_id *known;
	bool added;

	hw_id.key.cpu = perf_events_origin(events, record->body).cpu;
	known = table_add(&aux->hw_ids, &hw_id.key, &added);
	if (added)
		*known = hw_id;
}

void perf_aux_read(struct perf_aux *aux, const struct perf_events *events,
		   struct perf_record *record)
{
	struct cursor *body = &record->body;

	aux->units_are_read = false;
	if (record->type == PERF_TIME_CONV) {
		aux->clock = read_clock(body);
	} else if (record->type == PERF_HW_ID) {
		read_hw_id(aux, events, record);
	} else if (!aux->described) {
		aux->described = true;
		aux->type = (uint32_t)cursor_u64(body);
		aux->info_place = record->place;
		buffer_append(&aux->info, body->at, body->left);
	}
}

const struct perf_aux_kind *perf_aux_kind(const struct perf_aux *aux)
{
	static const struct perf_aux_kind unreadable_spe = {.name = "Arm SPE"};

	if (aux->spe.unreadable)
		return &unreadable_spe;
	return aux->described ? kinds[aux->type < COUNT_OF(kinds) ? aux->type : 0] : NULL;
}

int perf_aux_prepare(struct perf_aux *aux, const struct perf_events *events, struct error *error)
{
	const struct perf_aux_kind *kind = perf_aux_kind(aux);

	if (!kind || !kind->read_units || aux->units_are_read)
		return 0;
	if (!perf_events_use_perf_clock(events))
		aux->clock = (struct unit_clock){0};
	aux->units_are_read = true;
	aux->units.count = 0;
	table_free(&aux->first_units);
	return kind->read_units(aux, error);
}

int perf_aux_pair(struct perf_aux *aux, uint64_t until, struct error *error)
{
	const struct perf_aux_kind *kind = perf_aux_kind(aux);

	return kind && kind->read_units ? perf_rings_pair(&aux->rings, aux->snapshot, until, error)
					: 0;
}

static bool is_written(const struct perf_aux *aux, const struct unit *unit)
{
	const struct unit *written = &aux->written_units.items[unit->id];

	return written->id == unit->id && written->trace_id == unit->trace_id &&
	       written->sink == unit->sink && written->clock.mult == unit->clock.mult;
}

/* The kernel gives a CPU its trace id when it first traces. A unit that was written before that
 * would have to be written again, which restarts its decoding. */
static bool can_have_traced(const struct perf_aux *aux, const struct unit *unit)
{
	return unit->trace_id >= 0 || !perf_rings_are_per_cpu(&aux->rings) ||
	       table_find(&aux->rings.table, &(struct perf_ring_key){unit->cpu, -1});
}

void perf_aux_write_units(struct perf_aux *aux, struct writer *out, bool all)
{
	while (aux->written_units.count < aux->units.count)
		VEC_PUSH(&aux->written_units, (struct unit){.id = UNIT_LIMIT});
	VEC_EACH (unit, &aux->units) {
		if (is_written(aux, unit) ||
		    !(all || (aux->rings.table.count && can_have_traced(aux, unit))))
			continue;
		unit_write(out, unit);
		aux->written_units.items[unit->id] = *unit;
	}
}
