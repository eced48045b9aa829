#include "view/report/listing_formats.h"

#include <inttypes.h>

#include "analysis/profile/summary.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "recording/modelled.h"
#include "view/report/terminal.h"

enum { SHARE_WIDTH = 6, LABEL_WIDTH = 9, MAX_SOURCE_WIDTH = 100, GAPS = 9, HOT_DIVISOR = 3 };

struct listing_layout listing_lay_out(const struct listing *listing, size_t screen)
{
	struct listing_layout layout = { .cost = strlen("Self") };
	AUTO_BUFFER struct buffer text = { 0 };
	array_for_each (line, &listing->lines) {
		layout.hot_line = MAX(layout.hot_line, line->cost.total);
		text.count = 0;
		size_t width = text_add_fitted(&text, line->text, MAX_SOURCE_WIDTH);
		size_t digits = snprintf(NULL, 0, "%u", line->number);
		layout.source = MAX(layout.source, line->number ? MAX(width, strlen("Source")) : 0);
		layout.number = MAX(layout.number, MAX(digits, strlen("Line")));
		text.count = 0;
		kind_add_cost(listing->profile->kind, &text, line->cost.self);
		layout.cost = MAX(layout.cost, text.count);
	}
	array_for_each (instruction, &listing->instructions) {
		size_t digits = snprintf(NULL, 0, "%" PRIx64, instruction->address);
		layout.hot_instruction = MAX(layout.hot_instruction, instruction->cost);
		layout.address = MAX(layout.address,
				     instruction->has_address ? MAX(digits, strlen("Addr")) : 0);
		text.count = 0;
		kind_add_cost(listing->profile->kind, &text, instruction->cost);
		layout.cost = MAX(layout.cost, text.count);
	}
	layout.hot_line = layout.hot_line / HOT_DIVISOR + 1;
	layout.hot_instruction = layout.hot_instruction / HOT_DIVISOR + 1;
	size_t left = layout.source ? SHARE_WIDTH + layout.cost + layout.number + GAPS / 2 : 0;
	size_t right = layout.address ? layout.cost + layout.address + GAPS - GAPS / 2 : 0;
	size_t room = screen ? MAX(screen, left + right + GAPS) - left - right : SIZE_MAX;
	layout.source = MIN(layout.source, layout.address ? room / 2 : room);
	layout.assembly = layout.address ? room - layout.source : 0;
	return layout;
}

static void add_right_aligned(struct buffer *out, const char *text, size_t width)
{
	buffer_repeat(out, ' ', width - MIN(width, text_width(text)));
	buffer_format(out, "%s ", text);
}

static void add_cost(const struct listing *listing, const struct listing_layout *layout,
		     uint64_t cost, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (cost)
		kind_add_cost(listing->profile->kind, &text, cost);
	add_right_aligned(out, buffer_text(&text), layout->cost);
}

void listing_add_source_side(const struct listing *listing, const struct listing_layout *layout,
			     const struct listing_row *row, struct buffer *out)
{
	if (!layout->source)
		return;
	const struct listing_line *line =
		row && row->line ? row->line
				 : &(struct listing_line){ .text = row ? "" : "Source" };
	AUTO_FREE char *number =
		line->number ? string_format("%u", line->number) : string_copy(row ? "" : "Line");
	struct percent_text share = label_total_share(&line->cost, listing->profile);
	add_right_aligned(out, !row ? "Total" : line->cost.total ? share.text : "", SHARE_WIDTH);
	if (row)
		add_cost(listing, layout, line->cost.self, out);
	else
		add_right_aligned(out, "Self", layout->cost);
	add_right_aligned(out, number, layout->number);
	buffer_add_char(out, ' ');
	const char *text = row && row->line && !line->number ? "(no line)" : line->text;
	buffer_repeat(out, ' ', layout->source - text_add_clipped(out, text, layout->source));
}

void listing_add_code_side(const struct listing *listing, const struct listing_layout *layout,
			   const struct listing_row *row, struct buffer *out)
{
	const struct listing_instruction *instruction = row ? row->instruction : NULL;
	if (!layout->address)
		return;
	buffer_add_text(out, layout->source ? " │" : "");
	if (!row) {
		add_right_aligned(out, "Self", layout->cost + 1);
		add_right_aligned(out, "Addr", layout->address);
		buffer_add_text(out, "Instruction");
	}
	if (!instruction)
		return;
	buffer_add_char(out, ' ');
	add_cost(listing, layout, instruction->cost, out);
	buffer_format(out, "%*" PRIx64 " ", (int)layout->address, instruction->address);
	size_t room =
		layout->assembly - text_add_clipped(out, instruction->text ?: "", layout->assembly);
	if (instruction->remark && room > GAPS) {
		buffer_add_text(out, "  ; ");
		text_add_clipped(out, instruction->remark,
				 MIN(room - strlen("  ; "), (size_t)MAX_SOURCE_WIDTH));
	}
}

static void write_head(const struct listing *listing, const char *name, struct label_cost cost,
		       const struct terminal *terminal, struct buffer *out)
{
	const struct profile *profile = listing->profile;
	AUTO_BUFFER struct buffer text = { 0 };
	kind_add_amount(profile->kind, &text, cost.self);
	buffer_format(&text, " in its own code (%s)", percent_of(cost.self, profile->total).text);
	if (!cost.lacks_total)
		buffer_format(&text, ", %s with all that it calls",
			      label_total_share(&cost, profile).text);
	if (cost.has_calls) {
		buffer_add_text(&text, "; ");
		summary_add_counted(&text, cost.calls, "call", "calls");
	}
	if (cost.is_partly_inlined) {
		buffer_add_text(&text, ", with ");
		kind_add_cost(profile->kind, &text, cost.self_in_calls);
		buffer_add_text(&text, " of its own cost. The rest ran inlined");
	}
	terminal_add_paragraph(terminal, out, terminal->dim, "Function", LABEL_WIDTH, name);
	terminal_add_paragraph(terminal, out, terminal->dim, "Cost", LABEL_WIDTH,
			       buffer_text(&text));
	array_for_each (note, &listing->notes)
		terminal_add_paragraph(terminal, out, terminal->warning, "Note", LABEL_WIDTH,
				       *note);
}

// The metrics at the start of a row are those of its line, or without source of its instruction.
static uint64_t metric_of(const struct listing_layout *layout, const struct listing_row *row,
			  size_t metric)
{
	const uint64_t *metrics = layout->source     ? row->line ? row->line->metrics : NULL
				  : row->instruction ? row->instruction->metrics
						     : NULL;
	return metrics ? metrics[metric] : 0;
}

// Columns are for the modelled misses that this code has, up to a third of the screen.
static size_t measure_misses(const struct listing *listing, size_t screen, size_t *widths)
{
	struct listing_layout layout = listing_lay_out(listing, 0);
	size_t all = 0;
	for (size_t i = 0; i < listing->profile->metrics.count; i++) {
		const char *name = listing->profile->metrics.items[i].name;
		uint64_t most = 0;
		array_for_each (row, &listing->rows)
			most = MAX(most, metric_of(&layout, row, i));
		AUTO_BUFFER struct buffer text = { 0 };
		text_add_count(&text, most);
		size_t width = MAX(text.count, strlen(name));
		if (most && is_miss_event(name) && (!screen || all + width < screen / 3))
			all += 1 + (widths[i] = width);
	}
	return all;
}

static void add_misses(const struct listing *listing, const struct listing_layout *layout,
		       const size_t *widths, const struct listing_row *row, struct buffer *out)
{
	for (size_t i = 0; i < listing->profile->metrics.count; i++) {
		if (!widths[i])
			continue;
		AUTO_BUFFER struct buffer text = { 0 };
		if (!row)
			buffer_add_text(&text, listing->profile->metrics.items[i].name);
		else if (metric_of(layout, row, i))
			text_add_count(&text, metric_of(layout, row, i));
		add_right_aligned(out, buffer_text(&text), widths[i]);
	}
}

void listing_write_text(const struct listing *listing, const char *name, struct label_cost cost,
			struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	size_t widths[CHUNK_MAX_COLUMNS] = { 0 };
	size_t used = measure_misses(listing, terminal.width, widths);
	struct listing_layout layout =
		listing_lay_out(listing, terminal.width ? terminal.width - used : 0);
	struct buffer *text = &out->pending;
	write_head(listing, name, cost, &terminal, text);
	buffer_format(text, "\n%s", terminal.bold);
	add_misses(listing, &layout, widths, NULL, text);
	listing_add_source_side(listing, &layout, NULL, text);
	listing_add_code_side(listing, &layout, NULL, text);
	buffer_format(text, "%s\n", terminal.plain);
	array_for_each (row, &listing->rows) {
		if (row->starts_file)
			terminal_add_paragraph(&terminal, text, "", "", 0,
					       listing_file(listing, row->line));
		if (!layout.source && !row->instruction)
			continue;
		buffer_add_text(text, row->line && row->line->cost.total >= layout.hot_line
					      ? terminal.warning
					      : "");
		add_misses(listing, &layout, widths, row, text);
		listing_add_source_side(listing, &layout, row, text);
		uint64_t own = row->instruction ? row->instruction->cost : 0;
		buffer_format(text, "%s%s", terminal.plain,
			      own >= layout.hot_instruction ? terminal.warning
			      : own			    ? ""
							    : terminal.dim);
		listing_add_code_side(listing, &layout, row, text);
		buffer_format(text, "%s\n", terminal.plain);
		output_spill(out);
	}
}

static void put_cost(struct label_cost cost, struct json_writer *json)
{
	json_put_count(json, "self", cost.self);
	json_put_count_if(json, "total", !cost.lacks_total, cost.total);
	if (cost.is_bound)
		json_put_bool(json, "total_is_bound", true);
}

static void put_metrics(const struct listing *listing, const uint64_t *metrics,
			struct json_writer *json)
{
	for (size_t i = 0; i < listing->profile->metrics.count; i++)
		json_put_count(json, listing->profile->metrics.items[i].name,
			       metrics ? metrics[i] : 0);
}

static void open_row(const struct listing *listing, const struct listing_line *line,
		     struct json_writer *json)
{
	json_break(json, 2);
	json_open_object(json, NULL);
	json_put_text(json, "file", line->file ? listing_file(listing, line) : NULL);
	json_put_count_if(json, "line", line->number, line->number);
}

void listing_write_json(const struct listing *listing, const char *name, struct label_cost cost,
			struct output *out)
{
	struct json_writer *json = &(struct json_writer){ &out->pending };
	json_open_object(json, NULL);
	json_put_text(json, "name", name);
	put_cost(cost, json);
	json_put_texts(json, "notes", listing->notes.items, listing->notes.count);
	json_break(json, 1);
	json_open_array(json, "lines");
	AUTO_FREE bool *is_written = must_zalloc(listing->lines.count, sizeof(bool));
	array_for_each (row, &listing->rows) {
		if (!row->line || is_written[row->line - listing->lines.items])
			continue;
		is_written[row->line - listing->lines.items] = true;
		open_row(listing, row->line, json);
		put_cost(row->line->cost, json);
		put_metrics(listing, row->line->metrics, json);
		json_put_text(json, "text", row->line->text);
		json_close(json);
	}
	json_close(json);
	json_break(json, 1);
	json_open_array(json, "instructions");
	array_for_each (instruction, &listing->instructions) {
		if (!instruction->has_address)
			continue;
		open_row(listing, &listing->lines.items[instruction->line], json);
		json_put_count(json, "address", instruction->address);
		json_put_count(json, "self", instruction->cost);
		put_metrics(listing, instruction->metrics, json);
		json_put_text(json, "text", instruction->text);
		json_put_text(json, "remark", instruction->remark);
		json_close(json);
		output_spill(out);
	}
	json_close(json);
	json_end(json);
}
