// A flame graph with its roots at the top.
#include "base/text.h"
#include "view/report/terminal.h"
#include "view/tui/pane.h"

enum { TRUNK_PERCENT = 90, ROWS_ABOVE_START = 3 };

struct flame_box {
	uint32_t branch, depth;
	double left; // in columns
	size_t column, width;
	enum category category;
};

struct flames {
	struct branches branches;
	uint8_t *categories; // by function
	uint32_t focus, cursor;
	size_t first_depth;	       // in sight
	ARRAY(struct flame_box) boxes; // by depth, then from left to right
	struct area area;
};

static void add_box(struct flames *f, const struct show *show, uint32_t id, enum category caller,
		    double left, double width)
{
	const struct branch *branch = &f->branches.list.items[id];
	enum category own = f->categories[show->labels.list.items[branch->label].function];
	size_t column = (size_t)left;
	array_push(&f->boxes,
		   (struct flame_box){
			   id, branch->depth, left, column, (size_t)(left + width + 1e-6) - column,
			   f->branches.is_inverted ? own : category_below(caller, own) });
}

// Lays out the boxes down to one row below the screen, so that the cursor can go there.
static void lay_out(struct flames *f, const struct show *show)
{
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	for (uint32_t id = f->focus; id; id = f->branches.list.items[id].parent)
		array_push(&path, id);
	array_push(&path, 0);
	f->boxes.count = 0;
	while (path.count)
		add_box(f, show, path.items[--path.count],
			f->boxes.count ? f->boxes.items[f->boxes.count - 1].category
				       : CATEGORY_UNNAMED,
			0, (double)screen_columns());
	double scale =
		(double)screen_columns() / (double)MAX(f->branches.list.items[f->focus].total, 1);
	for (size_t i = f->boxes.count - 1;
	     i < f->boxes.count && f->boxes.items[i].depth < f->first_depth + f->area.height; i++) {
		struct flame_box box = f->boxes.items[i];
		const struct branch *branch = branches_grow(&f->branches, box.branch);
		for (uint32_t id = branch->first_child;
		     id < branch->first_child + branch->child_count; id++) {
			double width = scale * (double)f->branches.list.items[id].total;
			if (width < 1)
				break;
			add_box(f, show, id, box.category, box.left, width);
			box.left += width;
		}
	}
}

// The top rows that take almost the whole width say least, so a long run of them starts scrolled
// out of sight.
static void start(struct flames *f, struct show *show, bool is_inverted)
{
	branches_release(&f->branches);
	branches_make(show_tree(show), is_inverted, &f->branches);
	f->categories = f->categories ?: categorize_functions(show->profile->rec);
	f->focus = f->cursor = 0;
	for (const struct branch *branch;
	     (branch = branches_grow(&f->branches, f->cursor))->child_count;) {
		if (f->branches.list.items[branch->first_child].total <=
		    show->profile->total / 100 * TRUNK_PERCENT +
			    show->profile->total % 100 * TRUNK_PERCENT / 100)
			break;
		f->cursor = branch->first_child;
	}
	size_t depth = f->branches.list.items[f->cursor].depth;
	f->first_depth =
		depth > f->area.height / 2 ? depth - MIN(depth, (size_t)ROWS_ABOVE_START) : 0;
}

static void draw_name(size_t row, const struct flame_box *box, enum style style, const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };
	text_add_last_part(&text, name, box->width - 1);
	screen_fill(row, box->column, box->width, style);
	screen_put(row, box->column, 1, style, "▏");
	screen_put(row, box->column + 1, box->width - 1, style, buffer_text(&text));
}

static void draw(struct show *show, void *state, struct area area)
{
	struct flames *f = state;
	show_put_tree_caveats(show, area.top);
	f->area = (struct area){ area.top + 1, area.height - 1 };
	if (!f->branches.tree)
		start(f, show, false);
	struct branch cursor = f->branches.list.items[f->cursor];
	f->first_depth = MIN(f->first_depth, cursor.depth - (cursor.depth > 0));
	f->first_depth = MAX(f->first_depth + f->area.height, cursor.depth + 2) - f->area.height;
	lay_out(f, show);
	array_for_each (box, &f->boxes) {
		uint32_t label = f->branches.list.items[box->branch].label;
		enum style style = box->branch == f->cursor ? STYLE_CHOSEN
				   : box->branch && show->matches && show->matches[label]
					   ? STYLE_MATCH
					   : STYLE_FIRST_CATEGORY + box->category;
		if (box->depth - f->first_depth < f->area.height)
			draw_name(f->area.top + box->depth - f->first_depth, box, style,
				  box->branch ? wrappers_name(&show->wrappers, &show->labels, label)
					      : "all");
	}
	buffer_format(&show->status, "%s  ", percent_of(cursor.total, show->profile->total).text);
	kind_add_amount(show->profile->kind, &show->status, cursor.total);
	buffer_add_text(&show->status, "  ");
	if (f->cursor)
		show_point_at(show, cursor.label);
}

// The box that a key or a click leads to, or NULL.
static const struct flame_box *box_for(const struct flames *f, const struct show *show,
				       struct press press)
{
	const struct branch *branches = f->branches.list.items;
	size_t at = 0;
	while (at + 1 < f->boxes.count && f->boxes.items[at].branch != f->cursor)
		at++;
	const struct flame_box *cursor = &f->boxes.items[at];
	for (size_t i = 1; i <= f->boxes.count; i++) {
		const struct flame_box *box = &f->boxes.items[(at + i) % f->boxes.count];
		bool is_beside = box->depth == cursor->depth &&
				 box == cursor + (press.key == PRESS_LEFT ? -1 : 1);
		if (((press.key == PRESS_LEFT || press.key == PRESS_RIGHT) && is_beside) ||
		    (press.key == PRESS_DOWN && box->branch &&
		     branches[box->branch].parent == f->cursor) ||
		    (press.key == PRESS_UP && box->branch == branches[f->cursor].parent) ||
		    (press.key == 'n' && show->matches && box->branch &&
		     show->matches[branches[box->branch].label]) ||
		    (press.key == PRESS_CLICK && press.row - f->area.top < f->area.height &&
		     box->depth == f->first_depth + press.row - f->area.top &&
		     press.column - box->column < box->width))
			return box;
	}
	return NULL;
}

static void press(struct show *show, void *state, struct press press)
{
	struct flames *f = state;
	const struct branch *branches = f->branches.list.items;
	press.key = press.key == PRESS_WHEEL_UP	    ? PRESS_UP
		    : press.key == PRESS_WHEEL_DOWN ? PRESS_DOWN
						    : press.key;
	const struct flame_box *box = box_for(f, show, press);
	if (press.key == PRESS_ENTER ||
	    (box && press.key == PRESS_CLICK && box->branch == f->cursor)) {
		f->focus = f->cursor;
		size_t depth = branches[f->focus].depth;
		f->first_depth = depth > f->area.height / 2
					 ? depth - MIN(depth, (size_t)ROWS_ABOVE_START)
					 : 0;
	} else if (box) {
		f->cursor = box->branch;
		f->focus = box->depth < branches[f->focus].depth ? f->cursor : f->focus;
	} else if (press.key == PRESS_BACK) {
		f->cursor = f->focus;
		f->focus = branches[f->focus].parent;
	} else if (press.key == PRESS_ESCAPE || press.key == PRESS_HOME || press.key == 'i') {
		start(f, show, f->branches.is_inverted != (press.key == 'i'));
	}
}

static void release(void *state)
{
	struct flames *f = state;
	branches_release(&f->branches);
	free(f->categories);
	free(f->boxes.items);
}

const struct pane flames_pane = { "Flames",
				  "Enter zooms  Backspace out  Esc all  i invert",
				  sizeof(struct flames),
				  draw,
				  press,
				  release };
