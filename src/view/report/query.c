#include "view/report/query.h"

#include "base/json_writer.h"
#include "base/text.h"

// Text is aligned in blocks of this many rows, so that a long result needs little memory.
enum { BLOCK_ROWS = 1000, MAX_ALIGNED_WIDTH = 2000, LEAST_FITTED_WIDTH = 8, GAP = 2 };

struct result {
	const struct sql_library *sql;
	sqlite3_stmt *statement;
	struct output *out;
	int column_count;
	size_t row_count;
	struct json_writer json;
	// For text:
	struct terminal terminal;
	struct string_list cells;
	size_t *widths;
	bool *is_text;
	bool has_title;
};

static const char *cell_text(const struct result *result, int column)
{
	return (const char *)result->sql->column_text(result->statement, column) ?: "";
}

static bool is_number(const struct result *result, int column)
{
	int type = result->sql->column_type(result->statement, column);
	return (type == SQLITE_INTEGER || type == SQLITE_FLOAT) &&
	       !strstr(cell_text(result, column), "Inf");
}

static void add_json_row(struct result *result)
{
	struct json_writer *json = &result->json;
	if (result->row_count)
		json_break(json, 1);
	json_open_object(json, NULL);
	for (int i = 0; i < result->column_count; i++) {
		const char *key = result->sql->column_name(result->statement, i);
		if (result->sql->column_type(result->statement, i) == SQLITE_NULL)
			json_put_null(json, key);
		else if (is_number(result, i))
			buffer_add_text(json_start_value(json, key), cell_text(result, i));
		else
			json_put_text(json, key, cell_text(result, i));
	}
	json_close(json);
}

static void add_csv_row(const struct result *result, bool is_title)
{
	struct buffer *out = &result->out->pending;
	for (int i = 0; i < result->column_count; i++) {
		buffer_repeat(out, ',', i > 0);
		if (!is_title && is_number(result, i))
			buffer_add_text(out, cell_text(result, i));
		else
			text_add_csv(out, is_title ? result->sql->column_name(result->statement, i)
						   : cell_text(result, i));
	}
	buffer_add_char(out, '\n');
}

// The widest column of text shrinks until the row fits the terminal. Numbers stay whole.
static void fit_columns(struct result *result)
{
	for (;;) {
		size_t all = 0;
		size_t *widest = NULL;
		for (int i = 0; i < result->column_count; i++) {
			all += result->widths[i] + (i ? GAP : 0);
			if (result->is_text[i] && (!widest || result->widths[i] > *widest))
				widest = &result->widths[i];
		}
		if (!result->terminal.width || all <= result->terminal.width || !widest ||
		    *widest <= LEAST_FITTED_WIDTH)
			return;
		--*widest;
	}
}

static void write_block(struct result *result)
{
	struct buffer *out = &result->out->pending;
	fit_columns(result);
	AUTO_BUFFER struct buffer cell = { 0 };
	for (size_t at = 0; at < result->cells.count;) {
		buffer_add_text(out, result->has_title ? "" : result->terminal.bold);
		size_t padding = 0;
		for (int i = 0; i < result->column_count; i++) {
			size_t width = result->widths[i];
			cell.count = 0;
			size_t used = text_add_shortened(&cell, result->cells.items[at++],
							 result->terminal.width ? width : SIZE_MAX);
			size_t spare = width - MIN(width, used);
			buffer_repeat(out, ' ', padding + (result->is_text[i] ? 0 : spare));
			buffer_add(out, cell.items, cell.count);
			padding = GAP + (result->is_text[i] ? spare : 0);
		}
		buffer_format(out, "%s\n", result->terminal.plain);
		result->has_title = true;
	}
	string_list_release(&result->cells);
	result->cells = (struct string_list){ 0 };
}

static void keep_text_row(struct result *result, bool is_title)
{
	for (int i = 0; i < result->column_count; i++) {
		result->is_text[i] |= !is_title && !is_number(result, i) && *cell_text(result, i);
		struct buffer cell = { 0 };
		size_t width =
			text_add_fitted(&cell,
					is_title ? result->sql->column_name(result->statement, i)
						 : cell_text(result, i),
					SIZE_MAX);
		result->widths[i] = MAX(result->widths[i],
					MIN(width, result->terminal.width ?: MAX_ALIGNED_WIDTH));
		array_push(&result->cells, buffer_take_text(&cell));
	}
	if (result->row_count % BLOCK_ROWS == BLOCK_ROWS - 1)
		write_block(result);
}

static void add_row(struct result *result, enum report_format format, bool is_title)
{
	if (format == FORMAT_TEXT)
		keep_text_row(result, is_title);
	else if (format == FORMAT_CSV)
		add_csv_row(result, is_title);
	else if (is_title)
		json_open_array(&result->json, NULL);
	else
		add_json_row(result);
	result->row_count += !is_title;
	output_spill(result->out);
}

// Returns SQLite's status.
static int run_statement(const struct sql_library *sql, sqlite3_stmt *statement,
			 enum report_format format, struct output *out)
{
	int count = sql->column_count(statement);
	AUTO_FREE size_t *widths = must_zalloc(count, sizeof(size_t));
	AUTO_FREE bool *is_text = must_zalloc(count, sizeof(bool));
	struct result result = { sql,
				 statement,
				 out,
				 count,
				 .json = { &out->pending },
				 .terminal = terminal_of(out->fd),
				 .widths = widths,
				 .is_text = is_text };
	if (count)
		add_row(&result, format, true);
	while (!out->os_code && sql->step(statement) == SQLITE_ROW)
		add_row(&result, format, false);
	write_block(&result);
	if (count && format == FORMAT_JSON)
		json_end(&result.json);
	return sql->finalize(statement);
}

struct error *query_run(struct database *database, const char *statements,
			enum report_format format, struct output *out)
{
	const struct sql_library *sql = &database->sql;
	for (const char *rest = statements; *rest;) {
		sqlite3_stmt *statement = NULL;
		int status = sql->prepare_v2(database->handle, rest, -1, &statement, &rest);
		struct error *err = status ? NULL : database_fill_wanted(database);
		if (err) {
			sql->finalize(statement);
			return err;
		}
		if (status || (statement && run_statement(sql, statement, format, out)))
			return error_advise(
				error_new("the query failed: %s", sql->errmsg(database->handle)),
				"sear query without SQL lists the tables and their columns");
	}
	return NULL;
}

void query_write_help(struct output *out)
{
	database_add_schema(&out->pending);
	buffer_add_text(
		&out->pending,
		"\n-- Costs are in the recording's metric: samples, instructions or nanoseconds.\n"
		"-- The columns function, stack and thread hold an id of that table. Examples:\n\n"
		"SELECT name, self, total, calls FROM functions ORDER BY self DESC LIMIT 10;\n"
		"SELECT module, sum(self) FROM functions GROUP BY 1 ORDER BY 2 DESC;\n"
		"SELECT caller, calls, total FROM edges WHERE callee = 'malloc' ORDER BY 3 DESC;\n"
		"SELECT time_ns / 100000000 AS tenth, sum(weight) FROM samples GROUP BY 1;\n"
		"SELECT name, start_ns, duration_ns FROM calls ORDER BY 3 DESC LIMIT 10;\n"
		"SELECT name, sum(size) FROM allocations WHERE event = 'left' GROUP BY 1;\n");
}
