#include "aggregate/format/short_name.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* The length of a piece whose brackets and spaces are not what they seem, or 0. */
static size_t verbatim_length(const char *name, const char *at)
{
	static const char anonymous[] = "(anonymous namespace)", keyword[] = "operator";
	const char *end;

	if (text_starts_with(at, anonymous))
		return strlen(anonymous);
	if (!text_starts_with(at, keyword) || (at > name && is_word_character(at[-1])))
		return 0;
	end = at + strlen(keyword);
	end += text_starts_with(end, "()") ? 2 : strspn(end, "<>=-*");
	return (size_t)(end - at) + (*end == ' ');
}

/* After the bracket that closes the one at `at`, or NULL. Between parentheses, < and > may be
 * comparisons. */
static const char *skip_brackets(const char *name, const char *at)
{
	size_t angles = 0, parentheses = 0;

	do {
		size_t verbatim = verbatim_length(name, at);

		if (!*at || (*at == ')' && !parentheses))
			return NULL;
		if (!verbatim) {
			parentheses += *at == '(';
			parentheses -= *at == ')';
			angles += *at == '<' && !parentheses;
			angles -= *at == '>' && !parentheses;
		}
		at += verbatim ? verbatim : 1;
	} while (angles || parentheses);
	return at;
}

static const char *skip_qualifiers(const char *at)
{
	static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};

	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		if (text_starts_with(at, qualifiers[i]))
			at += strlen(qualifiers[i]);
	return at;
}

/* Rust has "<T as Trait>::f", and Go "pkg.(*T).f". */
static bool opens_arguments(const char *name, const char *at)
{
	return (*at == '<' || *at == '(') && at > name && at[-1] != '.' &&
	       !(*at == '<' && strchr(":<", at[-1])) && !verbatim_length(name, at);
}

/* Only a template's name has a return type, which ends at the last space before the parameters. */
static bool shorten(struct buffer *text, const char *name)
{
	size_t after_space = 0;
	bool had_parameters = false;

	for (const char *at = name, *next; *at; at = next) {
		size_t verbatim = verbatim_length(name, at);

		if (!opens_arguments(name, at)) {
			next = at + (verbatim ? verbatim : 1);
			buffer_append(text, at, (size_t)(next - at));
			after_space = *at == ' ' ? text->size : after_space;
		} else if (!(next = skip_brackets(name, at))) {
			return false;
		} else if (*at == '<') {
			buffer_append_text(text, "<...>");
		} else {
			if (at[-1] == '>' && !had_parameters)
				buffer_drop_front(text, after_space);
			had_parameters |= at[-1] != ' ';
			next = skip_qualifiers(next);
		}
	}
	return true;
}

void short_name_append(struct buffer *text, const char *name)
{
	struct buffer shorter = {0};

	buffer_append_text(text, shorten(&shorter, name) ? buffer_text(&shorter) : name);
	buffer_free(&shorter);
}
