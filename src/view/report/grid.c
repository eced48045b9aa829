#include "view/report/grid.h"

#include "base/text.h"

enum { GAP = 2, LEAST_ROOM = 24 };

void grid_add(struct grid *grid, struct buffer *text)
{
	struct buffer cell = { 0 };
	text_add_printable(&cell, buffer_text(text));
	array_push(&grid->cells, buffer_take_text(&cell));
	text->count = 0;
}

void grid_add_titles(struct grid *grid, const char *const *titles)
{
	for (size_t i = 0; grid->alignment[i]; i++)
		array_push(&grid->cells, string_copy(titles[i]));
}

void grid_write_text(const struct grid *grid, const struct terminal *terminal, struct buffer *out)
{
	size_t columns = strlen(grid->alignment);
	AUTO_FREE size_t *widths = must_zalloc(columns, sizeof(size_t));
	for (size_t i = 0; i < grid->cells.count; i++)
		widths[i % columns] = MAX(widths[i % columns], text_width(grid->cells.items[i]));
	size_t used = 0;
	for (size_t column = 0; column + 1 < columns; column++)
		used += widths[column] + GAP;
	size_t room = terminal->width ? MAX(terminal->width, used + LEAST_ROOM) - used : SIZE_MAX;
	buffer_add_text(out, terminal->bold);
	for (size_t i = 0; i < grid->cells.count; i++) {
		const char *cell = grid->cells.items[i];
		size_t column = i % columns;
		if (column + 1 == columns) {
			text_add_shortened(out, cell, room);
			buffer_format(out, "%s\n", i < columns ? terminal->plain : "");
			continue;
		}
		size_t spare = widths[column] - text_width(cell);
		bool is_left = grid->alignment[column] == 'l';
		buffer_repeat(out, ' ', is_left ? 0 : spare);
		buffer_add_text(out, cell);
		buffer_repeat(out, ' ', GAP + (is_left ? spare : 0));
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
			buffer_format(out, "|%s%s", grid->alignment[column] == 'l' ? "---" : "--:",
				      column < i ? "" : "|\n");
	}
}

void grid_release(struct grid *grid)
{
	string_list_release(&grid->cells);
}
