#include "record/scan.h"

#include "base/number.h"

/* Shorter numbers cannot overflow. */
enum { HEX_DIGIT_LIMIT = 16, DECIMAL_DIGIT_LIMIT = 19 };

/* Or GCC takes what follows so many tests for rare, and calls memcmp() there. */
#define HOT __attribute__((hot))

/* Each of these moves `*at` past what it took. */

INLINE bool take(const char **at, const char *literal)
{
	if (memcmp(*at, literal, strlen(literal)) != 0)
		return false;
	*at += strlen(literal);
	return true;
}

INLINE bool take_decimal(const char **at, uint64_t *value)
{
	const char *start = *at;
	const char *end = start;
	uint64_t sum = 0;

	for (unsigned digit; (digit = (unsigned char)*end - (unsigned)'0') <= 9; end++)
		sum = sum * 10 + digit;
	*at = end;
	*value = sum;
	return (size_t)(end - start - 1) < (*start == '0' ? 1 : DECIMAL_DIGIT_LIMIT);
}

INLINE bool take_id(const char **at, uint32_t *id)
{
	uint64_t value;
	bool valid = take_decimal(at, &value) && value <= INT32_MAX;

	*id = (uint32_t)value;
	return valid;
}

/* The digits after "0x, and the closing quote. */
INLINE bool take_hex(const char **at, uint64_t *value)
{
	/* One above the digit's value, and 0 for any other character. */
	static const uint8_t digits[256] = {['0'] = 1, 2,  3,	       4,  5,  6,  7,  8,
					    9,	       10, ['a'] = 11, 12, 13, 14, 15, 16};
	const char *start = *at;
	const char *end = start;
	uint64_t sum = 0;

	for (uint64_t digit; (digit = digits[(unsigned char)*end]); end++)
		sum = sum * 16 + digit - 1;
	*at = end + 1;
	*value = sum;
	return *end == '"' && (size_t)(end - start - 1) < HEX_DIGIT_LIMIT;
}

/* A string after its opening quote. */
INLINE bool take_text(const char **at, struct value *text)
{
	const char *end = json_skip_plain(*at);

	*text = (struct value){*at, (uint32_t)(end - *at), VALUE_PLAIN};
	*at = end + 1;
	return *end == '"';
}

INLINE bool take_owner(const char **at, struct owner *owner)
{
	*owner = NO_OWNER;
	return (!take(at, ",\"pid\":") || take_id(at, (uint32_t *)&owner->pid)) &&
	       (!take(at, ",\"tid\":") || take_id(at, (uint32_t *)&owner->tid)) &&
	       (!take(at, ",\"stack\":") || take_id(at, &owner->stack));
}

HOT const char *range_scan(const char *text, struct range *range)
{
	const char *at = text;

	range->insns = range->not_taken = range->cycles = range->nanoseconds = 0;
	if (take(&at, "{\"type\":\"range\",\"image\":") && take_id(&at, &range->image) &&
	    take(&at, ",\"start\":\"0x") && take_hex(&at, &range->start) &&
	    take(&at, ",\"last\":\"0x") && take_hex(&at, &range->last) &&
	    (!take(&at, ",\"insns\":") || take_decimal(&at, &range->insns)) &&
	    take(&at, ",\"count\":") && take_decimal(&at, &range->count) &&
	    (!take(&at, ",\"not_taken\":") || take_decimal(&at, &range->not_taken)) &&
	    take_owner(&at, &range->owner) && range->start <= range->last &&
	    range->not_taken <= range->count)
		return at;
	return NULL;
}

INLINE bool take_kind(const char **at, enum branch_kind *kind)
{
	*kind = take(at, "conditional\"")     ? BRANCH_CONDITIONAL
		: take(at, "return\"")	      ? BRANCH_RETURN
		: take(at, "call\"")	      ? BRANCH_CALL
		: take(at, "jump\"")	      ? BRANCH_JUMP
		: take(at, "indirect_jump\"") ? BRANCH_INDIRECT_JUMP
		: take(at, "indirect_call\"") ? BRANCH_INDIRECT_CALL
					      : BRANCH_UNKNOWN;
	return *kind != BRANCH_UNKNOWN || take(at, "unknown\"");
}

HOT const char *branch_scan(const char *text, struct branch *branch)
{
	const char *at = text;

	branch->to_image = NO_ID;
	branch->to = branch->mispredicted = 0;
	if (take(&at, "{\"type\":\"branch\",\"image\":") && take_id(&at, &branch->image) &&
	    take(&at, ",\"from\":\"0x") && take_hex(&at, &branch->from) &&
	    (!take(&at, ",\"to_image\":") ||
	     (take_id(&at, &branch->to_image) && take(&at, ",\"to\":\"0x") &&
	      take_hex(&at, &branch->to))) &&
	    take(&at, ",\"kind\":\"") && take_kind(&at, &branch->kind) &&
	    take(&at, ",\"count\":") && take_decimal(&at, &branch->count) &&
	    take_owner(&at, &branch->owner))
		return at;
	return NULL;
}

HOT const char *stack_scan(const char *text, struct scanned_stack *stack)
{
	const char *at = text;

	if (!take(&at, "{\"type\":\"stack\",\"id\":") || !take_id(&at, &stack->id) ||
	    !take(&at, ",\"parent\":") || !take_id(&at, &stack->parent) ||
	    !take(&at, ",\"image\":") || !take_id(&at, &stack->image) ||
	    !take(&at, ",\"offset\":\"0x") || !take_hex(&at, &stack->offset) ||
	    !take(&at, ",\"site\":\"0x") || !take_hex(&at, &stack->site))
		return NULL;
	stack->tail = take(&at, ",\"tail\":true");
	stack->interrupt = take(&at, ",\"interrupt\":true");
	stack->calls = 0;
	if ((!take(&at, ",\"calls\":") || take_decimal(&at, &stack->calls)) &&
	    take(&at, ",\"count\":") && take_decimal(&at, &stack->count))
		return at;
	return NULL;
}

INLINE bool take_place(const char **at, const char *path_key, const char *vaddr_key,
		       const char *symbol_key, struct scanned_place *place)
{
	struct value path;

	place->vaddr.text = place->symbol.text = NULL;
	return (!take(at, path_key) || take_text(at, &path)) &&
	       (!take(at, vaddr_key) || take_text(at, &place->vaddr)) &&
	       (!take(at, symbol_key) || take_text(at, &place->symbol));
}

HOT const char *places_scan(const char *text, struct scanned_place *from, struct scanned_place *to)
{
	const char *at = text;

	if (take_place(&at, ",\"path\":\"", ",\"vaddr\":\"0x", ",\"symbol\":\"", from) &&
	    (!to ||
	     take_place(&at, ",\"to_path\":\"", ",\"to_vaddr\":\"0x", ",\"to_symbol\":\"", to)) &&
	    take(&at, "}\n"))
		return at;
	return NULL;
}

HOT const char *stack_places_scan(const char *text, struct scanned_place *function,
				  struct scanned_place *site)
{
	const char *at = text;

	site->vaddr.text = site->symbol.text = NULL;
	if (take_place(&at, ",\"path\":\"", ",\"vaddr\":\"0x", ",\"symbol\":\"", function) &&
	    (!take(&at, ",\"site_vaddr\":\"0x") || take_text(&at, &site->vaddr)) &&
	    take(&at, "}\n"))
		return at;
	return NULL;
}
