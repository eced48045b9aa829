// The threads. Choosing one narrows every other view to it.
#include "analysis/profile/report.h"
#include "recording/process_files.h"
#include "view/tui/pane.h"

enum { BAR_COLUMNS = 12, ID_COLUMNS = 8, NAME_COLUMNS = 17 };

struct threads {
	struct report *report;
	struct scroller scroller;
};

static void prepare(struct threads *t, const struct show *show)
{
	error_free(report_make(show->whole, &(struct report_query){ BY_THREAD }, &t->report));
	for (size_t i = 0; t->report && i < t->report->rows.count; i++)
		if (t->report->rows.items[i].label->row == show->thread)
			t->scroller.at = i;
}

static void draw(struct show *show, void *state, struct area area)
{
	struct threads *t = state;
	if (!t->report)
		prepare(t, show);
	if (!t->report)
		return;
	const struct recording *rec = show->whole->rec;
	struct show whole = *show;
	whole.profile = show->whole;
	struct pen pen = pen_at(area.top + 1, false);
	pen_number(&pen, SHARE_COLUMNS, STYLE_BOLD, "Share");
	pen.column += BAR_COLUMNS + 1;
	pen_cost_title(&pen, &whole);
	pen_number(&pen, ID_COLUMNS, STYLE_BOLD, "Id");
	pen.column++;
	pen_text(&pen, NAME_COLUMNS, STYLE_BOLD, "Thread");
	pen_text(&pen, screen_columns(), STYLE_BOLD, "Process");
	size_t end = scroller_fit(&t->scroller, t->report->rows.count,
				  (struct area){ area.top + 2, area.height - 2 });
	for (size_t i = t->scroller.first; i < end; i++) {
		const struct report_row *row = &t->report->rows.items[i];
		const struct thread *thread = &rec->threads.items[row->label->row];
		AUTO_FREE char *id = string_format("%u", thread->tid);
		AUTO_FREE char *title = process_title(rec, thread->process,
						      rec->processes.items[thread->process].name);
		AUTO_FREE char *process =
			string_format("%s (%u)", title, rec->processes.items[thread->process].pid);
		pen = pen_in_list(&t->scroller, i);
		pen_number(&pen, SHARE_COLUMNS, STYLE_PLAIN,
			   percent_of(row->cost.self, show->whole->total).text);
		pen_bar(&pen, BAR_COLUMNS, row->cost.self, t->report->rows.items[0].cost.self);
		pen_cost(&pen, &whole, row->cost.self);
		pen_number(&pen, ID_COLUMNS, STYLE_PLAIN, id);
		pen.column++;
		pen_text(&pen, NAME_COLUMNS,
			 show->thread && row->label->row == show->thread ? STYLE_HOT : STYLE_PLAIN,
			 row->label->name);
		pen_text(&pen, screen_columns(), STYLE_DIM, process);
	}
}

static void press(struct show *show, void *state, struct press press)
{
	struct threads *t = state;
	uint32_t key = scroller_press(&t->scroller, press);
	if (key == PRESS_ESCAPE)
		show->thread = 0;
	if (key != PRESS_ENTER || !t->scroller.count)
		return;
	uint32_t chosen = t->report->rows.items[t->scroller.at].label->row;
	show->thread = chosen == show->thread ? 0 : chosen;
	show->pane = &functions_pane;
}

static void release(void *state)
{
	report_free(((struct threads *)state)->report);
}

const struct pane threads_pane = {
	"Threads", "Enter only this thread  Esc all threads", sizeof(struct threads), draw, press,
	release
};
