// The loops of a roofline, with their plot and the sentence for the one under the cursor.
#include "base/text.h"
#include "view/report/roofline_report.h"
#include "view/report/terminal.h"
#include "view/tui/pane.h"
#include "view/tui/roofline_plot.h"

enum { VERDICT_ROWS = 2, LEAST_ROWS = VERDICT_ROWS + 3 };

struct loops {
	struct roofline roofline;
	struct string_list lines; // the titles, and then one for each loop
	struct scroller scroller;
};

static void prepare(struct loops *l, const struct show *show)
{
	error_free(roofline_load(show->whole, &l->roofline));
	AUTO_BUFFER struct buffer table = { 0 };
	roofline_add_table(&l->roofline, &table);
	for (char *rest = buffer_text(&table), *line; (line = strsep(&rest, "\n")) && *line;)
		array_push(&l->lines, string_copy(line));
}

static void put_line(struct pen pen, enum style style, const char *line)
{
	AUTO_BUFFER struct buffer clipped = { 0 };
	text_add_clipped(&clipped, line, screen_columns() - 1);
	pen_text(&pen, screen_columns(), style, buffer_text(&clipped));
}

static void draw_verdict(const struct roofline *roofline, const struct loop_row *loop, size_t top)
{
	AUTO_FREE char *verdict = loop_verdict(roofline, loop);
	AUTO_BUFFER struct buffer text = { 0 };
	terminal_add_paragraph(&(struct terminal){ screen_columns(), "", "", "", "" }, &text, "",
			       "", 0, verdict);
	// The last row gets all that is left, and shortens it.
	char *rest = buffer_text(&text);
	screen_put(top, 0, screen_columns(), STYLE_ACCENT, strsep(&rest, "\n"));
	for (char *end; rest && (end = strchr(rest, '\n'));)
		*end = end[1] ? ' ' : '\0';
	screen_put(top + 1, 0, screen_columns(), STYLE_ACCENT, rest ?: "");
}

static void draw(struct show *show, void *state, struct area area)
{
	struct loops *l = state;
	if (!l->lines.count)
		prepare(l, show);
	if (!l->roofline.loops.count || area.height < LEAST_ROWS) {
		buffer_add_text(&show->status, l->roofline.loops.count ? "The window is too small."
								       : "No loops were found.");
		return;
	}
	const struct loop_row *loop =
		l->roofline.all.items[MIN(l->scroller.at, l->roofline.all.count - 1)];
	size_t top = area.top + roofline_plot_draw(&l->roofline, loop,
						   (struct area){ area.top, area.height * 3 / 5 });
	size_t bottom = area.top + area.height - VERDICT_ROWS;
	put_line(pen_at(top, false), STYLE_BOLD, l->lines.items[0]);
	size_t end = scroller_fit(&l->scroller, l->roofline.all.count,
				  (struct area){ top + 1, bottom - top - 1 });
	for (size_t i = l->scroller.first; i < end; i++)
		put_line(pen_in_list(&l->scroller, i), STYLE_PLAIN, l->lines.items[i + 1]);
	for (uint32_t label = 0; label < show->labels.list.count; label++)
		if (show->costs[label].total &&
		    text_equal(show->labels.list.items[label].name, loop->name))
			show->function = label;
	draw_verdict(&l->roofline, loop, bottom);
	loop_add_title(loop, &show->status);
}

static void press(struct show *show, void *state, struct press press)
{
	if (scroller_press(&((struct loops *)state)->scroller, press) == PRESS_ENTER)
		show->pane = &source_pane;
}

static void release(void *state)
{
	struct loops *l = state;
	roofline_release(&l->roofline);
	string_list_release(&l->lines);
}

const struct pane loops_pane = { "Loops",
				 "Enter source  The counts are those of all threads",
				 sizeof(struct loops),
				 draw,
				 press,
				 release };
