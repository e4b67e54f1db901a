#include "aggregate/format/flamegraph_page.h"

/* The Makefile says that this file depends on those. */
#define EMBED(name, path)                                                                          \
	__asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n.incbin \"" path             \
		"\"\n.byte 0\n.popsection")

EMBED(flamegraph_style, "lib/aggregate/format/flamegraph.css");
EMBED(flamegraph_script, "lib/aggregate/format/flamegraph.js");

const char flamegraph_controls[] =
	"<g id=\"controls\" class=\"hidden\" transform=\"translate(-12)\" text-anchor=\"end\">\n"
	"<text id=\"matched\" x=\"100%\" y=\"53\"/>\n"
	"<text id=\"reset\" x=\"100%\" dx=\"-236\" y=\"28\">Reset zoom</text>\n"
	"<foreignObject x=\"100%\" y=\"11\" width=\"220\" height=\"26\" "
	"transform=\"translate(-220)\">"
	"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
	"placeholder=\"Search\" aria-label=\"Search\"/></foreignObject>\n"
	"</g>\n";

/* XML also forbids U+FFFE and U+FFFF. */
void xml_print_span(FILE *file, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("<>&\"'\n", text[i])) {
			fprintf(file, "&#%d;", text[i]);
		} else if (text[i] == '\xef' && text[i + 1] == '\xbf' &&
			   (text[i + 2] == '\xbe' || text[i + 2] == '\xbf')) {
			fputs("&#xfffd;", file);
			i += 2;
		} else {
			putc_unlocked(text[i], file);
		}
	}
}
