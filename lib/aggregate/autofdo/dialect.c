#include "aggregate/autofdo/dialect.h"

#include "base/buffer.h"
#include "base/number.h"
#include "base/text.h"

#include <ctype.h>

int location_compare(struct location a, struct location b)
{
	return a.line != b.line ? COMPARE(a.line, b.line)
				: COMPARE(a.discriminator, b.discriminator);
}

/* Clang packs a base, a factor and a copy number from the low end. Each takes 1 bit if it is 0, 7
 * bits if it is below 32, and otherwise 14. */
static uint32_t take_component(uint32_t *packed)
{
	uint32_t bits = *packed >> 1;

	if (*packed & 1) {
		*packed = bits;
		return 0;
	}
	*packed >>= bits & 0x20 ? 14 : 7;
	return (bits & 0x1f) | (bits & 0x20 ? bits >> 1 & 0xfe0 : 0);
}

static bool is_packed(const struct dialect *dialect, const struct lines_function *function)
{
	return !function->gcc && !dialect->flow_sensitive;
}

/* From GCC 16 on a discriminator has a base in 8 bits, a factor in 7, and then a copy number. */
static bool has_gcc_fields(const struct lines_function *function)
{
	return function->gcc_version >= 16;
}

uint32_t dialect_discriminator(const struct dialect *dialect, const struct lines_function *function,
			       uint32_t discriminator)
{
	if (is_packed(dialect, function))
		return take_component(&discriminator);
	if (has_gcc_fields(function))
		return discriminator & 0xff;
	return dialect->consumer == FOR_GCC ? discriminator & 0xffff : discriminator;
}

struct location dialect_location(const struct dialect *dialect,
				 const struct lines_function *function,
				 const struct lines_scope *scope, uint32_t line,
				 uint32_t discriminator)
{
	return (struct location){(line - scope->line) & 0xffff,
				 dialect->discriminators
					 ? dialect_discriminator(dialect, function, discriminator)
					 : 0};
}

uint32_t dialect_factor(const struct dialect *dialect, const struct lines_function *function,
			uint32_t discriminator)
{
	if (has_gcc_fields(function))
		return max_u64(discriminator >> 8 & 0x7f, 1);
	if (!is_packed(dialect, function))
		return 1;
	take_component(&discriminator);
	return max_u64(take_component(&discriminator), 1);
}

static size_t length_for_llvm(const char *name)
{
	static const char *const suffixes[] = {".llvm.",      ".part.", ".cold",
					       ".constprop.", ".isra.", ".lto_priv."};

	for (const char *dot = name; (dot = strchr(dot + 1, '.'));)
		for (size_t i = 0; i < COUNT_OF(suffixes); i++)
			if (text_starts_with(dot, suffixes[i]))
				return dot - name;
	return strlen(name);
}

/* LLVM's text has no quoting, and gives meaning to spaces and to a few first characters. */
const char *dialect_llvm_name(const char *name, struct names *names)
{
	char *text = must_strndup(name, length_for_llvm(name));

	if (isdigit((unsigned char)*text) || strchr("#[!", *text))
		*text = '_';
	for (char *at = text; *at;) {
		size_t size = text_printable(at, strnlen(at, 4));

		if (!size || *at == ' ' || *at == ':')
			*at++ = '_';
		else
			at += size;
	}
	const char *shared = names_share(names, text);

	free(text);
	return shared;
}

bool dialect_is_part(const struct dialect *dialect, const struct lines_function *function)
{
	return dialect->consumer == FOR_GCC && function->symbol &&
	       strstr(function->symbol, ".part.");
}

const char *dialect_name(const struct dialect *dialect, const struct lines_function *function,
			 const struct lines_scope *scope, struct names *names)
{
	const char *name = lines_scope_name(function, scope);

	if (!scope->name)
		return NULL;
	if (dialect->consumer == FOR_GCC) {
		size_t length = strcspn(name, ".");

		if (!length)
			return NULL;
		bool is_part =
			scope == function->scopes.items && dialect_is_part(dialect, function);
		char *text =
			must_asprintf("%.*s%s", (int)length, name, is_part ? GCC_PART_SUFFIX : "");

		name = names_share(names, text);
		free(text);
		return name;
	}
	return dialect_llvm_name(name, names);
}
