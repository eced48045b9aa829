#include "analysis/summary.h"
#include "base/text.h"
#include "view/report_formats.h"

enum {
	LABEL_WIDTH = 9,
	MAX_HEAD_LINES = 16,
	MAX_COMMAND_LINES = 2,
	GAP = 2,
	MAX_ALIGNED_NAME = 80
};

void report_write_head(const struct profile *profile, const struct terminal *terminal,
		       struct output *out)
{
	AUTO(summary_release) struct summary summary = { 0 };
	summary_make(profile, &summary);
	size_t command_width =
		terminal->width ? (terminal->width - LABEL_WIDTH) * MAX_COMMAND_LINES : SIZE_MAX;
	for (size_t i = 0; i < MIN(summary.count, (size_t)MAX_HEAD_LINES); i++) {
		const struct summary_line *line = &summary.items[i];
		AUTO_BUFFER struct buffer text = { 0 };
		text_add_fitted(&text, line->text, i ? SIZE_MAX : command_width);
		terminal_add_paragraph(terminal, &out->pending,
				       line->is_note ? terminal->warning : terminal->dim,
				       line->label, LABEL_WIDTH, buffer_text(&text));
	}
	if (summary.count > MAX_HEAD_LINES)
		buffer_format(&out->pending, "%zu more notes are in --format json\n",
			      summary.count - MAX_HEAD_LINES);
}

enum text_column { NAME, PLACE, MODULE, TEXT_COLUMNS };

struct cells {
	char *lines; // of the tree, before the name
	char *text[TEXT_COLUMNS];
};

struct layout {
	const struct report *report;
	const struct terminal *terminal;
	size_t widths[TEXT_COLUMNS]; // 0 hides a column
	size_t count_width;
	ARRAY(struct cells) rows;
};

static struct cells cells_of(const struct report *report, const struct report_row *row)
{
	const struct label *label = row->label;
	const struct recording *rec = report->profile->rec;
	struct cells cells = { .text[NAME] = string_format("%s%s", label->name,
							   row->recursive ? " (recursive)" : "") };
	if (report->query.grouping == BY_THREAD) {
		const struct thread *thread = &rec->threads.items[label->thread];
		cells.text[PLACE] = string_format("%u", thread->tid);
		cells.text[MODULE] = string_format("%s (%u)", label->module,
						   rec->processes.items[thread->process].pid);
	} else if (report->query.grouping == BY_MODULE) {
		cells.text[PLACE] = string_copy(label->file[0] == '/' ? label->file : "");
		cells.text[MODULE] = string_copy("");
	} else {
		const char *file = path_base_name(label->file);
		cells.text[PLACE] =
			label->line ? string_format("%s:%u", file, label->line) : string_copy(file);
		cells.text[MODULE] = string_copy(label->module);
	}
	return cells;
}

// A callee that is the only one listed stands straight below its caller, so that deep chains need
// no room. Branches indent.
static void draw_tree(struct layout *layout)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	AUTO_ARRAY ARRAY(size_t) length_at_depth = { 0 };
	array_extend(&length_at_depth, 1);
	for (size_t i = 0; i < layout->rows.count; i++) {
		const struct report_row *row = &layout->report->rows.items[i];
		lines.count = length_at_depth.items[row->depth];
		const char *branch = row->is_only_child ? "" : row->is_last_child ? "└ " : "├ ";
		layout->rows.items[i].lines = string_format("%s%s", buffer_text(&lines), branch);
		buffer_add_text(&lines, row->is_only_child ? "" : row->is_last_child ? "  " : "│ ");
		length_at_depth.count = row->depth + 1;
		array_push(&length_at_depth, lines.count);
	}
}

static size_t printable_width(const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	return text_add_fitted(&printable, text, SIZE_MAX);
}

static size_t with_gap(size_t width)
{
	return width ? width + GAP : 0;
}

// Names matter most: the other columns shrink and then go before a name is shortened much.
static void fit_columns(struct layout *layout, size_t room)
{
	size_t *widths = layout->widths;
	bool needs_place = layout->report->query.grouping != BY_FUNCTION;
	size_t wanted_name = MIN(widths[NAME], needs_place ? room / 2 : room * 2 / 3);
	if (wanted_name + with_gap(widths[PLACE]) + with_gap(widths[MODULE]) > room) {
		widths[PLACE] =
			MIN(widths[PLACE], needs_place ? room - wanted_name - GAP : room / 5);
		widths[MODULE] = MIN(widths[MODULE], room / 4);
	}
	if (wanted_name + with_gap(widths[PLACE]) + with_gap(widths[MODULE]) > room)
		widths[needs_place ? MODULE : PLACE] = 0;
	if (!needs_place && room < 48 && widths[NAME] + with_gap(widths[MODULE]) > room)
		widths[MODULE] = 0;
	widths[NAME] = MIN(widths[NAME], room - with_gap(widths[PLACE]) - with_gap(widths[MODULE]));
}

static void measure(struct layout *layout, const struct cells *titles, size_t numbers_width)
{
	array_for_each (cells, &layout->rows) {
		for (size_t i = 0; i < TEXT_COLUMNS; i++) {
			size_t width = printable_width(cells->text[i]);
			if (i == NAME && cells->lines)
				width += text_width(cells->lines);
			if (width)
				width = MAX(width, strlen(titles->text[i]));
			layout->widths[i] = MAX(layout->widths[i], width);
		}
	}
	size_t width = layout->terminal->width;
	if (width)
		fit_columns(layout, width > numbers_width + 12 ? width - numbers_width : 12);
	else
		layout->widths[NAME] = MIN(layout->widths[NAME], (size_t)MAX_ALIGNED_NAME);
}

// Too many levels lose their outermost lines, so that the name still shows.
static size_t add_tree_lines(struct buffer *out, const char *lines, size_t room)
{
	size_t width = text_width(lines);
	if (width > room) {
		buffer_add_text(out, "…");
		for (uint32_t c; width >= room && *lines; width--)
			lines += utf8_decode(lines, &c);
		width++;
	}
	buffer_add_text(out, lines);
	return width;
}

// Writes <…> and (…) for groups that lie this deep. False if the brackets do not pair up.
static bool elide_groups(const char *name, size_t least_depth, struct buffer *out)
{
	size_t depth = 0;
	out->count = 0;
	for (const char *at = name; *at; at++) {
		// A group after a space is a remark, and a Rust name may start with one.
		bool opens = (*at == '<' || *at == '(') && (depth || (at > name && at[-1] != ' '));
		depth -= depth && (*at == '>' || *at == ')');
		if (depth < least_depth)
			buffer_add_char(out, *at);
		if (opens && ++depth == least_depth && at[1] != ')')
			buffer_add_text(out, "…");
	}
	return depth == 0;
}

// Template arguments and parameters go before any part of the name itself does.
static size_t add_shortened(struct buffer *out, const char *text, size_t room)
{
	AUTO_BUFFER struct buffer shorter = { 0 };
	const char *best = text;
	for (size_t depth = 2; depth && text_width(best) > room; depth--)
		best = elide_groups(text, depth, &shorter) ? buffer_text(&shorter) : text;
	return text_add_fitted(out, best, room);
}

static void add_cells(const struct layout *layout, const struct cells *cells, struct buffer *out)
{
	const struct terminal *terminal = layout->terminal;
	size_t padding = 0;
	for (size_t i = 0; i < TEXT_COLUMNS; i++) {
		size_t width = layout->widths[i];
		size_t room = terminal->width ? width : SIZE_MAX;
		size_t used = 0;
		if (width && *cells->text[i]) {
			buffer_repeat(out, ' ', padding + GAP);
			padding = 0;
			if (i == NAME && cells->lines)
				used = add_tree_lines(out, cells->lines, room / 2);
			buffer_add_text(out, i == NAME ? "" : terminal->dim);
			used += add_shortened(out, cells->text[i], room - used) + GAP;
		}
		padding += with_gap(width) - MIN(used, with_gap(width));
	}
	buffer_format(out, "%s\n", terminal->plain);
}

static struct cells titles_of(const struct report *report)
{
	static const struct cells titles[GROUPING_COUNT] = {
		[BY_FUNCTION] = { NULL, { "Function", "Source", "Module" } },
		[BY_LINE] = { NULL, { "Function", "Line", "Module" } },
		[BY_MODULE] = { NULL, { "Module", "Path", "" } },
		[BY_THREAD] = { NULL, { "Thread", "Id", "Process" } },
	};
	struct cells result = titles[report->query.grouping];
	if (report->callee && !report->query.as_tree)
		result.text[NAME] = "Caller";
	return result;
}

// Two shares and a count. The first share and the count are what the rows are ordered by.
static void add_numbers(const struct layout *layout, const struct report_row *row,
			struct buffer *out)
{
	const struct report *report = layout->report;
	bool total_first = report->callee || report->query.as_tree || report->query.by_total;
	uint64_t whole = report->profile->total;
	int count_width = (int)layout->count_width;
	if (!row) {
		const char *second = report->callee ? "Share" : total_first ? "Self" : "Total";
		buffer_format(out, "%s%6s %6s %*s", layout->terminal->bold,
			      total_first ? "Total" : "Self", second, count_width, "Samples");
		return;
	}
	uint64_t first = total_first ? row->total : row->self;
	struct percent_text second =
		report->callee ? percent_of(row->total, report->callee_total)
			       : percent_of(total_first ? row->self : row->total, whole);
	AUTO_BUFFER struct buffer count = { 0 };
	text_add_count(&count, first);
	buffer_format(out, "%6s %6s %*s", percent_of(first, whole).text, second.text, count_width,
		      buffer_text(&count));
}

void report_write_rows(const struct report *report, const struct terminal *terminal,
		       struct output *out)
{
	struct buffer *text = &out->pending;
	if (!report->profile->total)
		return;
	buffer_add_char(text, '\n');
	if (report->callee) {
		AUTO_FREE char *title = string_format(
			"%s, which is in %s of the samples:", report->callee,
			percent_of(report->callee_total, report->profile->total).text);
		terminal_add_paragraph(terminal, text, "", "Callers of", strlen("Callers of "),
				       title);
	}
	if (!report->rows.count) {
		buffer_add_text(text, "No row matches.\n");
		return;
	}
	struct layout layout = { .report = report, .terminal = terminal };
	AUTO_BUFFER struct buffer largest = { 0 };
	text_add_count(&largest, report->profile->total);
	layout.count_width = MAX(largest.count, strlen("Samples")) + 1;
	array_for_each (row, &report->rows)
		array_push(&layout.rows, cells_of(report, row));
	if (report->query.as_tree)
		draw_tree(&layout);
	struct cells titles = titles_of(report);
	measure(&layout, &titles, strlen("100.0% 100.0% ") + layout.count_width + GAP);

	add_numbers(&layout, NULL, text);
	add_cells(&layout, &titles, text);
	for (size_t i = 0; i < layout.rows.count; i++) {
		struct cells *cells = &layout.rows.items[i];
		add_numbers(&layout, &report->rows.items[i], text);
		add_cells(&layout, cells, text);
		output_spill(out);
		free(cells->lines);
		for (size_t column = 0; column < TEXT_COLUMNS; column++)
			free(cells->text[column]);
	}
	free(layout.rows.items);
}
