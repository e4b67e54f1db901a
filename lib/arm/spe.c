#include "arm/spe.h"

#include "base/memory.h"

enum { PADDING = 0x00, END = 0x01, FIRST_PREFIX = 0x20, FIRST_WITH_PAYLOAD = 0x40 };
enum { TIMESTAMP = 0x71, INDEXED_FIELDS = 5 };

/* SPE_FIELDS for a packet that we do not know. `prefix` is 0 if there is none. */
static enum spe_field field_of(unsigned prefix, unsigned header)
{
	bool low_index = (!prefix || prefix == FIRST_PREFIX) && (header & 7) < INDEXED_FIELDS;

	if ((header & 0xf8) == 0xb0 && low_index)
		return SPE_PC + (header & 7);
	if ((header & 0xf8) == 0x98 && low_index)
		return SPE_TOTAL_LATENCY + (header & 7);
	if (prefix)
		return SPE_FIELDS;
	if ((header & 0xcf) == 0x42)
		return SPE_EVENTS;
	if ((header & 0xcf) == 0x43)
		return SPE_DATA_SOURCE;
	if ((header & 0xfe) == 0x64)
		return SPE_CONTEXT_EL1 + (header & 1);
	if ((header & 0xfc) == 0x48)
		return SPE_OPERATION;
	return header == TIMESTAMP ? SPE_TIMESTAMP : SPE_FIELDS;
}

static uint64_t load_payload(const uint8_t *at, size_t size)
{
	return size == 8 ? load_u64(at) : size == 4 ? load_u32(at) : size == 2 ? load_u16(at) : *at;
}

const struct spe_record *spe_parse(struct spe_parser *parser, struct cursor *bytes)
{
	struct spe_record *record = &parser->record;

	if (parser->complete)
		spe_parser_reset(parser);
	while (bytes->left && !parser->complete) {
		const uint8_t *at = bytes->at;
		size_t prefixed = *at >= FIRST_PREFIX && *at < FIRST_WITH_PAYLOAD;
		unsigned header = bytes->left > prefixed ? at[prefixed] : PADDING;
		size_t size = header >= FIRST_WITH_PAYLOAD ? (size_t)1 << (header >> 4 & 3) : 0;
		enum spe_field field;

		if (prefixed + 1 + size > bytes->left)
			break;
		cursor_take(bytes, prefixed + 1 + size);
		parser->complete = (*at == END && record->present) || *at == TIMESTAMP;
		/* A prefix before padding is an early architecture's alignment packet. */
		if (header == PADDING || *at == END)
			continue;
		field = field_of(prefixed ? *at : 0, header);
		if (field == SPE_FIELDS) {
			parser->unknown_packets++;
			continue;
		}
		record->present |= 1U << field;
		record->payloads[field] = load_payload(at + prefixed + 1, size) |
					  (field == SPE_OPERATION ? (header & 3) << 8 : 0);
	}
	return parser->complete ? record : NULL;
}

bool spe_parser_reset(struct spe_parser *parser)
{
	bool unfinished = parser->record.present && !parser->complete;

	parser->record.present = 0;
	parser->complete = false;
	return unfinished;
}

const char *spe_operation_name(const struct spe_record *record)
{
	uint64_t operation = spe_payload(record, SPE_OPERATION);

	if (!spe_has(record, SPE_OPERATION))
		return NULL;
	if (operation >> 8 == SPE_LOAD_OR_STORE)
		return operation & 1 ? "store" : "load";
	return operation >> 8 == SPE_BRANCH ? "branch" : "other";
}

static const struct {
	uint8_t class, mask, value;
	const char *name;
} operation_flags[] = {
	{SPE_OTHER, 0xf9, 0x01, "conditional"},
	{SPE_OTHER, 0xfa, 0x02, "floating-point"},
	{SPE_OTHER, 0xfc, 0x04, "simd"},
	{SPE_OTHER, 0x89, 0x08, "sve"},
	{SPE_OTHER, 0x8b, 0x0a, "floating-point"},
	{SPE_OTHER, 0x8d, 0x0c, "predicated"},
	{SPE_OTHER, 0x89, 0x88, "sme"},
	{SPE_LOAD_OR_STORE, 0xfe, 0x04, "simd"},
	{SPE_LOAD_OR_STORE, 0xfe, 0x14, "memory-tag"},
	{SPE_LOAD_OR_STORE, 0xfe, 0x20, "memcpy"},
	{SPE_LOAD_OR_STORE, 0xfe, 0x24, "memset"},
	{SPE_LOAD_OR_STORE, 0xfe, 0x30, "system-register"},
	{SPE_LOAD_OR_STORE, 0xe6, 0x06, "atomic"},
	{SPE_LOAD_OR_STORE, 0xea, 0x0a, "exclusive"},
	{SPE_LOAD_OR_STORE, 0xf2, 0x12, "acquire-release"},
	{SPE_LOAD_OR_STORE, 0x0a, 0x08, "sve"},
	{SPE_LOAD_OR_STORE, 0x0e, 0x0c, "predicated"},
	{SPE_LOAD_OR_STORE, 0x8a, 0x88, "gather"},
	{SPE_LOAD_OR_STORE, 0xfa, 0x40, "guarded-stack"},
	{SPE_BRANCH, 0x01, 0x01, "conditional"},
	{SPE_BRANCH, 0x02, 0x02, "indirect"},
	{SPE_BRANCH, 0x04, 0x04, "guarded-stack"},
	{SPE_BRANCH, 0x18, 0x08, "call"},
	{SPE_BRANCH, 0x18, 0x10, "return"},
};

const char *spe_next_operation_flag(const struct spe_record *record, size_t *position)
{
	uint64_t operation = spe_payload(record, SPE_OPERATION);

	while (*position < COUNT_OF(operation_flags)) {
		size_t i = (*position)++;

		if (operation_flags[i].class == operation >> 8 &&
		    (operation & operation_flags[i].mask) == operation_flags[i].value)
			return operation_flags[i].name;
	}
	return NULL;
}

const char *spe_event_name(unsigned bit)
{
	static const char *const names[] = {
		[0] = "exception",	   [1] = "retired",
		[2] = "l1d-access",	   [3] = "l1d-miss",
		[4] = "tlb-access",	   [5] = "tlb-miss",
		[6] = "not-taken",	   [7] = "branch-miss",
		[8] = "llc-access",	   [9] = "llc-miss",
		[10] = "remote-access",	   [11] = "misaligned",
		[16] = "transactional",	   [17] = "partial-predicate",
		[18] = "empty-predicate",  [19] = "l2d-access",
		[20] = "l2d-miss",	   [21] = "modified-line",
		[22] = "recently-fetched", [23] = "snooped",
		[24] = "streaming-sve",	   [25] = "shared-sme-unit",
	};

	return bit < COUNT_OF(names) ? names[bit] : NULL;
}

enum { SOURCES = 16 };

static const char *const neoverse_sources[SOURCES] = {
	[0] = "l1d",	       [8] = "l2",
	[9] = "peer-core",     [10] = "local-cluster",
	[11] = "system-cache", [12] = "peer-cluster",
	[13] = "remote",       [14] = "dram",
};

static const char *const ampere_sources[SOURCES] = {
	[0] = "local-chip", [3] = "system-cache", [5] = "remote",
	[7] = "dram",	    [8] = "l1d",	  [9] = "l2",
};

const char *spe_data_source_name(uint64_t midr, uint64_t source)
{
	static const struct {
		uint16_t implementer, part;
		const char *const *names;
	} cores[] = {
		{0x41, 0xd0c, neoverse_sources}, /* Neoverse N1 */
		{0x41, 0xd40, neoverse_sources}, /* Neoverse V1 */
		{0x41, 0xd49, neoverse_sources}, /* Neoverse N2 */
		{0x41, 0xd4f, neoverse_sources}, /* Neoverse V2 */
		{0x41, 0xd84, neoverse_sources}, /* Neoverse V3 */
		{0x41, 0xd4c, neoverse_sources}, /* Cortex-X1C */
		{0x41, 0xd4e, neoverse_sources}, /* Cortex-X3 */
		{0x41, 0xd81, neoverse_sources}, /* Cortex-A720 */
		{0x41, 0xd85, neoverse_sources}, /* Cortex-X925 */
		{0x41, 0xd87, neoverse_sources}, /* Cortex-A725 */
		{0xc0, 0xac3, ampere_sources},	 /* AmpereOne */
		{0xc0, 0xac4, ampere_sources},	 /* AmpereOne A */
	};

	for (size_t i = 0; i < COUNT_OF(cores) && source < SOURCES; i++)
		if (cores[i].implementer == (midr >> 24 & 0xff) &&
		    cores[i].part == (midr >> 4 & 0xfff))
			return cores[i].names[source];
	return NULL;
}
