// What the views of the terminal UI share. A view is a file and a row in show.c.
#pragma once

#include "analysis/profile/branches.h"
#include "analysis/profile/label_costs.h"
#include "analysis/profile/summary.h"
#include "view/tui/screen.h"
#include "view/tui/show.h"

struct show {
	const struct profile *whole;
	const struct profile *profile; // `whole`, or the part of it for one thread
	const struct show_options *options;
	struct labels labels;
	struct label_cost *costs;
	struct wrappers wrappers;
	struct tree tree; // see show_tree()
	struct buffer search;
	bool *matches;	   // by label; NULL without a search
	uint32_t function; // the label that the user is on; each view sets it, and may follow it
	uint32_t thread;   // the row that the profile is narrowed to, or 0
	const struct pane *pane;
	struct buffer status; // a line about the cursor, set while drawing
};

// Says in this row how far the trees and the flame graph may be off, and what they leave out.
void show_put_tree_caveats(const struct show *show, size_t row);

// The rows of the screen that a view has.
struct area {
	size_t top, height;
};

// A view's state starts zeroed, and is dropped when the profile changes.
struct pane {
	const char *title, *hints;
	size_t state_size;
	void (*draw)(struct show *show, void *state, struct area area);
	// It gets keys only after it was drawn. A new search comes as the key n.
	void (*press)(struct show *show, void *state, struct press press);
	void (*release)(void *state);
};

extern const struct pane functions_pane, calls_pane, top_down_pane, bottom_up_pane, flames_pane,
	source_pane, threads_pane, loops_pane, help_pane;

// The top-down call tree. It is made on first use.
const struct tree *show_tree(struct show *show);

// A list that scrolls.
struct scroller {
	size_t at, first, count;
	struct area area;
};

// Keeps the cursor in sight, and returns the end of the rows to draw from `first` on.
size_t scroller_fit(struct scroller *scroller, size_t count, struct area area);
// Moves the cursor. A click on the row that it is on comes back as PRESS_ENTER, any other key that
// was used as PRESS_NONE, and the rest as they are.
uint32_t scroller_press(struct scroller *scroller, struct press press);

// Draws one row of a table from left to right.
struct pen {
	size_t row, column;
	bool is_chosen;
};

enum { SHARE_COLUMNS = 6 };

struct pen pen_at(size_t row, bool is_chosen);
struct pen pen_in_list(const struct scroller *scroller, size_t index);
// Each leaves a blank before the next.
void pen_number(struct pen *pen, size_t width, enum style style, const char *text);
void pen_text(struct pen *pen, size_t width, enum style style, const char *text);
void pen_bar(struct pen *pen, size_t width, uint64_t part, uint64_t whole);
void pen_cost(struct pen *pen, const struct show *show, uint64_t cost);
void pen_cost_title(struct pen *pen, const struct show *show);
void pen_calls(struct pen *pen, size_t width, uint64_t calls, bool is_known);
void pen_name(struct pen *pen, size_t width, const struct show *show, uint32_t label,
	      const char *name);
// The name, and the module if there is room, in the rest of the row. If `label` is NULL, draws the
// titles.
void pen_function(struct pen *pen, const struct show *show, const struct label *label);

// 0 if the profile has no calls.
size_t show_calls_width(const struct show *show);
// Makes this label the current function, and puts its name and place in the status line.
void show_point_at(struct show *show, uint32_t id);
// Appends the summary, wrapped to the screen.
void show_wrap_summary(const struct show *show, struct string_list *out);
