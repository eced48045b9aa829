#include "view/stat_diff.h"

#include <math.h>

#include "base/text.h"
#include "view/terminal.h"

enum change_column { COUNTER, OLD_VALUE, NEW_VALUE, PERCENT, VERDICT, COLUMN_COUNT };
enum { LABEL_WIDTH = 9, GAP = 2 };

static bool is_real(const struct counter_change *change)
{
	return fabs(change->change) > change->noise;
}

static bool has_percent(const struct counter_change *change)
{
	return change->is_comparable && change->rows[OLD] && change->rows[OLD]->value > 0;
}

static double percent_of_old(const struct counter_change *change, double amount)
{
	return 100 * amount / change->rows[OLD]->value;
}

// No change gives the title.
static const char *cell_text(const struct counter_change *change, enum change_column column,
			     struct buffer *out)
{
	static const char *const titles[COLUMN_COUNT] = { "Counter", "Old", "New", "Change",
							  "Beyond noise" };
	if (!change)
		return titles[column];
	out->count = 0;
	if (column == COUNTER) {
		text_add_printable(out, change->name);
	} else if (column == PERCENT && has_percent(change)) {
		buffer_format(out, "%+.2f%%", percent_of_old(change, change->change));
	} else if (column == VERDICT && change->is_comparable) {
		buffer_add_text(out, !change->knows_noise ? "unknown"
				     : is_real(change)	  ? "yes"
							  : "no");
	} else if (column == OLD_VALUE || column == NEW_VALUE) {
		const struct counter_row *row = change->rows[column - OLD_VALUE];
		buffer_add_text(out, !row ? "not counted" : counter_is_scaled(row) ? "~" : "");
		if (row)
			counter_add_value(out, change->unit, row->value);
	}
	return buffer_text(out);
}

static char *describe_limit(const struct counter_diff *diff, const struct diff_view *view)
{
	const struct counter_change *judged = diff->judged;
	if (!view->has_limit || !judged)
		return NULL;
	if (counter_diff_exceeds(diff, view->limit_percent))
		return string_format("failed: %s rose by more than %g%%", judged->name,
				     view->limit_percent);
	if (has_percent(judged) && percent_of_old(judged, judged->change) > view->limit_percent)
		return string_format(
			"passed, but only because the rise in %s is within its noise of %.1f%%; more runs would tell",
			judged->name, percent_of_old(judged, judged->noise));
	return string_format("passed: %s did not rise by more than %g%%", judged->name,
			     view->limit_percent);
}

static void summarize(const struct counter_diff *diff, const struct diff_view *view,
		      struct summary *out)
{
	for (enum side side = OLD; side < SIDES; side++) {
		const struct profile *profile = diff->profiles[side];
		AUTO_FREE char *command = summary_command(profile->rec);
		struct buffer line = { 0 };
		buffer_format(&line, "%s: ", profile->file->path);
		summary_add_counted(&line, recording_number(profile->rec, FACT_RUNS), "run",
				    "runs");
		buffer_format(&line, " of %s", command);
		summary_add(out, side == OLD ? "Old" : "New", buffer_take_text(&line));
	}
	summary_add(out, "Limit", describe_limit(diff, view));
	array_for_each (warning, &diff->warnings)
		summary_add(out, "Note", string_copy(*warning));
}

static const struct counter_change *change_in_line(const struct counter_diff *diff, size_t line)
{
	return line ? &diff->changes.items[line - 1] : NULL;
}

void stat_diff_write_text(const struct counter_diff *diff, const struct diff_view *view,
			  struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	struct buffer *text = &out->pending;
	AUTO(summary_release) struct summary summary = { 0 };
	summarize(diff, view, &summary);
	array_for_each (line, &summary)
		terminal_add_paragraph(&terminal, text,
				       line->is_note ? terminal.warning : terminal.dim, line->label,
				       LABEL_WIDTH, line->text);
	buffer_add_char(text, '\n');

	AUTO_BUFFER struct buffer scratch = { 0 };
	size_t widths[COLUMN_COUNT] = { 0 };
	for (size_t line = 0; line <= diff->changes.count; line++) {
		for (enum change_column column = 0; column < COLUMN_COUNT; column++) {
			size_t width =
				text_width(cell_text(change_in_line(diff, line), column, &scratch));
			widths[column] = MAX(widths[column], width);
		}
	}
	for (size_t line = 0; line <= diff->changes.count; line++) {
		buffer_add_text(text, line ? "" : terminal.bold);
		for (enum change_column column = 0; column < COLUMN_COUNT; column++) {
			const char *cell = cell_text(change_in_line(diff, line), column, &scratch);
			size_t padding = widths[column] - text_width(cell);
			buffer_repeat(text, ' ',
				      column == COUNTER ? 0
							: GAP + (column == VERDICT ? 0 : padding));
			buffer_add_text(text, cell);
			buffer_repeat(text, ' ', column == COUNTER ? padding : 0);
		}
		buffer_format(text, "%s\n", terminal.plain);
	}
}

void stat_diff_write_markdown(const struct counter_diff *diff, const struct diff_view *view,
			      struct output *out)
{
	struct buffer *text = &out->pending;
	AUTO(summary_release) struct summary summary = { 0 };
	summarize(diff, view, &summary);
	array_for_each (line, &summary) {
		buffer_format(text, "- **%s:** ", line->label);
		markdown_add_text(text, line->text);
		buffer_add_char(text, '\n');
	}
	buffer_add_char(text, '\n');
	AUTO_BUFFER struct buffer scratch = { 0 };
	for (size_t line = 0; line <= diff->changes.count; line++) {
		for (enum change_column column = 0; column < COLUMN_COUNT; column++) {
			buffer_add_text(text, column ? " | " : "| ");
			markdown_add_text(text,
					  cell_text(change_in_line(diff, line), column, &scratch));
		}
		buffer_add_text(text, line ? " |\n" : " |\n|---|--:|--:|--:|---|\n");
	}
}

static void add_number(struct buffer *out, const char *key, bool is_known, double value)
{
	buffer_format(out, is_known ? ", \"%s\": %.15g" : ", \"%s\": null", key, value);
}

static void add_json_change(const struct counter_change *change, struct buffer *out)
{
	buffer_add_text(out, "{\"name\": ");
	text_add_json(out, change->name);
	for (enum side side = OLD; side < SIDES; side++)
		add_number(out, side == OLD ? "old" : "new", change->rows[side],
			   change->rows[side] ? change->rows[side]->value : 0);
	add_number(out, "change", change->is_comparable, change->change);
	add_number(out, "percent", has_percent(change),
		   has_percent(change) ? percent_of_old(change, change->change) : 0);
	add_number(out, "noise", change->knows_noise, change->noise);
	buffer_format(out, ", \"significant\": %s}",
		      !change->knows_noise ? "null"
		      : is_real(change)	   ? "true"
					   : "false");
}

void stat_diff_write_json(const struct counter_diff *diff, const struct diff_view *view,
			  struct output *out)
{
	struct buffer *text = &out->pending;
	buffer_add_text(text, "{\"kind\": \"stat\", \"metric\": ");
	if (diff->judged)
		text_add_json(text, diff->judged->name);
	buffer_add_text(text, diff->judged ? ", \"old_name\": " : "null, \"old_name\": ");
	text_add_json(text, diff->profiles[OLD]->file->path);
	buffer_add_text(text, ", \"new_name\": ");
	text_add_json(text, diff->profiles[NEW]->file->path);
	add_number(text, "limit_percent", view->has_limit, view->limit_percent);
	buffer_format(text, ", \"failed\": %s,\n \"warnings\": [",
		      view->has_limit && counter_diff_exceeds(diff, view->limit_percent) ? "true"
											 : "false");
	array_for_each (warning, &diff->warnings) {
		buffer_add_text(text, warning == diff->warnings.items ? "" : ", ");
		text_add_json(text, *warning);
	}
	buffer_add_text(text, "],\n \"rows\": [");
	array_for_each (change, &diff->changes) {
		buffer_add_text(text, change == diff->changes.items ? "\n  " : ",\n  ");
		add_json_change(change, text);
	}
	buffer_add_text(text, "]}\n");
}
