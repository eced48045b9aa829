// The loops of a roofline, with the sentence for the one under the cursor.
#include "base/text.h"
#include "view/pane.h"
#include "view/roofline_report.h"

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
	// The rows need no numbers here.
	size_t indent = strcspn(buffer_text(&table), "#") + strlen("#  ");
	for (char *rest = buffer_text(&table), *line; (line = strsep(&rest, "\n")) && *line;)
		array_push(&l->lines, string_copy(line + indent));
}

static void put_line(struct pen pen, enum style style, const char *line)
{
	AUTO_BUFFER struct buffer clipped = { 0 };
	text_add_clipped(&clipped, line, screen_columns() - 1);
	pen_text(&pen, screen_columns(), style, buffer_text(&clipped));
}

static void draw(struct show *show, void *state, struct area area)
{
	struct loops *l = state;
	if (!l->lines.count)
		prepare(l, show);
	put_line(pen_at(area.top + 1, false), STYLE_BOLD, l->lines.items[0]);
	size_t end = scroller_fit(&l->scroller, l->roofline.loops.count,
				  (struct area){ area.top + 2, area.height - 2 });
	for (size_t i = l->scroller.first; i < end; i++)
		put_line(pen_in_list(&l->scroller, i), STYLE_PLAIN, l->lines.items[i + 1]);
	if (!l->roofline.loops.count)
		return;
	const struct loop_row *loop = &l->roofline.loops.items[l->scroller.at];
	for (uint32_t label = 0; label < show->labels.list.count; label++)
		if (show->costs[label].total &&
		    text_equal(show->labels.list.items[label].name, loop->name))
			show->function = label;
	AUTO_FREE char *verdict = loop_verdict(&l->roofline, loop);
	buffer_add_text(&show->status, verdict);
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
