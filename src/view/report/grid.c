#include "view/report/grid.h"

#include <ctype.h>

#include "base/text.h"

enum { GAP = 2, LEAST_ROOM = 24 };

void grid_add_text(struct grid *grid, const char *text)
{
	struct buffer cell = { 0 };
	text_add_printable(&cell, text);
	array_push(&grid->cells, buffer_take_text(&cell));
}

void grid_add(struct grid *grid, struct buffer *text)
{
	grid_add_text(grid, buffer_text(text));
	text->count = 0;
}

void grid_add_titles(struct grid *grid, const char *const *titles)
{
	for (size_t i = 0; grid->alignment[i]; i++)
		array_push(&grid->cells, string_copy(titles[i]));
}

static bool is_aligned_right(const struct grid *grid, size_t column)
{
	return tolower((uint8_t)grid->alignment[column]) == 'r';
}

// Leaves out optional columns, from the right, until the names have room.
static void drop_columns(const char *alignment, size_t name, size_t screen, size_t *widths)
{
	size_t text = widths[name] + (alignment[name + 1] == 'l' ? GAP + widths[name + 1] : 0);
	size_t needed = MIN(text, (size_t)LEAST_ROOM);
	for (size_t column = 0; column < name; column++)
		needed += widths[column] ? widths[column] + GAP : 0;
	for (size_t column = name; column-- && needed > screen;) {
		if (!isupper((uint8_t)alignment[column]) || !widths[column])
			continue;
		needed -= widths[column] + GAP;
		widths[column] = 0;
	}
}

// The name shares what the other columns leave with the column after it, if there is one.
static void fit_names(const char *alignment, size_t name, size_t screen, size_t *widths)
{
	size_t used = 0;
	for (size_t column = 0; column < name; column++)
		used += widths[column] ? widths[column] + GAP : 0;
	size_t room = MAX(screen, used + LEAST_ROOM / 2) - used;
	size_t *after = &widths[name + 1];
	if (*after && widths[name] + GAP + *after > room) {
		size_t spare = room - MIN(room, widths[name] + GAP);
		bool is_dropped = alignment[name + 1] == 'o' && room < 2 * (size_t)LEAST_ROOM;
		size_t least = alignment[name + 1] == 'o' ? room / 4 : room / 2;
		*after = is_dropped ? 0 : MIN(*after, MAX(spare, least));
	}
	widths[name] = MIN(widths[name], room - (*after ? GAP + *after : 0));
}

void grid_write_text(const struct grid *grid, const struct terminal *terminal, struct buffer *out)
{
	size_t columns = strlen(grid->alignment);
	size_t name = strcspn(grid->alignment, "n");
	AUTO_FREE size_t *widths = must_zalloc(columns + 1, sizeof(size_t));
	for (size_t i = columns; i < grid->cells.count; i++)
		widths[i % columns] = MAX(widths[i % columns], text_width(grid->cells.items[i]));
	for (size_t column = 0; column < columns; column++)
		if (widths[column] || column == name)
			widths[column] = MAX(widths[column], text_width(grid->cells.items[column]));
	if (terminal->width) {
		drop_columns(grid->alignment, name, terminal->width, widths);
		fit_names(grid->alignment, name, terminal->width, widths);
	}
	bool is_name_last = terminal_puts_names_last(terminal, widths[name]);
	for (size_t first = 0; first < grid->cells.count; first += columns) {
		buffer_add_text(out, first ? "" : terminal->bold);
		size_t owed = 0; // spaces, which are left out at the end of a line
		for (size_t i = 0; i < columns; i++) {
			size_t column = is_name_last && i >= name ? columns - 1 - (i - name) : i;
			const char *cell = grid->cells.items[first + column];
			if (!widths[column] || !*cell) {
				owed += widths[column] ? widths[column] + GAP : 0;
				continue;
			}
			bool is_right = is_aligned_right(grid, column);
			buffer_repeat(out, ' ',
				      owed + (is_right ? widths[column] - text_width(cell) : 0));
			buffer_add_text(out, first && column > name && !is_name_last ? terminal->dim
										     : "");
			size_t used = text_add_shortened(out, cell, widths[column]);
			owed = GAP + (is_right ? 0 : widths[column] - used);
		}
		buffer_format(out, "%s\n", terminal->plain);
	}
}

void markdown_add_text(struct buffer *out, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	array_for_each (c, &printable) {
		buffer_repeat(out, '\\', strchr("\\`*_[]<>|&#@~$!", *c) != NULL);
		buffer_add_char(out, *c);
	}
}

void grid_write_markdown(const struct grid *grid, struct buffer *out)
{
	size_t columns = strlen(grid->alignment);
	for (size_t i = 0; i < grid->cells.count; i++) {
		buffer_add_text(out, "| ");
		markdown_add_text(out, grid->cells.items[i]);
		buffer_add_text(out, (i + 1) % columns ? " " : " |\n");
		for (size_t column = 0; i + 1 == columns && column < columns; column++)
			buffer_format(out, "|%s%s", is_aligned_right(grid, column) ? "--:" : "---",
				      column < i ? "" : "|\n");
	}
}

void grid_release(struct grid *grid)
{
	string_list_release(&grid->cells);
}
