#include "aggregate/format/namer.h"

#include "aggregate/format/demangle.h"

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

const char *namer_symbol(struct namer *namer, const char *symbol)
{
	struct named_symbol *known = table_add(&namer->symbols, (const void *)&symbol, NULL);

	if (!known->name) {
		char *plain = namer->options->mangled ? NULL : demangle(symbol);

		known->name = namer_text(namer, plain ? plain : symbol);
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
	uint64_t address = frame->vaddr == NO_VADDR ? frame->offset : frame->vaddr;
	const char *binary = frame->image ? text_base_name(frame->image->path) : "unknown";
	struct buffer *text = &namer->scratch;

	if (frame->flags & (FRAME_UNKNOWN | FRAME_THREAD)) {
		buffer_append_text(text, UNKNOWN_NAME);
	} else if (namer->options->unnamed == UNNAMED_UNKNOWN) {
		buffer_append_text(text, "unknown");
	} else if (namer->options->unnamed == UNNAMED_BINARY || address == NO_VADDR) {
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
