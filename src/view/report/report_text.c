#include <ctype.h>
#include <inttypes.h>

#include "analysis/profile/ratios.h"
#include "analysis/profile/summary.h"
#include "base/text.h"
#include "recording/process_files.h"
#include "view/report/report_formats.h"

enum {
	LABEL_WIDTH = 9,
	MAX_HEAD_LINES = 16,
	MAX_COMMAND_LINES = 2,
	GAP = 2,
	// A source line or a module that is shortened any further tells nothing.
	LEAST_PLACE_WIDTH = 11,
	LEAST_MODULE_WIDTH = 9,
	LEAST_TEXT_WIDTH_BESIDE_DURATION = 22,
	LEAST_TEXT_WIDTH = 50, // the room for text that a metric's column must leave
	LEAST_TEXT_WIDTH_BESIDE_RATIO = 24,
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

enum number_column {
	FIRST_SHARE,
	SECOND_SHARE,
	COST,
	CALLS,
	IN_CALLS,
	FIRST_DURATION,
	OTHER_COST =
		FIRST_DURATION + DURATION_MEASURES, // of a trace: total beside self, or the reverse
	FIRST_RATIO,
	FIRST_METRIC = FIRST_RATIO + MAX_RATIOS
};

struct cells {
	char *lines; // of the tree, before the name
	char *text[TEXT_COLUMNS];
};

struct layout {
	const struct report *report;
	const struct terminal *terminal;
	size_t widths[TEXT_COLUMNS];				// 0 hides a column
	size_t number_widths[FIRST_METRIC + CHUNK_MAX_COLUMNS]; // 0 hides a column
	ARRAY(struct cells) rows;
};

static struct cells cells_of(const struct report *report, const struct report_row *row)
{
	const struct label *label = row->label;
	const struct recording *rec = report->profile->rec;
	struct cells cells = { .text[NAME] = string_format("%s%s", label->name,
							   row->recursive ? " (recursive)" : "") };
	if (report->query.grouping == BY_THREAD) {
		const struct thread *thread = &rec->threads.items[label->row];
		cells.text[PLACE] = string_format("%u", thread->tid);
		AUTO_FREE char *process = process_title(rec, thread->process,
							rec->processes.items[thread->process].name);
		cells.text[MODULE] = string_format("%s (%u)", process,
						   rec->processes.items[thread->process].pid);
	} else if (report->query.grouping == BY_PROCESS) {
		cells.text[PLACE] = string_format("%u", rec->processes.items[label->row].pid);
		cells.text[MODULE] = process_files_summary(rec, label->row);
	} else if (report->query.grouping == BY_INSTRUCTION) {
		cells.text[PLACE] = string_format("%s+0x%" PRIx64, label->module,
						  rec->locations.items[label->row].address);
		cells.text[MODULE] =
			label->line
				? string_format("%s:%u", path_base_name(label->file), label->line)
				: string_copy("");
	} else if (report->query.grouping == BY_MODULE) {
		cells.text[PLACE] = string_copy(label->file[0] == '/' ? label->file : "");
		cells.text[MODULE] = string_copy("");
	} else {
		const char *file = path_base_name(label->file);
		cells.text[PLACE] =
			label->line ? string_format("%s:%u", file, label->line) : string_copy(file);
		cells.text[MODULE] =
			string_copy(report->query.grouping == BY_DECLARATION ? "" : label->module);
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
	enum grouping grouping = layout->report->query.grouping;
	size_t before_files = widths[NAME] + with_gap(widths[PLACE]) + GAP;
	if ((grouping == BY_PROCESS || grouping == BY_THREAD) && before_files + room / 4 < room)
		widths[MODULE] = MIN(widths[MODULE], room - before_files);
	size_t whole_place = widths[PLACE];
	size_t whole_module = widths[MODULE];
	size_t wanted_name = MIN(widths[NAME], needs_place ? room / 2 : room * 2 / 3);
	if (wanted_name + with_gap(widths[PLACE]) + with_gap(widths[MODULE]) > room) {
		widths[PLACE] =
			MIN(widths[PLACE], needs_place ? room - wanted_name - GAP : room / 5);
		widths[MODULE] = MIN(widths[MODULE], room / 4);
	}
	if (wanted_name + with_gap(widths[PLACE]) + with_gap(widths[MODULE]) > room)
		widths[needs_place ? MODULE : PLACE] = 0;
	if (!needs_place && widths[PLACE] < MIN(whole_place, (size_t)LEAST_PLACE_WIDTH))
		widths[PLACE] = 0;
	if (!needs_place && widths[NAME] + with_gap(widths[PLACE]) + with_gap(whole_module) <= room)
		widths[MODULE] = whole_module;
	if (!needs_place && widths[MODULE] < MIN(whole_module, (size_t)LEAST_MODULE_WIDTH))
		widths[MODULE] = 0;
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
}

// A row that is nested too deeply loses its outermost tree lines, so that the name still shows.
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

static void add_cells(const struct layout *layout, const struct cells *cells, struct buffer *out)
{
	const struct terminal *terminal = layout->terminal;
	size_t padding = 0;
	size_t first = terminal_puts_names_last(terminal, layout->widths[NAME]) ? PLACE : NAME;
	for (size_t position = 0; position < TEXT_COLUMNS; position++) {
		size_t i = (first + position) % TEXT_COLUMNS;
		size_t width = layout->widths[i];
		size_t room = terminal->width ? width : SIZE_MAX;
		size_t used = 0;
		if (width && *cells->text[i]) {
			buffer_repeat(out, ' ', padding + GAP);
			padding = 0;
			if (i == NAME && cells->lines)
				used = add_tree_lines(out, cells->lines, room / 2);
			buffer_add_text(out, i == NAME ? "" : terminal->dim);
			used += text_add_shortened(out, cells->text[i], room - used) + GAP;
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
		[BY_PROCESS] = { NULL, { "Process", "Id", "Files" } },
		[BY_INSTRUCTION] = { NULL, { "Function", "Address", "Line" } },
		[BY_DECLARATION] = { NULL, { "Declaration", "Source", "" } },
		[BY_CATEGORY] = { NULL, { "Category", "", "" } },
	};
	struct cells result = titles[report->query.grouping];
	if (report->subject && !report->query.as_tree)
		result.text[NAME] = report->query.callers ? "Caller" : "Callee";
	return result;
}

static bool is_total_first(const struct report *report)
{
	return report->subject || report->query.as_tree || report->query.by_total;
}

static void add_number_title(const struct report *report, size_t column, struct buffer *out)
{
	bool total_first = is_total_first(report);
	const char *titles[] = { total_first ? "Total" : "Self",
				 report->subject ? "Share"
				 : total_first	 ? "Self"
						 : "Total",
				 report->profile->kind->title, "Calls", "In calls" };
	text_add_printable(out,
			   column < FIRST_METRIC
				   ? titles[column]
				   : report->profile->metrics.items[column - FIRST_METRIC].name);
	// An event such as page_faults keeps the spelling that -e and --metric take.
	if (out->count && !strchr(buffer_text(out), '_'))
		out->items[0] = (char)toupper((uint8_t)out->items[0]);
}

static void add_ratio(const struct report *report, const struct report_row *row, size_t number,
		      struct buffer *out)
{
	struct ratios ratios = ratios_of(report->profile);
	if (number >= ratios.count || !report->metrics.count)
		return;
	const struct ratio *ratio = &ratios.items[number];
	if (!row)
		buffer_add_text(out, ratio->title);
	else if (row->cost.self >= LEAST_SAMPLES_FOR_RATIO)
		ratio_add_text(ratio, report_metric(report, row, ratio->part),
			       report_metric(report, row, ratio->whole), out);
}

static void add_duration_cell(const struct report *report, const struct report_row *row,
			      size_t column, struct buffer *out)
{
	if (!report->durations)
		return;
	if (column == OTHER_COST && !row)
		buffer_add_text(out, is_total_first(report) ? "Self time" : "Total time");
	else if (column == OTHER_COST)
		kind_add_cost(report->profile->kind, out,
			      is_total_first(report) ? row->cost.self : row->cost.total);
	else if (!row)
		buffer_add_text(out, duration_columns[column - FIRST_DURATION].title);
	else if (report_durations(report, row)->are_known)
		kind_add_cost(report->profile->kind, out,
			      report_durations(report, row)
				      ->ns[duration_columns[column - FIRST_DURATION].measure]);
}

static void add_further_cell(const struct report *report, const struct report_row *row,
			     const struct report_column *column, struct buffer *out)
{
	if (!column->title)
		return;
	struct report_cell cell =
		row ? column->cells[row - report->rows.items] : (struct report_cell){ 0 };
	buffer_add_text(out, !row ? column->title : cell.is_bound ? "<" : "");
	if (cell.is_known)
		column->add_text(out, cell.value);
}

static size_t number_columns(const struct report *report)
{
	return FIRST_METRIC + report->metrics.count + report->columns.count;
}

// The first share and the cost are what the rows are ordered by. If `row` is NULL, returns the
// column's title.
static const char *number_text(const struct report *report, const struct report_row *row,
			       size_t column, struct buffer *out)
{
	out->count = 0;
	if (column >= FIRST_DURATION && column < FIRST_RATIO) {
		add_duration_cell(report, row, column, out);
		return buffer_text(out);
	}
	if (column >= FIRST_RATIO && column < FIRST_METRIC) {
		add_ratio(report, row, column - FIRST_RATIO, out);
		return buffer_text(out);
	}
	if (column >= FIRST_METRIC && report->columns.count) {
		add_further_cell(report, row, &report->columns.items[column - FIRST_METRIC], out);
		return buffer_text(out);
	}
	if (!row) {
		add_number_title(report, column, out);
		return buffer_text(out);
	}
	bool is_total = report->subject || is_total_first(report) == (column != SECOND_SHARE);
	uint64_t cost = is_total ? row->cost.total : row->cost.self;
	uint64_t whole = column == SECOND_SHARE && report->subject ? report->subject_total
								   : report->profile->total;
	if (is_total && row->cost.lacks_total && column < COST)
		return "?";
	if (column == IN_CALLS && row->cost.is_partly_inlined)
		kind_add_cost(report->profile->kind, out,
			      is_total ? row->cost.total_in_calls : row->cost.self_in_calls);
	if (column < COST)
		buffer_add_text(
			out, bounded_percent_of(cost, whole, is_total && row->cost.is_bound).text);
	if (column == COST && is_total && row->cost.is_bound)
		buffer_add_text(out, "≤");
	if (column == COST)
		kind_add_cost(report->profile->kind, out, cost);
	if (column == CALLS && row->cost.has_calls)
		text_add_count(out, row->cost.calls);
	if (column >= FIRST_METRIC && report_metric(report, row, column - FIRST_METRIC))
		text_add_count(out, report_metric(report, row, column - FIRST_METRIC));
	return buffer_text(out);
}

// Returns the total width of the columns of numbers. A column with no value is hidden.
static size_t measure_numbers(struct layout *layout)
{
	const struct report *report = layout->report;
	AUTO_BUFFER struct buffer text = { 0 };
	size_t all = 0;
	for (size_t column = 0; column < number_columns(report); column++) {
		size_t width = column < COST ? strlen("100.0%") : 0;
		if (column == COST)
			kind_add_cost(report->profile->kind, &text, report->profile->total);
		if (column == COST)
			width = text_width(buffer_text(&text));
		for (size_t i = 0; column >= COST && i < report->rows.count; i++) {
			size_t used = text_width(
				number_text(report, &report->rows.items[i], column, &text));
			width = MAX(width, used);
		}
		if (!width)
			continue;
		size_t title_width =
			column < COST ? 0 : text_width(number_text(report, NULL, column, &text));
		width = MAX(width, title_width) + (column >= COST) + (column > 0);
		size_t least_text = column < FIRST_METRIC || report->columns.count
					    ? LEAST_TEXT_WIDTH_BESIDE_RATIO
					    : LEAST_TEXT_WIDTH;
		if (column < FIRST_RATIO)
			least_text = LEAST_TEXT_WIDTH_BESIDE_DURATION;
		if (column >= IN_CALLS && layout->terminal->width &&
		    all + width + least_text > layout->terminal->width)
			break;
		all += layout->number_widths[column] = width;
	}
	return all;
}

static void add_numbers(const struct layout *layout, const struct report_row *row,
			struct buffer *out)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	buffer_add_text(out, row ? "" : layout->terminal->bold);
	for (size_t column = 0; column < number_columns(layout->report); column++) {
		size_t width = layout->number_widths[column];
		if (!width)
			continue;
		const char *text = number_text(layout->report, row, column, &scratch);
		buffer_repeat(out, ' ', width - MIN(width, text_width(text)));
		buffer_add_text(out, text);
	}
}

static void write_caveats(const struct layout *layout, struct buffer *out)
{
	const struct report *report = layout->report;
	const struct terminal *terminal = layout->terminal;
	const char *caveat = report_tree_caveat(report);
	if (caveat)
		terminal_add_paragraph(terminal, out, "", "", 0, caveat);
	AUTO_FREE char *estimate = summary_estimate_note(report->profile, report_uses_tree(report));
	if (estimate)
		terminal_add_paragraph(terminal, out, "", "", 0, estimate);
	if (layout->number_widths[IN_CALLS])
		terminal_add_paragraph(
			terminal, out, "", "", 0,
			"Some functions are both called and inlined. In calls is their cost without the inlined copies.");
	caveat = NULL;
	array_for_each (row, &report->rows)
		if (row->cost.is_bound)
			caveat =
				"≤ marks an upper bound, for code that may have run inside itself.";
	if (report->durations)
		caveat =
			layout->number_widths[OTHER_COST]
				? DURATIONS_CAVEAT
				: "Mean and the columns after it describe single calls, with all that they call. Median and p99 are right to within " DURATION_PRECISION
				  ". A wider terminal or --format csv shows every column.";
	if (caveat)
		terminal_add_paragraph(terminal, out, "", "", 0, caveat);
	array_for_each (column, &report->columns)
		if (column->caveat)
			terminal_add_paragraph(terminal, out, "", "", 0, column->caveat);
	if (report->wrappers.is_left_out)
		terminal_add_paragraph(terminal, out, "", "", 0, WRAPPERS_CAVEAT);
}

static void explain_no_rows(const struct report *report, const struct terminal *terminal,
			    struct buffer *out)
{
	const struct profile *profile = report->profile;
	AUTO_FREE char *too_small = string_format(
		"No row has %g%% of %s%s. Lower --min-share to see smaller rows.",
		report->query.min_percent,
		profile->total == profile->unfiltered_total ? "the whole run"
							    : "all that passes the filters",
		report->subject ? ", which is the base of this limit even for callers and callees"
				: "");
	terminal_add_paragraph(terminal, out, "", "", 0,
			       report->rows_left_out && report->query.min_percent > 0
				       ? too_small
				       : "No row matches.");
}

void report_write_rows(const struct report *report, const struct terminal *terminal,
		       struct output *out)
{
	struct buffer *text = &out->pending;
	if (!report->profile->total)
		return;
	buffer_add_char(text, '\n');
	if (report->subject) {
		AUTO_FREE char *title = string_format(
			"%s, which is in %s of the %s:", report->subject,
			percent_of(report->subject_total, report->profile->total).text,
			report->profile->kind->cost_is_ns ? "time" : report->profile->kind->units);
		terminal_add_paragraph(terminal, text, "",
				       report->query.callers ? "Callers of" : "Callees of",
				       strlen("Callers of "), title);
	}
	if (!report->rows.count) {
		explain_no_rows(report, terminal, text);
		return;
	}
	struct layout layout = { .report = report, .terminal = terminal };
	array_for_each (row, &report->rows)
		array_push(&layout.rows, cells_of(report, row));
	if (report->query.as_tree)
		draw_tree(&layout);
	struct cells titles = titles_of(report);
	measure(&layout, &titles, measure_numbers(&layout) + GAP);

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
	write_caveats(&layout, text);
}
