#include "view/diff/stat_diff.h"

#include <math.h>

#include "analysis/diff/gate.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "view/report/grid.h"
#include "view/report/terminal.h"

enum change_column { COUNTER, OLD_VALUE, NEW_VALUE, PERCENT, VERDICT, COLUMN_COUNT };
enum { LABEL_WIDTH = 9 };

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

// If `change` is NULL, returns the column's title.
static const char *cell_text(const struct counter_change *change, enum change_column column,
			     struct buffer *out)
{
	static const char *const titles[COLUMN_COUNT] = { "Counter", "Old", "New", "Change",
							  "Beyond noise" };
	if (!change)
		return titles[column];
	out->count = 0;
	if (column == COUNTER) {
		buffer_add_text(out, change->name);
	} else if (column == PERCENT && has_percent(change)) {
		diff_add_signed_percent(percent_of_old(change, change->change), out);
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
	bool has_failed = counter_diff_exceeds(diff, view->limit_percent);
	if (has_percent(judged) && has_failed != gate_fails(judged->rows[OLD]->value,
							    judged->change, 0, view->limit_percent))
		return string_format(
			"%s, but only because the %s in %s is within its noise of %.1f%%; more runs would tell",
			has_failed ? "failed" : "passed", has_failed ? "fall" : "rise",
			judged->name, percent_of_old(judged, judged->noise));
	return gate_verdict(judged->name, has_failed, view->limit_percent);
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

static struct grid grid_of(const struct counter_diff *diff)
{
	struct grid grid = { "lrrrn" };
	AUTO_BUFFER struct buffer scratch = { 0 };
	for (size_t line = 0; line <= diff->changes.count; line++) {
		const struct counter_change *change = line ? &diff->changes.items[line - 1] : NULL;
		for (enum change_column column = 0; column < COLUMN_COUNT; column++)
			grid_add_text(&grid, cell_text(change, column, &scratch));
	}
	return grid;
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

	AUTO(grid_release) struct grid grid = grid_of(diff);
	grid_write_text(&grid, &terminal, text);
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
	AUTO(grid_release) struct grid grid = grid_of(diff);
	grid_write_markdown(&grid, text);
}

enum { JSON_DIGITS = 15 };

static void put_change(const struct counter_change *change, struct json_writer *json)
{
	json_open_object(json, NULL);
	json_put_text(json, "name", change->name);
	for (enum side side = OLD; side < SIDES; side++)
		json_put_real_if(json, side == OLD ? "old" : "new", change->rows[side],
				 change->rows[side] ? change->rows[side]->value : 0, JSON_DIGITS);
	json_put_real_if(json, "change", change->is_comparable, change->change, JSON_DIGITS);
	json_put_real_if(json, "percent", has_percent(change),
			 has_percent(change) ? percent_of_old(change, change->change) : 0,
			 JSON_DIGITS);
	json_put_real_if(json, "noise", change->knows_noise, change->noise, JSON_DIGITS);
	if (change->knows_noise)
		json_put_bool(json, "significant", is_real(change));
	else
		json_put_null(json, "significant");
	json_close(json);
}

void stat_diff_write_json(const struct counter_diff *diff, const struct diff_view *view,
			  struct output *out)
{
	struct json_writer *json = &(struct json_writer){ &out->pending };
	json_open_object(json, NULL);
	json_put_text(json, "kind", diff->profiles[OLD]->kind->name);
	json_put_text(json, "metric", diff->judged ? diff->judged->name : NULL);
	json_put_text(json, "old_name", diff->profiles[OLD]->file->path);
	json_put_text(json, "new_name", diff->profiles[NEW]->file->path);
	json_put_real_if(json, "limit_percent", view->has_limit, view->limit_percent, JSON_DIGITS);
	json_put_bool(json, "failed",
		      view->has_limit && counter_diff_exceeds(diff, view->limit_percent));
	json_break(json, 1);
	json_put_texts(json, "warnings", diff->warnings.items, diff->warnings.count);
	json_break(json, 1);
	json_open_array(json, "rows");
	array_for_each (change, &diff->changes) {
		json_break(json, 2);
		put_change(change, json);
	}
	json_close(json);
	json_end(json);
}
