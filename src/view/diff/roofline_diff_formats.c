#include "view/diff/roofline_diff_formats.h"

#include <math.h>

#include "analysis/diff/gate.h"
#include "analysis/profile/summary.h"
#include "base/text.h"
#include "view/report/grid.h"
#include "view/report/roofline_report.h"

enum { LABEL_WIDTH = 9 };

static void summarize(const struct roofline_diff *diff, const struct diff_view *view,
		      struct summary *out)
{
	for (enum side side = OLD; side < SIDES; side++) {
		const struct profile *profile = diff->sides[side].profile;
		AUTO_FREE char *command = summary_command(profile->rec);
		struct buffer line = { 0 };
		buffer_format(&line, "%s: ", profile->file->path);
		summary_add_time(&line, (uint64_t)fmin(diff->seconds[side] * 1e9, 0x1p63));
		buffer_format(&line, " in the loops of %s", command);
		summary_add(out, side == OLD ? "Old" : "New", buffer_take_text(&line));
	}
	double change = diff->seconds[NEW] - diff->seconds[OLD];
	if (diff->seconds[OLD] > 0)
		summary_add(out, "Change",
			    string_format("%+.1f%% time, %s the sampling noise of %.1f%%",
					  100 * change / diff->seconds[OLD],
					  fabs(change) > diff->noise ? "beyond" : "within",
					  100 * diff->noise / diff->seconds[OLD]));
	if (view->has_limit)
		summary_add(out, "Limit",
			    gate_verdict("the time of all loops",
					 roofline_diff_exceeds(diff, view->limit_percent),
					 view->limit_percent));
	array_for_each (warning, &diff->warnings)
		summary_add(out, "Note", string_copy(*warning));
}

enum pair_column { TIME, CHANGE, RATE, INTENSITY, VECTOR, NAME, PLACE, COLUMN_COUNT };

static void add_side(const struct loop_row *loop, enum pair_column column, struct buffer *out)
{
	if (loop && column == TIME && loop->threads)
		summary_add_time(out, loop->values[LOOP_ELAPSED_NS]);
	else if (loop && column == RATE && loop->has_rates)
		add_figure(out, loop->gflops);
	else if (loop && column == INTENSITY && loop->bytes)
		add_figure(out, loop_intensity(loop));
	else if (loop && column == VECTOR && loop_computes(loop))
		buffer_format(out, "%.0f%%", 100 * loop->vector_share);
	else
		buffer_add_char(out, '-');
}

static void add_cell(const struct loop_pair *pair, enum pair_column column, struct buffer *out)
{
	const struct loop_row *old = pair->loops[OLD];
	const struct loop_row *new = pair->loops[NEW];
	if (column == NAME) {
		buffer_add_text(out, (new ?: old)->name);
	} else if (column == PLACE) {
		loop_add_place(new ?: old, out);
	} else if (column != CHANGE) {
		add_side(old, column, out);
		buffer_add_text(out, " → ");
		add_side(new, column, out);
	} else if (!old || !new) {
		buffer_add_text(out, old ? "gone" : "new");
	} else if (loop_pair_differs(pair)) {
		buffer_format(out, "%+.0f%%", 100 * (new->seconds / old->seconds - 1));
	} else {
		buffer_add_text(out, old->threads && new->threads ? "noise" : "-");
	}
}

static bool matters(const struct roofline_diff *diff, const struct loop_pair *pair)
{
	for (enum side side = OLD; side < SIDES; side++)
		if (pair->loops[side] && loop_reaches(&diff->sides[side], pair->loops[side], 0.5))
			return true;
	return false;
}

void roofline_diff_write_text(const struct roofline_diff *diff, const struct diff_view *view,
			      bool as_markdown, struct output *out)
{
	static const char *const titles[COLUMN_COUNT] = { "Time",   "Change", "GFLOP/s", "FLOP/B",
							  "Vector", "Loop",   "Source" };
	struct terminal terminal = terminal_of(out->fd);
	struct buffer *text = &out->pending;
	AUTO(summary_release) struct summary summary = { 0 };
	summarize(diff, view, &summary);
	array_for_each (line, &summary) {
		if (!as_markdown) {
			terminal_add_paragraph(&terminal, text,
					       line->is_note ? terminal.warning : terminal.dim,
					       line->label, LABEL_WIDTH, line->text);
			continue;
		}
		buffer_format(text, "- **%s:** ", line->label);
		markdown_add_text(text, line->text);
		buffer_add_char(text, '\n');
	}
	buffer_add_char(text, '\n');

	AUTO(grid_release) struct grid grid = { "rrRRRnl" };
	AUTO_BUFFER struct buffer cell = { 0 };
	grid_add_titles(&grid, titles);
	size_t listed = 0;
	array_for_each (pair, &diff->pairs) {
		if (view->top && (listed == view->top || !matters(diff, pair)))
			continue;
		listed++;
		for (enum pair_column column = 0; column < COLUMN_COUNT; column++) {
			add_cell(pair, column, &cell);
			grid_add(&grid, &cell);
		}
	}
	if (as_markdown)
		grid_write_markdown(&grid, text);
	else
		grid_write_text(&grid, &terminal, text);
	if (listed < diff->pairs.count)
		buffer_format(text, "\n%zu more; --top 0 lists them\n", diff->pairs.count - listed);
}

void roofline_diff_write_json(const struct roofline_diff *diff, const struct diff_view *view,
			      struct output *out)
{
	struct json_writer *json = &(struct json_writer){ &out->pending };
	json_open_object(json, NULL);
	json_put_text(json, "kind", diff->sides[OLD].profile->kind->name);
	json_put_text(json, "metric", "seconds");
	json_put_real_if(json, "old", true, diff->seconds[OLD], ROOFLINE_DIGITS);
	json_put_real_if(json, "new", true, diff->seconds[NEW], ROOFLINE_DIGITS);
	json_put_real_if(json, "noise", true, diff->noise, ROOFLINE_DIGITS);
	json_put_real_if(json, "limit_percent", view->has_limit, view->limit_percent,
			 ROOFLINE_DIGITS);
	json_put_bool(json, "failed",
		      view->has_limit && roofline_diff_exceeds(diff, view->limit_percent));
	json_break(json, 1);
	json_put_texts(json, "warnings", diff->warnings.items, diff->warnings.count);
	json_break(json, 1);
	json_open_array(json, "rows");
	for (size_t i = 0; i < diff->pairs.count && (!view->top || i < view->top); i++) {
		const struct loop_pair *pair = &diff->pairs.items[i];
		json_break(json, 2);
		json_open_object(json, NULL);
		json_put_text(json, "name", (pair->loops[NEW] ?: pair->loops[OLD])->name);
		json_put_bool(json, "beyond_noise", loop_pair_differs(pair));
		for (enum side side = OLD; side < SIDES; side++) {
			const char *key = side == OLD ? "old" : "new";
			if (pair->loops[side])
				loop_put_json(&diff->sides[side], pair->loops[side], key, json);
			else
				json_put_null(json, key);
		}
		json_close(json);
	}
	json_break(json, 1);
	json_close(json);
	json_end(json);
}
