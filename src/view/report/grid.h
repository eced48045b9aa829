// A small table of text, whose first row holds the titles.
#pragma once

#include "view/report/terminal.h"

struct grid {
	// A letter for each column: 'l' is aligned left and 'r' right, and as capitals they are
	// left out if the terminal is narrow. One of the last two is 'n', for names, which are
	// shortened to fit. After it, 'o' is a column of text that gives way to the names.
	const char *alignment;
	struct string_list cells;
};

// Adds the next cell.
void grid_add_text(struct grid *grid, const char *text);
// The same, and leaves `text` empty.
void grid_add(struct grid *grid, struct buffer *text);
void grid_add_titles(struct grid *grid, const char *const *titles);
// A column without any value is left out.
void grid_write_text(const struct grid *grid, const struct terminal *terminal, struct buffer *out);
void grid_write_markdown(const struct grid *grid, struct buffer *out);
void grid_release(struct grid *grid);

// Text that cannot become markup.
void markdown_add_text(struct buffer *out, const char *text);
