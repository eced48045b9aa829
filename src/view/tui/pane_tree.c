// The call tree, from the roots down or from the leaves up.
#include "view/tui/pane.h"

// The hot path is expanded for as long as it keeps more than 1/HOT_PATH_DIVISOR of the cost that it
// started with.
enum { HOT_PATH_DIVISOR = 5, MAX_HOT_PATH = 200 };

struct outline {
	struct branches branches;
	ARRAY(bool) is_open; // by branch
	ARRAY(uint32_t) rows;
	struct scroller scroller;
};

static bool is_open(const struct outline *o, uint32_t id)
{
	return id < o->is_open.count && o->is_open.items[id];
}

static void set_open(struct outline *o, uint32_t id, bool open)
{
	array_extend(&o->is_open, (size_t)id + 1);
	o->is_open.items[id] = open && branches_grow(&o->branches, id)->child_count;
}

// In depth-first order; 0 after the last.
static uint32_t next_branch(struct outline *o, uint32_t id, bool enter_children)
{
	if (enter_children && branches_grow(&o->branches, id)->child_count)
		return o->branches.list.items[id].first_child;
	for (; id; id = o->branches.list.items[id].parent) {
		const struct branch *parent =
			&o->branches.list.items[o->branches.list.items[id].parent];
		if (id + 1 < parent->first_child + parent->child_count)
			return id + 1;
	}
	return 0;
}

static void go_to(struct outline *o, uint32_t wanted)
{
	for (uint32_t id = wanted; id;)
		set_open(o, id = o->branches.list.items[id].parent, true);
	o->rows.count = 0;
	for (uint32_t id = 0; (id = next_branch(o, id, !id || is_open(o, id)));) {
		o->scroller.at = id == wanted ? o->rows.count : o->scroller.at;
		array_push(&o->rows, id);
	}
}

static void open_hot_path(struct outline *o, uint32_t id)
{
	uint64_t least = o->branches.list.items[id].total / HOT_PATH_DIVISOR;
	for (size_t i = 0; i < MAX_HOT_PATH && o->branches.list.items[id].total > least; i++) {
		set_open(o, id, true);
		if (!is_open(o, id))
			return;
		id = o->branches.list.items[id].first_child;
	}
}

static void draw_rows(struct show *show, struct outline *o, size_t end, size_t calls_width)
{
	uint32_t least_depth = UINT32_MAX;
	for (size_t i = o->scroller.first; i < end; i++)
		least_depth = MIN(least_depth, o->branches.list.items[o->rows.items[i]].depth);
	// If the rows in sight differ too much in depth, those around the cursor keep their shape.
	size_t most_indent = screen_columns() / 4;
	size_t cursor_depth = o->branches.list.items[o->rows.items[o->scroller.at]].depth;
	size_t base = MAX(least_depth, cursor_depth - MIN(cursor_depth, most_indent * 2 / 3));
	for (size_t i = o->scroller.first; i < end; i++) {
		const struct branch *branch = branches_grow(&o->branches, o->rows.items[i]);
		struct pen pen = pen_in_list(&o->scroller, i);
		pen_number(&pen, SHARE_COLUMNS, STYLE_PLAIN,
			   percent_of(branch->total, show->profile->total).text);
		pen_number(&pen, SHARE_COLUMNS, STYLE_PLAIN,
			   branch->self ? percent_of(branch->self, show->profile->total).text : "");
		pen_cost(&pen, show, branch->total);
		pen_calls(&pen, calls_width, branch->calls, branch->calls);
		pen.column += 1 + MIN(branch->depth - MIN(base, branch->depth), most_indent);
		pen_text(&pen, 1, STYLE_ACCENT,
			 is_open(o, o->rows.items[i]) ? "▾"
			 : branch->child_count	      ? "▸"
						      : " ");
		AUTO_FREE char *name = string_format(
			"%s%s", wrappers_name(&show->wrappers, &show->labels, branch->label),
			branch->is_recursive ? " (recursive)" : "");
		pen_name(&pen, screen_columns(), show, branch->label, name);
	}
}

static void draw(struct show *show, struct outline *o, struct area area, bool is_inverted)
{
	if (!o->branches.tree) {
		branches_make(show_tree(show), is_inverted, &o->branches);
		if (!is_inverted)
			open_hot_path(o, 0);
		go_to(o, 0);
	}
	show_put_tree_caveats(show, area.top);
	size_t calls_width = is_inverted ? 0 : show_calls_width(show);
	struct pen pen = pen_at(area.top + 1, false);
	pen_number(&pen, SHARE_COLUMNS, STYLE_BOLD, "Total");
	pen_number(&pen, SHARE_COLUMNS, STYLE_BOLD, "Self");
	pen_cost_title(&pen, show);
	pen_number(&pen, calls_width, STYLE_BOLD, "Calls");
	pen.column++;
	pen_text(&pen, screen_columns(), STYLE_BOLD,
		 is_inverted ? "Function, then its callers" : "Function, then its callees");
	size_t end = scroller_fit(&o->scroller, o->rows.count,
				  (struct area){ area.top + 2, area.height - 2 });
	if (!o->rows.count)
		return;
	draw_rows(show, o, end, calls_width);
	show_point_at(show, o->branches.list.items[o->rows.items[o->scroller.at]].label);
}

// In the bottom-up tree each function has a top-level row of its own, so the search skips closed
// branches.
static uint32_t find_match(struct outline *o, const bool *matches, uint32_t start)
{
	uint32_t id = start;
	do
		id = next_branch(o, id, !id || !o->branches.is_inverted || is_open(o, id));
	while (id != start && (!id || !matches[o->branches.list.items[id].label]));
	return id;
}

static void press(struct show *show, void *state, struct press press)
{
	struct outline *o = state;
	uint32_t key = scroller_press(&o->scroller, press);
	if (key == PRESS_NONE || !o->rows.count)
		return;
	uint32_t id = o->rows.items[o->scroller.at];
	if (key == PRESS_RIGHT && is_open(o, id))
		id = o->branches.list.items[id].first_child;
	else if (key == PRESS_LEFT && !is_open(o, id))
		id = o->branches.list.items[id].parent ?: id;
	else if (key == PRESS_LEFT || key == PRESS_RIGHT || key == PRESS_ENTER)
		set_open(o, id, !is_open(o, id));
	else if (key == 'e')
		open_hot_path(o, id);
	else if (key == 'n' && show->matches)
		id = find_match(o, show->matches, id);
	go_to(o, id);
}

static void release(void *state)
{
	struct outline *o = state;
	branches_release(&o->branches);
	free(o->is_open.items);
	free(o->rows.items);
}

static void draw_top_down(struct show *show, void *state, struct area area)
{
	draw(show, state, area, false);
}

static void draw_bottom_up(struct show *show, void *state, struct area area)
{
	draw(show, state, area, true);
}

#define HINTS "→ open  ← close  e hot path  / search  n next"

const struct pane top_down_pane = { "Top-down",	   HINTS, sizeof(struct outline),
				    draw_top_down, press, release };
const struct pane bottom_up_pane = { "Bottom-up",    HINTS, sizeof(struct outline),
				     draw_bottom_up, press, release };
