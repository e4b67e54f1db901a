/* CoreSight's AUX data: trace units from AUXTRACE_INFO and AUX_OUTPUT_HW_ID records. */
#include "split/perf/aux.h"

#include "base/number.h"

#include <inttypes.h>

#define MAGIC_ETMV3 UINT64_C(0x3030303030303030)
#define MAGIC_ETMV4 UINT64_C(0x4040404040404040)
#define MAGIC_ETE UINT64_C(0x5050505050505050)

enum { VERSION_MAX = 2, TRACE_IDS = 0x80, TIMESTAMPS_VIRTUAL = 1 };
enum { ETMV3_PARAMETERS = 4, ETMV4_PARAMETERS = 7, ETE_PARAMETERS = 8 };

static uint32_t next_register(struct cursor *parameters)
{
	return (uint32_t)cursor_u64(parameters);
}

static void read_etmv3(struct unit *unit, struct cursor *parameters)
{
	unit->etmcr = next_register(parameters);
	unit->trace_id = (int32_t)(next_register(parameters) % TRACE_IDS);
	unit->etmccer = next_register(parameters);
	unit->etmidr = next_register(parameters);
	unit->protocol = (unit->etmidr >> 8 & 0xf) == 3 ? PROTOCOL_PTM : PROTOCOL_ETMV3;
	unit->arch_version = 7;
}

static void read_etmv4(struct unit *unit, struct cursor *parameters, bool has_devarch)
{
	unit->configr = next_register(parameters);
	unit->trace_id = (int32_t)(next_register(parameters) % TRACE_IDS);
	unit->idr0 = next_register(parameters);
	unit->idr1 = next_register(parameters);
	unit->idr2 = next_register(parameters);
	unit->idr8 = next_register(parameters);
	unit->authstatus = next_register(parameters);
	if (!has_devarch)
		return;
	/* simpleperf gives ETE's magic to any unit that has this register. */
	unit->devarch = next_register(parameters);
	if ((unit->devarch >> 12 & 0xf) != 4)
		unit->protocol = PROTOCOL_ETE;
}

/* Clears `perf_clock` unless the unit's timestamps come from the counter behind perf's. */
static int read_unit(struct perf_aux *aux, struct cursor *words, uint64_t version, bool *perf_clock,
		     struct error *error)
{
	struct unit unit = unit_default((uint32_t)aux->units.count, PROTOCOL_ETMV4);
	uint64_t magic = cursor_u64(words);
	uint64_t cpu = cursor_u64(words);
	uint64_t known = magic == MAGIC_ETMV3 ? ETMV3_PARAMETERS
			 : magic == MAGIC_ETE ? ETE_PARAMETERS
					      : ETMV4_PARAMETERS;
	uint64_t count = version ? cursor_u64(words) : known;
	struct cursor parameters = cursor_part(words, multiply_saturating(count, 8));

	if (words->overrun || count < known || cpu > INT32_MAX)
		return error_set(error, "damaged: the registers of trace unit %" PRIu32, unit.id);
	unit.cpu = (int32_t)cpu;
	if (magic == MAGIC_ETMV3)
		read_etmv3(&unit, &parameters);
	else if (magic == MAGIC_ETMV4 || magic == MAGIC_ETE)
		read_etmv4(&unit, &parameters, magic == MAGIC_ETE);
	else
		return error_set(error,
				 "CPU %" PRIu64 " has an unknown kind of trace unit, %#" PRIx64,
				 cpu, magic);
	*perf_clock &= magic != MAGIC_ETMV3 && cursor_u64(&parameters) == TIMESTAMPS_VIRTUAL;
	perf_aux_add_unit(aux, &unit);
	return 0;
}

static int read_info(struct perf_aux *aux, struct error *error)
{
	struct cursor words = {.at = aux->info.bytes, .left = aux->info.size};
	uint64_t version = cursor_u64(&words);
	uint32_t count = (uint32_t)cursor_u64(&words);
	bool perf_clock = true;

	aux->snapshot = cursor_u64(&words);
	if (words.overrun)
		return error_set(error, "damaged: the CoreSight metadata is too short");
	if (version > VERSION_MAX)
		return error_set(error,
				 "CoreSight metadata of version %" PRIu64
				 " is not supported: this release reads 0 to %d",
				 version, VERSION_MAX);
	if (count > UNIT_LIMIT)
		return error_set(error, "more than the limit of %d trace units", UNIT_LIMIT);
	while (count--)
		if (read_unit(aux, &words, version, &perf_clock, error))
			return -1;
	VEC_EACH (unit, &aux->units)
		unit->clock = perf_clock ? aux->clock : (struct unit_clock){0};
	return 0;
}

/* CPUs that have one id cannot share a sink, so each round of the ids is taken for another. */
static void guess_sinks(struct perf_aux *aux)
{
	uint64_t uses[TRACE_IDS] = {0};

	VEC_EACH (unit, &aux->units)
		unit->sink = uses[unit->trace_id]++;
}

struct coresight_source {
	struct {
		int32_t cpu, trace_id;
		uint64_t sink;
	} key;
};

static int apply_hw_id(struct perf_aux *aux, const struct perf_hw_id *hw_id, struct table *sources,
		       struct error *error)
{
	const int32_t cpu = (int32_t)hw_id->key.cpu;
	bool has_sink = hw_id->key.word >> 56 & 0xf;
	struct coresight_source source = {{cpu, (int32_t)(hw_id->key.word % TRACE_IDS),
					   has_sink ? (uint32_t)(hw_id->key.word >> 8) : 0}};
	struct unit *unit;
	bool added;

	if (hw_id->key.word >> 60)
		return error_set(error, "trace ids of version %" PRIu64 " are not supported",
				 hw_id->key.word >> 60);
	table_add(sources, &source.key, &added);
	if (!added)
		return 0;
	unit = cpu < 0 && aux->units.count ? aux->units.items : perf_aux_unit(aux, cpu);
	if (!unit)
		return error_set(error,
				 "damaged: a trace id for CPU %" PRId32 ", which has no trace unit",
				 cpu);
	/* A CPU's second id is a unit of its own. So is an id whose record does not name its CPU,
	 * with the registers of the first. */
	if (unit->trace_id >= 0 || cpu < 0) {
		struct unit copy = *unit;

		if (aux->units.count == UNIT_LIMIT)
			return error_set(error, "more than the limit of %d trace units",
					 UNIT_LIMIT);
		copy.id = (uint32_t)aux->units.count;
		copy.cpu = cpu;
		perf_aux_add_unit(aux, &copy);
		unit = &aux->units.items[copy.id];
	}
	unit->trace_id = source.key.trace_id;
	unit->sink = source.key.sink;
	return 0;
}

/* A kernel that announces ids makes the ones in the metadata guesses. */
static int apply_hw_ids(struct perf_aux *aux, struct error *error)
{
	struct table sources = TABLE_OF(struct coresight_source);
	int result = 0;

	VEC_EACH (unit, &aux->units)
		unit->trace_id = -1;
	TABLE_EACH (struct perf_hw_id, hw_id, &aux->hw_ids)
		if (!result && apply_hw_id(aux, hw_id, &sources, error))
			result = perf_fail_at(&hw_id->place, error);
	table_free(&sources);
	return result;
}

static int read_units(struct perf_aux *aux, struct error *error)
{
	if (read_info(aux, error))
		return perf_fail_at(&aux->info_place, error);
	if (aux->hw_ids.count)
		return apply_hw_ids(aux, error);
	guess_sinks(aux);
	return 0;
}

/* A thread's ring need not say where the thread ran, but a unit without an id was never used. */
static const struct unit *first_used_unit(const struct perf_aux *aux)
{
	VEC_EACH (unit, &aux->units)
		if (unit->trace_id >= 0)
			return unit;
	return aux->units.items;
}

static bool place_chunk(const struct perf_aux *aux, const struct perf_mark *mark,
			struct piece *piece)
{
	int32_t cpu = piece->chunk.cpu;
	const struct unit *unit = cpu < 0 ? first_used_unit(aux) : perf_aux_unit(aux, cpu);

	if (mark->flags & PERF_AUX_UNFRAMED) {
		piece->format = AUX_RAW;
		piece->unit = unit ? unit->id : 0;
		return unit;
	}
	piece->format = AUX_FRAMED;
	piece->sink = unit ? unit->sink : 0;
	return true;
}

const struct perf_aux_kind perf_coresight = {"CoreSight", read_units, .place_chunk = place_chunk};
