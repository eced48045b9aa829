// The files of web/page/, put here by the assembler.
#include "base/text.h"
#include "export/html/html_page.h"

#define INCLUDE(name) ".incbin \"" SEAR_WEB_FOLDER "/page/" name "\"\n"

// A module comes after those that it imports.
extern const char page_style[], page_modules[];
// clang-format off
__asm__(".pushsection .rodata\n"
	"page_style:\n" INCLUDE("page.css") ".byte 0\n"
	"page_modules:\n"
	INCLUDE("../packed.js") INCLUDE("../percent.js") INCLUDE("../search.js") INCLUDE("text.js")
	INCLUDE("dom.js") INCLUDE("address.js") INCLUDE("tree.js") INCLUDE("code.js")
	INCLUDE("profile.js") INCLUDE("metrics.js") INCLUDE("branches.js") INCLUDE("sheet.js")
	INCLUDE("layout.js") INCLUDE("flames.js") INCLUDE("timeline.js") INCLUDE("calls.js")
	INCLUDE("functions.js") INCLUDE("detail.js") INCLUDE("tables.js") INCLUDE("loops.js")
	INCLUDE("main.js") ".byte 0\n"
	".popsection");
// clang-format on

void page_add_style(struct buffer *out)
{
	buffer_format(out, "<style>\n%s</style>\n", page_style);
}

// Joins the JavaScript modules into one script, by leaving out their import lines.
void page_add_script(struct buffer *out)
{
	buffer_add_text(out, "<script type=\"module\">\n");
	for (const char *line = page_modules, *end; (end = strchr(line, '\n')); line = end + 1)
		if (!text_starts_with(line, "import "))
			buffer_add(out, line, end + 1 - line);
	buffer_add_text(out, "</script>\n");
}
