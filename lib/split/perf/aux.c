#include "split/perf/aux.h"

/* By the type in AUXTRACE_INFO. */
static const struct perf_aux_kind *const kinds[] = {
	[0] = &(const struct perf_aux_kind){.name = "unknown"},
	[1] = &(const struct perf_aux_kind){.name = "Intel PT"},
	[2] = &(const struct perf_aux_kind){.name = "Intel BTS"},
	[3] = &perf_coresight,
	[4] = &(const struct perf_aux_kind){.name = "Arm SPE"},
	[5] = &(const struct perf_aux_kind){.name = "s390 CPU-measurement"},
	[6] = &(const struct perf_aux_kind){.name = "HiSilicon PTT"},
	[7] = &(const struct perf_aux_kind){.name = "PowerPC dispatch"},
};

struct first_unit {
	int32_t key;
	uint32_t id;
};

struct perf_aux perf_aux_new(void)
{
	return (struct perf_aux){.rings = perf_rings_new(),
				 .first_units = TABLE_OF(struct first_unit)};
}

void perf_aux_free(struct perf_aux *aux)
{
	perf_rings_free(&aux->rings);
	buffer_free(&aux->info);
	VEC_FREE(&aux->hw_ids);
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

void perf_aux_read(struct perf_aux *aux, const struct perf_events *events,
		   struct perf_record *record)
{
	struct cursor *body = &record->body;

	if (record->type == PERF_TIME_CONV) {
		aux->clock = read_clock(body);
	} else if (record->type == PERF_HW_ID) {
		uint64_t word = cursor_u64(body);

		VEC_PUSH(&aux->hw_ids,
			 (struct perf_hw_id){word, perf_events_origin(events, *body).cpu,
					     record->place});
	} else if (!aux->described) {
		aux->described = true;
		aux->type = (uint32_t)cursor_u64(body);
		aux->info_place = record->place;
		buffer_append(&aux->info, body->at, body->left);
	}
}

const struct perf_aux_kind *perf_aux_kind(const struct perf_aux *aux)
{
	return aux->described ? kinds[aux->type < COUNT_OF(kinds) ? aux->type : 0] : NULL;
}

int perf_aux_prepare(struct perf_aux *aux, const struct perf_events *events, struct error *error)
{
	const struct perf_aux_kind *kind = perf_aux_kind(aux);

	if (!kind || !kind->read_units)
		return 0;
	if (!perf_events_use_perf_clock(events))
		aux->clock = (struct unit_clock){0};
	if (kind->read_units(aux, error))
		return -1;
	return perf_rings_pair(&aux->rings, aux->snapshot, error);
}
