// A small table of text, whose first row holds the titles.
#pragma once

#include "view/report/terminal.h"

struct grid {
	const char *alignment; // 'l' or 'r' for each column
	struct string_list cells;
};

// Adds the next cell, and leaves `text` empty.
void grid_add(struct grid *grid, struct buffer *text);
void grid_add_titles(struct grid *grid, const char *const *titles);
// The last column is shortened to fit the terminal.
void grid_write_text(const struct grid *grid, const struct terminal *terminal, struct buffer *out);
void grid_write_markdown(const struct grid *grid, struct buffer *out);
void grid_release(struct grid *grid);

// Text that cannot become markup.
void markdown_add_text(struct buffer *out, const char *text);
