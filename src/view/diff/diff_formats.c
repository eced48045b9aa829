#include "view/diff/diff_formats.h"

#include <inttypes.h>

#include "analysis/diff/gate.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "view/report/grid.h"

enum { LABEL_WIDTH = 9, MAX_MARKDOWN_NAME = 120 };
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

// If `row` is NULL, returns the column's title.
static const char *cell_text(const struct diff *diff, const struct diff_row *row,
			     enum diff_column column, struct buffer *out)
{
	const char *titles[COLUMNS] = { "Change", "%", diff->by_total ? "Old total" : "Old self",
					diff->by_total ? "New total" : "New self", "Calls" };
	if (!row)
		return titles[column];
	const struct change *change = shown_change(diff, row);
	out->count = 0;
	if (diff->table_error && column != CALLS)
		buffer_add_text(out, "≈");
	else if (diff->by_total && row->total_is_bound && column != CALLS)
		buffer_add_text(out, column < OLD_COST ? "≈" : "≤");
	if (column == CHANGE) {
		diff_add_change(diff, change, out);
	} else if (column == PERCENT) {
		diff_add_percent(change, out);
	} else if (column != CALLS) {
		kind_add_cost(diff->profiles[OLD]->kind, out, change->cost[column - OLD_COST]);
	} else if (row->calls_differ) {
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
	if (diff->has_noise || diff->table_error)
		buffer_format(out, "No %sfunction changed by more than %s.\n", real ? "other " : "",
			      diff->has_noise ? "its sampling noise" : "the estimate's error");
	else if (!real)
		buffer_add_text(out, "No function's cost changed.\n");
}

static char *describe_limit(const struct diff *diff, const struct diff_view *view)
{
	if (!view->has_limit)
		return NULL;
	return gate_verdict("the total", diff_exceeds(diff, view->limit_percent),
			    view->limit_percent);
}

static void add_table(const struct diff *diff, size_t listed, const struct terminal *terminal,
		      struct buffer *out)
{
	AUTO(grid_release) struct grid grid = { "rrRRRno" };
	AUTO_BUFFER struct buffer scratch = { 0 };
	for (size_t i = 0; i <= listed; i++) {
		const struct diff_row *row = i ? &diff->rows.items[i - 1] : NULL;
		for (enum diff_column column = 0; column < COLUMNS; column++)
			grid_add_text(&grid, cell_text(diff, row, column, &scratch));
		grid_add_text(&grid, row ? row->label->name : "Function");
		grid_add_text(&grid, row ? row->label->module : "Module");
	}
	grid_write_text(&grid, terminal, out);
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
	if (listed)
		add_table(diff, listed, &terminal, text);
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

enum { JSON_DIGITS = 9 };

static void put_change(const struct diff *diff, const struct change *change,
		       struct json_writer *json)
{
	bool fell = change->cost[NEW] < change->cost[OLD];
	json_put_count(json, "old", change->cost[OLD]);
	json_put_count(json, "new", change->cost[NEW]);
	buffer_format(json_start_value(json, "change"), "%s%" PRIu64, fell ? "-" : "",
		      change_size(change));
	json_put_real_if(json, "percent", change->cost[OLD],
			 (fell ? -100 : 100) * (double)change_size(change) /
				 (double)MAX(change->cost[OLD], 1),
			 JSON_DIGITS);
	json_put_count_if(json, "noise", diff->has_noise || change->noise, change->noise);
	json_put_bool(json, "significant", change_is_real(change));
}

void diff_write_json(const struct diff *diff, const struct diff_view *view, struct output *out)
{
	struct json_writer *json = &(struct json_writer){ &out->pending };
	json_open_object(json, NULL);
	json_put_text(json, "kind", diff->profiles[OLD]->kind->name);
	json_put_nonempty(json, "metric", diff->profiles[OLD]->metric_name);
	json_put_nonempty(json, "old_name", diff->titles[OLD]);
	json_put_nonempty(json, "new_name", diff->titles[NEW]);
	json_break(json, 1);
	put_change(diff, &diff->total, json);
	json_put_bool(json, "estimated", diff->table_error);
	json_break(json, 1);
	json_put_real_if(json, "limit_percent", view->has_limit, view->limit_percent, JSON_DIGITS);
	json_put_bool(json, "failed", view->has_limit && diff_exceeds(diff, view->limit_percent));
	json_put_texts(json, "warnings", diff->warnings.items, diff->warnings.count);
	json_break(json, 1);
	json_open_array(json, "rows");
	for (size_t i = 0; i < diff->rows.count && (!view->top || i < view->top); i++) {
		const struct diff_row *row = &diff->rows.items[i];
		json_break(json, 2);
		json_open_object(json, NULL);
		json_put_nonempty(json, "name", row->label->name);
		json_put_nonempty(json, "module", row->label->module);
		json_put_nonempty(json, "file", row->label->file);
		put_change(diff, &row->self, json);
		json_put_count_if(json, "old_total", !diff->lacks_totals, row->total.cost[OLD]);
		json_put_count_if(json, "new_total", !diff->lacks_totals, row->total.cost[NEW]);
		if (row->total_is_bound)
			json_put_bool(json, "total_is_bound", true);
		json_put_count_if(json, "old_calls", row->has_calls[OLD], row->calls[OLD]);
		json_put_count_if(json, "new_calls", row->has_calls[NEW], row->calls[NEW]);
		json_close(json);
		output_spill(out);
	}
	json_close(json);
	json_end(json);
}
