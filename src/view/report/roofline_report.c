#include "view/report/roofline_report.h"

#include <inttypes.h>
#include <regex.h>

#include "analysis/profile/summary.h"
#include "analysis/roofline/loop_cells.h"
#include "base/text.h"
#include "view/report/grid.h"

enum { HOT_PERCENT = 5 };

struct chosen {
	const struct loop_row **items;
	size_t count, capacity;
};

void loop_add_title(const struct loop_row *loop, struct buffer *out)
{
	buffer_format(out, "%s%s", loop->name, loop->line || *loop->module ? "  " : "");
	loop_add_place(loop, out);
}

static void add_cells(struct grid *grid, const struct loop_row *loop)
{
	AUTO_BUFFER struct buffer cell = { 0 };
	buffer_add_text(&cell, loop->number);
	grid_add(grid, &cell);
	for (enum loop_cell figure = 0; figure < LOOP_CELLS; figure++) {
		loop_add_cell(loop, figure, &cell);
		grid_add(grid, &cell);
	}
	buffer_repeat(&cell, ' ', (size_t)2 * loop->depth);
	buffer_add_text(&cell, loop->name);
	grid_add(grid, &cell);
	loop_add_place(loop, &cell);
	grid_add(grid, &cell);
}

static void add_table(const struct chosen *chosen, const struct terminal *terminal,
		      struct buffer *out)
{
	static const char *const titles[] = { "#", LOOP_CELL_TITLES, "Loop", "Source" };
	AUTO(grid_release) struct grid grid = { "lrrRRRlnl" };
	grid_add_titles(&grid, titles);
	for (size_t i = 0; i < chosen->count; i++)
		add_cells(&grid, chosen->items[i]);
	grid_write_text(&grid, terminal, out);
}

void roofline_add_table(const struct roofline *roofline, struct buffer *out)
{
	AUTO_ARRAY struct chosen all = { 0 };
	array_for_each (loop, &roofline->all)
		array_push(&all, *loop);
	add_table(&all, &(struct terminal){ 0, "", "", "", "" }, out);
}

static void add_with_inner(const struct roofline *roofline, const struct loop_row *loop,
			   double min_percent, struct chosen *out)
{
	array_push(out, loop);
	array_for_each (inner, &loop->inner)
		if (loop_reaches(roofline, inner, min_percent))
			add_with_inner(roofline, inner, min_percent, out);
}

static void write_text(const struct roofline *roofline, const struct chosen *chosen,
		       double min_percent, struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	struct buffer *text = &out->pending;
	report_write_head(roofline->profile, &terminal, out);
	AUTO_ARRAY struct chosen listed = { 0 };
	array_for_each (loop, chosen)
		add_with_inner(roofline, *loop, min_percent, &listed);
	if (chosen->count) {
		buffer_add_char(text, '\n');
		add_table(&listed, &terminal, text);
	}
	if (chosen->count < roofline->loops.count)
		buffer_format(text, "%s%zu more; report --top 0 --min-share 0 lists them%s\n",
			      terminal.dim, roofline->loops.count - chosen->count, terminal.plain);
	bool is_first = true;
	array_for_each (loop, &listed) {
		if ((*loop)->is_main_part || !loop_reaches(roofline, *loop, HOT_PERCENT))
			continue;
		AUTO_BUFFER struct buffer sentence = { 0 };
		AUTO_FREE char *verdict = loop_verdict(roofline, *loop);
		const char *number = (*loop)->number;
		text_add_shortened(&sentence, (*loop)->name, 60);
		buffer_format(&sentence, ": %s.", verdict);
		buffer_add_text(text, is_first ? "\n" : "");
		terminal_add_paragraph(&terminal, text, terminal.dim, number, strlen(number) + 2,
				       buffer_text(&sentence));
		is_first = false;
	}
}

// Members of a JSON object, or else one line of CSV.
struct fields {
	struct json_writer *json;
	struct buffer *csv;
	bool are_titles;
	size_t count;
};

// Says whether the value is to follow.
static bool begin_cell(struct fields *fields, const char *key, bool is_known)
{
	if (fields->count++)
		buffer_add_char(fields->csv, ',');
	if (fields->are_titles)
		text_add_csv(fields->csv, key);
	return is_known && !fields->are_titles;
}

static void add_text(struct fields *fields, const char *key, const char *text)
{
	if (fields->json)
		json_put_nonempty(fields->json, key, text);
	else if (begin_cell(fields, key, *text))
		text_add_csv(fields->csv, text);
}

static void add_count(struct fields *fields, const char *key, bool is_known, uint64_t count)
{
	if (fields->json)
		json_put_count_if(fields->json, key, is_known, count);
	else if (begin_cell(fields, key, is_known))
		buffer_add_decimal(fields->csv, count);
}

static void add_real(struct fields *fields, const char *key, bool is_known, double value)
{
	if (fields->json)
		json_put_real_if(fields->json, key, is_known, value, ROOFLINE_DIGITS);
	else if (begin_cell(fields, key, is_known))
		buffer_format(fields->csv, "%.*g", ROOFLINE_DIGITS, value);
}

static void add_model(const struct loop_row *loop, struct fields *fields)
{
	bool is_modelled = loop->values[LOOP_IS_MODELLED];
	add_text(fields, "level", loop->level ? loop->level->name : "");
	if (fields->json && is_modelled)
		json_open_object(fields->json, "traffic");
	else if (fields->json)
		json_put_text(fields->json, "traffic", NULL);
	for (enum level level = 0; (is_modelled || !fields->json) && level < LEVEL_COUNT; level++) {
		AUTO_FREE char *key =
			string_format("%s%s", fields->json ? "" : "traffic_", level_names[level]);
		add_count(fields, key, is_modelled, loop->traffic[level]);
	}
	if (fields->json && is_modelled)
		json_close(fields->json);
	add_count(fields, "stride", loop->values[LOOP_STRIDE], loop->values[LOOP_STRIDE]);
	add_count(fields, "chain_cycles", loop->values[LOOP_CHAIN_CYCLES],
		  loop->values[LOOP_CHAIN_CYCLES]);
}

// JSON's members and CSV's columns. They may be added to, never changed.
static void add_fields(const struct roofline *roofline, const struct loop_row *loop,
		       struct fields *fields)
{
	AUTO_FREE char *verdict = loop_verdict(roofline, loop);
	add_text(fields, "name", loop->name);
	add_text(fields, "module", loop->module);
	add_text(fields, "file", loop->file);
	add_count(fields, "line", loop->line, loop->line);
	add_count(fields, "address", *loop->module, loop->address);
	add_count(fields, "flops", true, loop->flops);
	add_count(fields, "bytes", true, loop->bytes);
	add_real(fields, "seconds", true, loop->seconds);
	add_real(fields, "seconds_error", loop->threads, loop->seconds * loop->error);
	add_count(fields, "threads", loop->threads, loop->threads);
	add_real(fields, "gflops", loop->has_rates, loop->gflops);
	add_real(fields, "gbytes", loop->has_rates, loop->gbytes);
	add_real(fields, "intensity", loop->bytes, loop_intensity(loop));
	add_real(fields, "vector_share", loop->flops, loop->vector_share);
	add_text(fields, "roof", loop->roof ? loop->roof->name : "");
	add_real(fields, "roof_share", loop->roof, loop->roof_share);
	add_text(fields, "verdict", verdict);
	for (size_t kind = 0; kind < LOOP_COUNT_KINDS; kind++)
		add_count(fields, loop_value_names[kind], true, loop->values[kind]);
	add_count(fields, loop_value_names[LOOP_CPU_NS], true, loop->values[LOOP_CPU_NS]);
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t count = stream_columns(roofline->profile->rec, STREAM_LOOPS, columns);
	for (size_t i = LOOP_FIRST_METRIC; i < count; i++)
		add_count(fields, columns[i].name, true, loop->metrics[i - LOOP_FIRST_METRIC]);
	add_model(loop, fields);
}

void loop_put_json(const struct roofline *roofline, const struct loop_row *loop, const char *key,
		   struct json_writer *json)
{
	json_open_object(json, key);
	add_fields(roofline, loop, &(struct fields){ json });
	json_open_array(json, "loops");
	array_for_each (inner, &loop->inner)
		loop_put_json(roofline, inner, NULL, json);
	json_close(json);
	json_close(json);
}

static void put_roof(const struct ceiling *roof, struct json_writer *json)
{
	json_open_object(json, NULL);
	json_put_nonempty(json, "name", roof->name);
	json_put_text(json, "kind", roof->is_memory ? "memory" : "compute");
	json_put_real_if(json, "value", true, roof->rate, ROOFLINE_DIGITS);
	json_put_count(json, "threads", roof->threads);
	if (!roof->is_memory) {
		json_put_text(json, "precision", roof->is_single ? "single" : "double");
		json_put_count(json, "width", roof->vector_bits ?: roof->is_single ? 32 : 64);
	}
	json_close(json);
}

static void write_json(const struct report *report, const struct roofline *roofline,
		       const struct chosen *chosen, struct buffer *out)
{
	struct json_writer *json = &(struct json_writer){ out };
	report_put_json_head(report, json);
	const struct recording *rec = report->profile->rec;
	json_put_real_if(json, "counting_seconds", recording_fact(rec, FACT_COUNTING_CPU_NS),
			 (double)recording_number(rec, FACT_COUNTING_CPU_NS) / 1e9,
			 ROOFLINE_DIGITS);
	json_break(json, 1);
	json_open_array(json, "roofs");
	array_for_each (roof, &roofline->roofs) {
		json_break(json, 2);
		put_roof(roof, json);
	}
	json_break(json, 1);
	json_close(json);
	json_break(json, 1);
	json_open_array(json, "rows");
	array_for_each (loop, chosen) {
		json_break(json, 2);
		loop_put_json(roofline, *loop, NULL, json);
	}
	json_break(json, 1);
	json_close(json);
	json_end(json);
}

static void write_csv(const struct roofline *roofline, const struct chosen *chosen,
		      struct buffer *out)
{
	add_fields(roofline, &(struct loop_row){ "", "", "" },
		   &(struct fields){ .csv = out, .are_titles = true });
	buffer_add_char(out, '\n');
	array_for_each (loop, chosen) {
		add_fields(roofline, *loop, &(struct fields){ .csv = out });
		buffer_add_char(out, '\n');
	}
}

// report_make() has already compiled the pattern once, so it is known to be valid.
static void choose(const struct roofline *roofline, const struct report_query *query,
		   struct chosen *out)
{
	regex_t pattern;
	bool matches =
		query->match && regcomp(&pattern, query->match, REG_EXTENDED | REG_NOSUB) == 0;
	array_for_each (loop, &roofline->loops)
		if ((!query->top || out->count < query->top) &&
		    loop_reaches(roofline, loop, query->min_percent) &&
		    (!matches || regexec(&pattern, loop->name, 0, NULL, 0) == 0))
			array_push(out, loop);
	if (matches)
		regfree(&pattern);
}

struct error *roofline_report_write(const struct report *report, enum report_format format,
				    struct output *out)
{
	if (report->profile->total != report->profile->unfiltered_total)
		return error_advise(error_new("the counts of loops cannot be filtered"),
				    "add --tree or --by line to see the chosen samples");
	AUTO(roofline_release) struct roofline roofline;
	struct error *err = roofline_load(report->profile, &roofline);
	if (err)
		return err;
	AUTO_ARRAY struct chosen chosen = { 0 };
	choose(&roofline, &report->query, &chosen);
	if (format == FORMAT_JSON)
		write_json(report, &roofline, &chosen, &out->pending);
	else if (format == FORMAT_CSV)
		write_csv(&roofline, &chosen, &out->pending);
	else
		write_text(&roofline, &chosen, report->query.min_percent, out);
	return NULL;
}
