#include "aggregate/format/namer.h"

#include "aggregate/format/demangle.h"
#include "aggregate/format/short_name.h"

#include <ctype.h>
#include <inttypes.h>

struct named_symbol {
	const char *key;
	const char *name;
};

struct namer namer_new(const struct view_options *options)
{
	return (struct namer){.options = options, .symbols = TABLE_OF(struct named_symbol)};
}

void namer_free(struct namer *namer)
{
	table_free(&namer->symbols);
	names_free(&namer->names);
	buffer_free(&namer->scratch);
}

static const char *share_scratch(struct namer *namer)
{
	const char *name = names_share(&namer->names, buffer_text(&namer->scratch));

	namer->scratch.size = 0;
	return name;
}

const char *namer_text(struct namer *namer, const char *text)
{
	buffer_append_printable(&namer->scratch, text);
	return share_scratch(namer);
}

const char *namer_short(struct namer *namer, const char *name)
{
	short_name_append(&namer->scratch, name);
	return share_scratch(namer);
}

/* The end of a name or a path says the most. */
const char *namer_fit(struct namer *namer, const char *name, size_t room)
{
	static const char cut[] = "...";
	const char *rest;

	if (strlen(name) <= room || namer->options->names == NAMES_FULL || namer->options->mangled)
		return name;
	name = namer_short(namer, name);
	if (strlen(name) <= room || room <= strlen(cut))
		return name;
	for (rest = name + strlen(name) - room + strlen(cut); (*rest & 0xc0) == 0x80;)
		rest++;
	buffer_printf(&namer->scratch, "%s%s", cut, rest);
	return share_scratch(namer);
}

bool namer_matches(struct namer *namer, const char *name)
{
	const struct pattern *pattern = &namer->options->function;

	return strcmp(pattern->text, name) == 0 ||
	       regexec(&pattern->compiled, name, 0, NULL, 0) == 0 ||
	       regexec(&pattern->compiled, namer_short(namer, name), 0, NULL, 0) == 0;
}

int namer_fail_unmatched(const struct view_options *options, struct error *error)
{
	return error_set(error,
			 "--function '%s' matched nothing that ran; --format top --rows 0 lists "
			 "what did. An inlined function is part of its caller",
			 options->function.text);
}

/* Without what compilers add to the names of clones and parts, which changes between builds. */
static size_t lasting_length(const char *symbol)
{
	static const char *const suffixes[] = {".cold",	   ".constprop.",  ".isra.",
					       ".llvm.",   ".lto_priv.",   ".part.",
					       ".__uniq.", ".specialized."};
	size_t length = strlen(symbol);

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		const char *found = strstr(symbol, suffixes[i]);
		const char *after = found ? found + strlen(suffixes[i]) : NULL;

		if (found && found > symbol && !isalpha((unsigned char)*after))
			length = min_u64(length, (size_t)(found - symbol));
	}
	return length;
}

const char *namer_symbol(struct namer *namer, const char *symbol)
{
	struct named_symbol *known = table_add(&namer->symbols, (const void *)&symbol, NULL);

	if (!known->name) {
		char *whole = must_strndup(symbol, namer->options->diff ? lasting_length(symbol)
									: strlen(symbol));
		char *plain = namer->options->mangled ? NULL : demangle(whole);

		known->name = namer_text(namer, plain ? plain : whole);
		free(whole);
		if (plain && namer->options->names == NAMES_SHORT)
			known->name = namer_short(namer, known->name);
		free(plain);
	}
	return known->name;
}

bool frame_is_kernel(const struct frame *frame)
{
	const char *kind = frame->image ? frame->image->kind : NULL;

	return (frame->flags & FRAME_KERNEL) ||
	       (kind && (strcmp(kind, "kernel") == 0 || strcmp(kind, "module") == 0));
}

bool frame_is_jit(const struct frame *frame)
{
	static const char *const signs[] = {"[JIT ",	 "jit_app_cache",  "jit_zygote_cache",
					    "jit-cache", "jit-code-cache", "jit-zygote-cache",
					    "/jitted-"};
	const char *path = frame->image ? frame->image->path : "";

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (strstr(path, signs[i]))
			return true;
	return (text_starts_with(text_base_name(path), "perf-") && text_ends_with(path, ".map")) ||
	       (frame->symbol && strcmp(path, "//anon") == 0);
}

static void append_unnamed(struct namer *namer, const struct frame *frame)
{
	const struct function_code *function =
		frame->image ? code_list_find(frame->image->code, frame->offset) : NULL;
	uint64_t address = function		      ? function->vaddr
			   : frame->vaddr == NO_VADDR ? frame->offset
						      : frame->vaddr;
	const char *binary = frame->image ? text_base_name(frame->image->path) : "unknown";
	struct buffer *text = &namer->scratch;

	if (frame->flags & (FRAME_UNKNOWN | FRAME_THREAD)) {
		buffer_append_text(text, UNKNOWN_NAME);
	} else if (namer->options->unnamed == UNNAMED_UNKNOWN) {
		buffer_append_text(text, "unknown");
	} else if (namer->options->unnamed == UNNAMED_BINARY || namer->options->diff ||
		   address == NO_VADDR) {
		buffer_append_text(text, binary[0] == '[' ? "" : "[");
		buffer_append_printable(text, binary);
		buffer_append_text(text, binary[0] == '[' ? "" : "]");
	} else {
		buffer_append_printable(text, binary);
		buffer_printf(text, "[+%" PRIx64 "]", address);
	}
}

static const char *mark_of(const struct view_options *options, const struct frame *frame)
{
	if ((options->marks & MARK_INLINE) && frame->inlining)
		return "_[i]";
	if ((options->marks & MARK_KERNEL) && frame_is_kernel(frame))
		return "_[k]";
	if ((options->marks & MARK_JIT) && frame_is_jit(frame))
		return "_[j]";
	return "";
}

const char *namer_frame(struct namer *namer, const struct frame *frame)
{
	const char *mark = mark_of(namer->options, frame);

	if (frame->symbol && *frame->symbol) {
		const char *name = namer_symbol(namer, frame->symbol);

		if (!*mark)
			return name;
		buffer_append_text(&namer->scratch, name);
	} else {
		append_unnamed(namer, frame);
	}
	buffer_append_text(&namer->scratch, mark);
	return share_scratch(namer);
}
