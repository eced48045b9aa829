// The keys, and the whole summary.
#include "view/tui/pane.h"

static const char *const keys[] = {
	"1 to 7, Tab      Choose a view; a roofline has its loops under 8",
	"Arrows, h j k l  Move. Also PgUp, PgDn, Ctrl+U, Ctrl+D, Home, End, g and G",
	"Enter            Follow a call, open a branch, zoom in, choose a thread",
	"c, a             The calls, or the source and assembly, of this function",
	"s                Sort by the next column; in Source, by line or by address",
	"e, i             Open the costliest path of a tree; invert the flames",
	"/, n, Esc        Search, go to the next match, clear the search",
	"Mouse            Click to choose, again to enter; click a title to sort",
	"?, q             Close this help. Elsewhere, q quits",
	"",
	"Self is a function's own code; Total includes what it calls. ≤ marks a bound.",
	"",
};

static void draw(struct show *show, void *state, struct area area)
{
	struct scroller *scroller = state;
	AUTO(string_list_release) struct string_list lines = { 0 };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		array_push(&lines, string_copy(keys[i]));
	show_wrap_summary(show, &lines);
	// With no cursor to show, the position is that of the first row.
	scroller_fit(scroller, lines.count - MIN(lines.count, area.height - 1) + 1, area);
	for (size_t i = 0; i + 1 < area.height && scroller->at + i < lines.count; i++)
		screen_put(area.top + 1 + i, 0, SIZE_MAX, STYLE_PLAIN,
			   lines.items[scroller->at + i]);
}

static void press(struct show *show, void *state, struct press press)
{
	(void)show;
	scroller_press(state, press);
}

const struct pane help_pane = { "Help", "↑ ↓ scroll", sizeof(struct scroller), draw, press };
