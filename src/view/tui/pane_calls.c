// One function between its callers and its callees.
#include "analysis/profile/call_graph.h"
#include "view/tui/pane.h"

enum { BAR_COLUMNS = 8 };
enum role { CALLER, SUBJECT, CALLEE };

struct neighbour {
	enum role role;
	uint32_t label;
	struct label_cost cost;
};

struct calls {
	struct call_graph graph;
	bool is_prepared;
	uint32_t subject, pointed_at;
	ARRAY(struct neighbour) rows;
	ARRAY(uint32_t) history;
	struct scroller scroller;
};

// The costliest stand next to the subject.
static int by_place(const void *left, const void *right)
{
	const struct neighbour *a = left;
	const struct neighbour *b = right;
	int order = a->role == CALLER ? COMPARE(a->cost.total, b->cost.total)
				      : COMPARE(b->cost.total, a->cost.total);
	return COMPARE(a->role, b->role) ?: order ?: COMPARE(a->label, b->label);
}

static void centre_on(struct calls *c, const struct show *show, uint32_t label)
{
	c->subject = label;
	c->rows.count = c->scroller.at = c->scroller.first = 0;
	array_push(&c->rows, (struct neighbour){ SUBJECT, label, show->costs[label] });
	array_for_each (arc, &c->graph) {
		if (arc->callee == label)
			array_push(&c->rows,
				   (struct neighbour){ CALLER,
						       arc->caller,
						       { 0, arc->share, arc->calls, arc->has_calls,
							 arc->share_is_bound } });
		if (arc->caller == label)
			array_push(&c->rows, (struct neighbour){ CALLEE,
								 arc->callee,
								 { 0, arc->inclusive, arc->calls,
								   arc->has_calls,
								   arc->inclusive_is_bound } });
		c->scroller.at += arc->callee == label;
	}
	array_sort(&c->rows, by_place);
}

static void draw(struct show *show, void *state, struct area area)
{
	static const char *const roles[] = { "caller", "", "callee" };
	struct calls *c = state;
	if (!c->is_prepared)
		call_graph_make(show->profile, &show->labels, show->costs, &c->graph);
	if (!c->is_prepared || show->function != c->pointed_at) {
		centre_on(c, show, show->function);
		c->scroller.first = c->scroller.at - MIN(c->scroller.at, area.height / 2);
	}
	c->is_prepared = true;
	size_t calls_width = show_calls_width(show);
	struct pen pen = pen_at(area.top + 1, false);
	pen.column += strlen("caller ");
	pen_number(&pen, SHARE_COLUMNS, STYLE_BOLD, "Total");
	pen.column += BAR_COLUMNS + 1;
	pen_cost_title(&pen, show);
	pen_number(&pen, calls_width, STYLE_BOLD, "Calls");
	pen.column++;
	pen_function(&pen, show, NULL);
	size_t end = scroller_fit(&c->scroller, c->rows.count,
				  (struct area){ area.top + 2, area.height - 2 });
	for (size_t i = c->scroller.first; i < end; i++) {
		const struct neighbour *row = &c->rows.items[i];
		pen = pen_in_list(&c->scroller, i);
		pen_text(&pen, strlen("caller"), row->role == SUBJECT ? STYLE_HOT : STYLE_DIM,
			 row->role == SUBJECT ? "━━━━━▶" : roles[row->role]);
		pen_number(&pen, SHARE_COLUMNS, STYLE_PLAIN,
			   bounded_percent_of(row->cost.total, show->profile->total,
					      row->cost.is_bound)
				   .text);
		pen_bar(&pen, BAR_COLUMNS, row->cost.total, show->costs[c->subject].total);
		pen_cost(&pen, show, row->cost.total);
		pen_calls(&pen, calls_width, row->cost.calls, row->cost.has_calls);
		pen.column++;
		pen_function(&pen, show, &show->labels.list.items[row->label]);
	}
	show_point_at(show, c->pointed_at = c->rows.items[c->scroller.at].label);
}

static void press(struct show *show, void *state, struct press press)
{
	struct calls *c = state;
	uint32_t key = scroller_press(&c->scroller, press);
	const struct neighbour *row = &c->rows.items[c->scroller.at];
	bool goes_back = key == PRESS_BACK || key == PRESS_LEFT || key == PRESS_ESCAPE;
	if (key == PRESS_ENTER && row->role == SUBJECT) {
		show->pane = &source_pane;
	} else if ((key == PRESS_ENTER || key == PRESS_RIGHT) && row->role != SUBJECT) {
		array_push(&c->history, c->subject);
		centre_on(c, show, row->label);
	} else if (goes_back && c->history.count) {
		centre_on(c, show, c->history.items[--c->history.count]);
	} else if (goes_back) {
		show->pane = &functions_pane;
	}
	for (size_t i = 1; key == 'n' && show->matches && i <= c->rows.count; i++) {
		size_t at = (c->scroller.at + i) % c->rows.count;
		if (show->matches[c->rows.items[at].label]) {
			c->scroller.at = at;
			return;
		}
	}
}

static void release(void *state)
{
	struct calls *c = state;
	free(c->graph.items);
	free(c->rows.items);
	free(c->history.items);
}

const struct pane calls_pane = {
	"Calls", "Enter follows  ← back  a source", sizeof(struct calls), draw, press, release
};
