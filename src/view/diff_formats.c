#include "view/diff_formats.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/terminal.h"

enum { LABEL_WIDTH = 9, GAP = 2, LEAST_NAME_WIDTH = 28, MAX_MARKDOWN_NAME = 120 };
enum diff_column { CHANGE, PERCENT, OLD_COST, NEW_COST, CALLS, COLUMNS };

static const struct change *shown_change(const struct diff *diff, const struct diff_row *row)
{
	return diff->by_total ? &row->total : &row->self;
}

static size_t count_real_rows(const struct diff *diff)
{
	size_t count = 0;
	while (count < diff->rows.count &&
	       change_is_real(shown_change(diff, &diff->rows.items[count])))
		count++;
	return count;
}

static size_t count_listed_rows(const struct diff *diff, const struct diff_view *view)
{
	size_t count = count_real_rows(diff);
	return view->top ? MIN(count, view->top) : count;
}

// No row gives the title.
static const char *cell_text(const struct diff *diff, const struct diff_row *row,
			     enum diff_column column, struct buffer *out)
{
	const char *titles[COLUMNS] = { diff->by_total ? "Total" : "Self", "%", "Old", "New",
					"Calls" };
	if (!row)
		return titles[column];
	const struct change *change = shown_change(diff, row);
	out->count = 0;
	if (diff->by_total && row->total_is_bound && column != CALLS)
		buffer_add_text(out, column < OLD_COST ? "≈" : "≤");
	if (column == CHANGE) {
		diff_add_change(diff, change, out);
	} else if (column == PERCENT) {
		diff_add_percent(change, out);
	} else if (column != CALLS) {
		kind_add_cost(diff->profiles[OLD]->kind, out, change->cost[column - OLD_COST]);
	} else if (row->calls[OLD] != row->calls[NEW]) {
		buffer_add_char(out, row->calls[NEW] > row->calls[OLD] ? '+' : '-');
		text_add_count(
			out, change_size(&(struct change){ { row->calls[OLD], row->calls[NEW] } }));
	}
	return buffer_text(out);
}

static void add_ending(const struct diff *diff, size_t listed, struct buffer *out)
{
	size_t real = count_real_rows(diff);
	if (real > listed)
		buffer_format(out, "%zu more changed; --top 0 lists them.\n", real - listed);
	if (diff->has_noise)
		buffer_format(out, "No %sfunction changed by more than its sampling noise.\n",
			      real ? "other " : "");
	else if (!real)
		buffer_add_text(out, "No function's cost changed.\n");
}

static char *describe_limit(const struct diff *diff, const struct diff_view *view)
{
	if (!view->has_limit)
		return NULL;
	return string_format(diff_exceeds(diff, view->limit_percent)
				     ? "failed: the total rose by more than %g%%"
				     : "passed: no rise of more than %g%% is measured",
			     view->limit_percent);
}

// Returns the room that is left for names. A column of width 0 is hidden.
static size_t measure(const struct diff *diff, size_t listed, size_t screen, size_t widths[COLUMNS])
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t used = 0;
	for (enum diff_column column = 0; column < COLUMNS; column++) {
		size_t width = 0;
		for (size_t i = 0; i < listed; i++) {
			size_t cell =
				text_width(cell_text(diff, &diff->rows.items[i], column, &text));
			width = MAX(width, cell);
		}
		bool fits = !screen || column < OLD_COST ||
			    used + width + GAP + LEAST_NAME_WIDTH <= screen;
		widths[column] = width && fits
					 ? MAX(width, strlen(cell_text(diff, NULL, column, &text)))
					 : 0;
		used += widths[column] ? widths[column] + GAP : 0;
	}
	return screen ? screen - MIN(used, screen - GAP) : SIZE_MAX;
}

void diff_write_text(const struct diff *diff, const struct diff_view *view, struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	struct buffer *text = &out->pending;
	AUTO(summary_release) struct summary summary = { 0 };
	diff_summarize(diff, &summary);
	summary_add(&summary, "Limit", describe_limit(diff, view));
	array_for_each (line, &summary)
		terminal_add_paragraph(&terminal, text,
				       line->is_note ? terminal.warning : terminal.dim, line->label,
				       LABEL_WIDTH, line->text);
	buffer_add_char(text, '\n');
	size_t listed = count_listed_rows(diff, view);
	size_t widths[COLUMNS];
	size_t room = measure(diff, listed, terminal.width, widths);
	AUTO_BUFFER struct buffer scratch = { 0 };
	for (size_t i = 0; listed && i <= listed; i++) {
		const struct diff_row *row = i ? &diff->rows.items[i - 1] : NULL;
		buffer_add_text(text, row ? "" : terminal.bold);
		for (enum diff_column column = 0; column < COLUMNS; column++) {
			if (!widths[column])
				continue;
			const char *cell = cell_text(diff, row, column, &scratch);
			buffer_repeat(text, ' ', widths[column] - text_width(cell));
			buffer_format(text, "%s  ", cell);
		}
		size_t used = text_add_shortened(text, row ? row->label->name : "Function", room);
		if (row && *row->label->module &&
		    used + GAP + text_width(row->label->module) <= room) {
			buffer_format(text, "  %s", terminal.dim);
			text_add_fitted(text, row->label->module, room - used - GAP);
		}
		buffer_format(text, "%s\n", terminal.plain);
		output_spill(out);
	}
	add_ending(diff, listed, text);
}

// In a code span, so that no name becomes markup, a link or a mention.
static void add_code(struct buffer *out, const char *text, size_t width)
{
	AUTO_BUFFER struct buffer fitted = { 0 };
	text_add_shortened(&fitted, text, width);
	buffer_repeat(out, '`', fitted.count > 0);
	array_for_each (c, &fitted) {
		if (*c == '`')
			buffer_add_text(out, "\\x60");
		else if (*c == '|')
			buffer_add_text(out, c > fitted.items && c[-1] == '\\' ? "\\x7c" : "\\|");
		else
			buffer_add_char(out, *c);
	}
	buffer_repeat(out, '`', fitted.count > 0);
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

void diff_write_markdown(const struct diff *diff, const struct diff_view *view, struct output *out)
{
	struct buffer *text = &out->pending;
	AUTO(summary_release) struct summary summary = { 0 };
	diff_summarize(diff, &summary);
	summary_add(&summary, "Limit", describe_limit(diff, view));
	array_for_each (line, &summary) {
		buffer_format(text, line == summary.items ? "### " : "- **%s:** ", line->label);
		markdown_add_text(text, line->text);
		buffer_add_text(text, line == summary.items ? "\n\n" : "\n");
	}
	size_t listed = count_listed_rows(diff, view);
	enum diff_column end = diff->profiles[OLD]->kind->has_calls ? COLUMNS : CALLS;
	AUTO_BUFFER struct buffer scratch = { 0 };
	for (size_t i = 0; listed && i <= listed; i++) {
		const struct diff_row *row = i ? &diff->rows.items[i - 1] : NULL;
		buffer_add_text(text, row ? "| " : "\n| Function | Module");
		if (row) {
			add_code(text, row->label->name, MAX_MARKDOWN_NAME);
			buffer_add_text(text, " | ");
			add_code(text, row->label->module, MAX_MARKDOWN_NAME);
		}
		for (enum diff_column column = 0; column < end; column++)
			buffer_format(text, " | %s", cell_text(diff, row, column, &scratch));
		buffer_add_text(text, " |\n");
		if (!row)
			buffer_format(text, "|---|---|--:|--:|--:|--:|%s\n",
				      end == COLUMNS ? "--:|" : "");
		output_spill(out);
	}
	buffer_add_char(text, '\n');
	add_ending(diff, listed, text);
}

static void add_text_field(struct buffer *out, const char *before, const char *text)
{
	buffer_add_text(out, before);
	if (*text)
		text_add_json(out, text);
	else
		buffer_add_text(out, "null");
}

static void add_json_change(const struct diff *diff, const struct change *change,
			    struct buffer *out)
{
	bool fell = change->cost[NEW] < change->cost[OLD];
	buffer_format(out,
		      "\"old\": %" PRIu64 ", \"new\": %" PRIu64 ", \"change\": %s%" PRIu64
		      ", \"percent\": ",
		      change->cost[OLD], change->cost[NEW], fell ? "-" : "", change_size(change));
	if (change->cost[OLD])
		buffer_format(out, "%.9g",
			      (fell ? -100 : 100) * (double)change_size(change) /
				      (double)change->cost[OLD]);
	else
		buffer_add_text(out, "null");
	buffer_format(out, diff->has_noise ? ", \"noise\": %" PRIu64 : ", \"noise\": null",
		      change->noise);
	buffer_format(out, ", \"significant\": %s", change_is_real(change) ? "true" : "false");
}

void diff_write_json(const struct diff *diff, const struct diff_view *view, struct output *out)
{
	struct buffer *text = &out->pending;
	add_text_field(text, "{\"kind\": ", diff->profiles[OLD]->kind->name);
	add_text_field(text, ", \"metric\": ",
		       recording_first_fact(diff->profiles[OLD]->rec, FACT_METRIC));
	add_text_field(text, ", \"old_name\": ", diff->titles[OLD]);
	add_text_field(text, ", \"new_name\": ", diff->titles[NEW]);
	buffer_add_text(text, ",\n ");
	add_json_change(diff, &diff->total, text);
	buffer_format(text,
		      view->has_limit ? ",\n \"limit_percent\": %.9g"
				      : ",\n \"limit_percent\": null",
		      view->limit_percent);
	buffer_format(text, ", \"failed\": %s, \"warnings\": [",
		      view->has_limit && diff_exceeds(diff, view->limit_percent) ? "true"
										 : "false");
	array_for_each (warning, &diff->warnings)
		add_text_field(text, warning == diff->warnings.items ? "" : ", ", *warning);
	buffer_add_text(text, "],\n \"rows\": [");
	for (size_t i = 0; i < diff->rows.count && (!view->top || i < view->top); i++) {
		const struct diff_row *row = &diff->rows.items[i];
		add_text_field(text, i ? ",\n  {\"name\": " : "\n  {\"name\": ", row->label->name);
		add_text_field(text, ", \"module\": ", row->label->module);
		add_text_field(text, ", \"file\": ", row->label->file);
		buffer_add_text(text, ", ");
		add_json_change(diff, &row->self, text);
		buffer_format(text, ", \"old_total\": %" PRIu64 ", \"new_total\": %" PRIu64 "%s",
			      row->total.cost[OLD], row->total.cost[NEW],
			      row->total_is_bound ? ", \"total_is_bound\": true" : "");
		buffer_format(text,
			      row->has_calls ? ", \"old_calls\": %" PRIu64
					       ", \"new_calls\": %" PRIu64 "}"
					     : ", \"old_calls\": null, \"new_calls\": null}",
			      row->calls[OLD], row->calls[NEW]);
		output_spill(out);
	}
	buffer_add_text(text, "]}\n");
}
