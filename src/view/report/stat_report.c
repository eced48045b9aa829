#include "view/report/stat_report.h"

#include "analysis/kinds/counter_table.h"
#include "base/text.h"

enum stat_column { COUNTER, VALUE, SPREAD, INFO, SCALING, DESCRIPTION, COLUMN_COUNT };
enum { GAP = 2, MIN_DESCRIPTION_WIDTH = 16 };

static const char *const unit_names[] = {
	[UNIT_EVENTS] = "events", [UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"
};

static void add_cell(const struct counter_row *row, enum stat_column column, struct buffer *out)
{
	bool is_exact = text_equal(row->source, "translator");
	if (column == COUNTER || column == DESCRIPTION) {
		text_add_printable(out, column == COUNTER ? row->name : row->description);
	} else if (!row->runs) {
		buffer_add_text(out, column == VALUE ? "not counted" : "");
	} else if (column == VALUE) {
		buffer_add_text(out, counter_is_scaled(row) ? "~" : "");
		counter_add_value(out, row->unit, row->value);
	} else if (column == SPREAD && row->runs > 1) {
		buffer_format(out, "±%.1f%%", row->value > 0 ? 100 * row->spread / row->value : 0);
	} else if (column == INFO && row->info_unit) {
		bool is_share = row->info_unit[0] == '%';
		buffer_format(out, "%.*f%s%s", is_share || row->info >= 100 ? 1 : 2, row->info,
			      is_share ? "" : " ", row->info_unit);
	} else if (column == SCALING && is_exact) {
		buffer_add_text(out, "translator");
	} else if (column == SCALING &&
		   (text_equal(row->source, "pmu") || text_equal(row->source, "kernel"))) {
		buffer_format(out, "%.2f", row->scaling);
	}
}

static void make_cells(const struct counter_table *table, struct string_list *cells,
		       size_t widths[COLUMN_COUNT])
{
	static const char *const titles[COLUMN_COUNT] = { "Counter", "Value",	"Spread",
							  "Info",    "Scaling", "Description" };
	for (size_t column = 0; column < COLUMN_COUNT; column++)
		array_push(cells, string_copy(titles[column]));
	array_for_each (row, table) {
		for (size_t column = 0; column < COLUMN_COUNT; column++) {
			struct buffer text = { 0 };
			add_cell(row, column, &text);
			widths[column] = MAX(widths[column], text_width(buffer_text(&text)));
			array_push(cells, buffer_take_text(&text));
		}
	}
	for (size_t column = 0; column < COLUMN_COUNT; column++)
		if (widths[column] || column != SPREAD)
			widths[column] = MAX(widths[column], strlen(titles[column]));
}

static void add_wrapped(const struct terminal *terminal, const char *text, size_t indent,
			struct buffer *out)
{
	AUTO_BUFFER struct buffer paragraph = { 0 };
	struct terminal rest = { terminal->width > indent ? terminal->width - indent : 0, "", "",
				 "", "" };
	terminal_add_paragraph(&rest, &paragraph, "", "", 0, text);
	for (size_t i = 0; i + 1 < paragraph.count; i++) {
		buffer_add_char(out, paragraph.items[i]);
		buffer_repeat(out, ' ', paragraph.items[i] == '\n' ? indent : 0);
	}
}

// A column of width 0 is hidden.
static void add_line(const struct terminal *terminal, char *const *cells, const size_t *widths,
		     bool is_title, struct buffer *out)
{
	buffer_add_text(out, is_title ? terminal->bold : "");
	size_t indent = 0;
	size_t owed = 0; // spaces, which are left out at the end of a line
	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		if (!widths[column])
			continue;
		size_t padding = widths[column] - text_width(cells[column]);
		bool is_number = column == VALUE || column == SPREAD || column == SCALING;
		owed += is_number ? padding : 0;
		if (*cells[column]) {
			buffer_repeat(out, ' ', owed);
			owed = 0;
		}
		buffer_add_text(out, column == DESCRIPTION && !is_title ? terminal->dim : "");
		if (column == DESCRIPTION)
			add_wrapped(terminal, cells[column], indent, out);
		else
			buffer_add_text(out, cells[column]);
		owed += (is_number ? 0 : padding) + GAP;
		indent += widths[column] + GAP;
	}
	buffer_format(out, "%s\n", terminal->plain);
}

static bool has_room_for_descriptions(const struct terminal *terminal, const size_t *widths)
{
	size_t used = 0;
	for (size_t column = 0; column < DESCRIPTION; column++)
		used += widths[column] ? widths[column] + GAP : 0;
	return !terminal->width || used + MIN_DESCRIPTION_WIDTH <= terminal->width;
}

// The description of a CPU's event can say that it is not what its name suggests, so on a narrow
// terminal it follows the table.
static void add_legend(const struct terminal *terminal, const struct counter_table *table,
		       char *const *cells, const size_t *widths, struct buffer *out)
{
	size_t legend_widths[COLUMN_COUNT] = {
		[COUNTER] = widths[COUNTER], [DESCRIPTION] = widths[DESCRIPTION]
	};
	bool has_title = false;
	for (size_t i = 0; i < table->count; i++) {
		const struct counter_row *row = &table->items[i];
		if (!row->runs ||
		    !(text_equal(row->source, "pmu") || text_equal(row->source, "translator")))
			continue;
		if (!has_title) {
			buffer_add_char(out, '\n');
			add_line(terminal, cells, legend_widths, true, out);
		}
		has_title = true;
		add_line(terminal, cells + (i + 1) * COLUMN_COUNT, legend_widths, false, out);
	}
}

static void write_text(const struct report *report, const struct counter_table *table,
		       struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	AUTO(string_list_release) struct string_list cells = { 0 };
	size_t widths[COLUMN_COUNT] = { 0 };
	make_cells(table, &cells, widths);
	size_t shown_widths[COLUMN_COUNT];
	memcpy(shown_widths, widths, sizeof(widths));
	if (!has_room_for_descriptions(&terminal, widths))
		shown_widths[DESCRIPTION] = 0;
	report_write_head(report->profile, &terminal, out);
	buffer_add_char(&out->pending, '\n');
	for (size_t i = 0; i < cells.count; i += COLUMN_COUNT)
		add_line(&terminal, cells.items + i, shown_widths, !i, &out->pending);
	if (!shown_widths[DESCRIPTION])
		add_legend(&terminal, table, cells.items, widths, &out->pending);
}

struct datum {
	const char *key;
	const char *text; // or NULL for a number
	bool is_known;
	double number;
	int decimals;
};

enum { FIELD_COUNT = 11 };

struct fields {
	struct datum of[FIELD_COUNT];
};

// JSON's members and CSV's columns. They may be added to, never changed.
static struct fields fields_of(const struct counter_row *row)
{
	return (struct fields){ {
		{ "name", row->name, true },
		{ "value", NULL, row->runs, row->value, row->runs > 1 ? 2 : 0 },
		{ "scaling", NULL, row->runs, row->scaling, 4 },
		{ "source", row->source, true },
		{ "unit", unit_names[row->unit], true },
		{ "runs", NULL, true, row->runs },
		{ "spread", NULL, row->runs > 1, row->spread, 2 },
		{ "info", NULL, row->info_unit, row->info, 4 },
		{ "info_unit", row->info_unit, row->info_unit },
		{ "description", row->description, true },
		{ "obstacle", row->obstacle, row->obstacle },
	} };
}

static void add_csv_field(struct buffer *out, const struct datum *field)
{
	if (field->is_known && field->text)
		text_add_csv(out, field->text);
	else if (field->is_known)
		buffer_format(out, "%.*f", field->decimals, field->number);
}

static void write_json(const struct report *report, const struct counter_table *table,
		       struct buffer *out)
{
	struct json_writer *json = &(struct json_writer){ out };
	report_put_json_head(report, json);
	json_break(json, 1);
	json_put_bool(json, "user_mode_only",
		      recording_number(report->profile->rec, FACT_USER_MODE_ONLY));
	json_break(json, 1);
	json_open_array(json, "rows");
	array_for_each (row, table) {
		struct fields fields = fields_of(row);
		json_break(json, 2);
		json_open_object(json, NULL);
		for (const struct datum *field = fields.of; field < fields.of + FIELD_COUNT;
		     field++)
			if (field->text)
				json_put_text(json, field->key, field->text);
			else
				json_put_fixed_if(json, field->key, field->is_known, field->number,
						  field->decimals);
		json_close(json);
	}
	json_break(json, 1);
	json_close(json);
	json_end(json);
}

static void write_csv(const struct counter_table *table, struct buffer *out)
{
	struct fields fields = fields_of(&(struct counter_row){ 0 });
	for (size_t i = 0; i < FIELD_COUNT; i++)
		buffer_format(out, "%s%c", fields.of[i].key, i + 1 < FIELD_COUNT ? ',' : '\n');
	array_for_each (row, table) {
		fields = fields_of(row);
		for (size_t i = 0; i < FIELD_COUNT; i++) {
			add_csv_field(out, &fields.of[i]);
			buffer_add_char(out, i + 1 < FIELD_COUNT ? ',' : '\n');
		}
	}
}

struct error *stat_report_write(const struct report *report, enum report_format format,
				struct output *out)
{
	AUTO_ARRAY struct counter_table table = { 0 };
	struct error *err = counter_table_load(report->profile->file, &table);
	if (err)
		return err;
	if (format == FORMAT_JSON)
		write_json(report, &table, &out->pending);
	else if (format == FORMAT_CSV)
		write_csv(&table, &out->pending);
	else
		write_text(report, &table, out);
	return NULL;
}
