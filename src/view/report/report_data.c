// JSON and CSV. Fields and columns may be added, never changed.
#include <inttypes.h>

#include "analysis/profile/ratios.h"
#include "analysis/profile/summary.h"
#include "base/text.h"
#include "recording/process_files.h"
#include "view/report/report_formats.h"

static void put_fact(const struct recording *rec, enum fact_key key, struct json_writer *json)
{
	const struct fact_definition *definition = &fact_definitions[key];
	if (definition->type == TYPE_FLAG)
		json_put_bool(json, definition->key, recording_number(rec, key));
	else if (definition->type == TYPE_TEXT)
		json_put_nonempty(json, definition->key, recording_fact(rec, key));
	else
		json_put_count_if(json, definition->key, recording_fact(rec, key),
				  recording_number(rec, key));
}

void report_put_json_command(const struct recording *rec, struct json_writer *json)
{
	json_open_array(json, "command");
	size_t position = 0;
	for (const char *word; (word = recording_next_fact(rec, FACT_ARGUMENT, &position));)
		json_put_text(json, NULL, word);
	json_close(json);
}

static void put_run(const struct recording *rec, struct json_writer *json)
{
	static const enum fact_type order[] = { TYPE_FLAG, TYPE_TEXT, TYPE_NUMBER };
	json_break(json, 1);
	json_open_object(json, "run");
	report_put_json_command(rec, json);
	for (size_t i = 0; i < COUNT_OF(order); i++)
		for (enum fact_key key = 0; key < FACT_KEY_COUNT; key++)
			if (fact_definitions[key].shown & SHOWN_IN_JSON &&
			    fact_definitions[key].type == order[i])
				put_fact(rec, key, json);
	json_close(json);
}

static void put_labels(const struct recording *rec, struct json_writer *json)
{
	json_break(json, 1);
	json_open_object(json, "labels");
	size_t position = 0;
	for (const char *label; (label = recording_next_fact(rec, FACT_LABEL, &position));) {
		const char *equals = strchrnul(label, '=');
		AUTO_FREE char *key = string_copy_n(label, equals - label);
		json_put_text(json, key, equals + (*equals == '='));
	}
	json_close(json);
}

static void put_counts(const struct profile *profile, struct json_writer *json)
{
	json_break(json, 1);
	json_put_bool(json, "incomplete", recording_number(profile->rec, FACT_INCOMPLETE));
	json_open_object(json, "metrics");
	array_for_each (metric, &profile->metrics)
		json_put_count(json, metric->name, metric->total);
	json_close(json);
	json_open_array(json, "regions");
	size_t position = 0;
	uint64_t count;
	for (const char *name; (name = recording_next_region(profile->rec, &position, &count));) {
		json_open_object(json, NULL);
		json_put_nonempty(json, "name", name);
		json_put_count(json, "total", count);
		json_close(json);
	}
	json_close(json);
}

void report_put_json_head(const struct report *report, struct json_writer *json)
{
	const struct profile *profile = report->profile;
	const struct recording *rec = profile->rec;
	json_open_object(json, NULL);
	json_put_nonempty(json, "kind", recording_fact(rec, FACT_KIND));
	json_put_nonempty(json, "metric", profile->metric_name);
	json_put_count_if(json, "total", profile->kind->has_stacks, profile->total);
	json_put_count(json, "lost", recording_number(rec, FACT_LOST));
	json_break(json, 1);
	json_open_object(json, "stacks");
	json_put_count(json, "complete", profile->end_costs[STACK_COMPLETE]);
	json_put_count(json, "inferred", profile->end_costs[STACK_INFERRED]);
	json_put_count(json, "cut", profile_cut_cost(profile));
	json_close(json);
	json_break(json, 1);
	json_put_count_if(json, "unfiltered_total", profile->kind->has_stacks,
			  profile->unfiltered_total);
	json_put_text(json, "by", grouping_names[report->query.grouping]);
	json_put_nonempty(json, "callers_of", report->query.callers ? report->subject : NULL);
	json_put_nonempty(json, "callees_of", report->query.callees ? report->subject : NULL);
	json_put_nonempty(json, "damage", profile->file->damage);
	put_run(rec, json);
	put_labels(rec, json);
	put_counts(profile, json);

	AUTO(string_list_release) struct string_list notes = { 0 };
	summary_notes(profile, &notes);
	if (report->query.as_tree ? profile->lacks_callers || profile->metric
				  : report_tree_caveat(report) != NULL)
		array_push(&notes, string_copy(report_tree_caveat(report)));
	char *estimate = summary_estimate_note(profile, report_uses_tree(report));
	if (estimate)
		array_push(&notes, estimate);
	json_break(json, 1);
	json_put_bool(json, "estimated",
		      estimate || summary_estimates_callers(profile, report_uses_tree(report)));
	json_put_texts(json, "notes", notes.items, notes.count);
}

#define UNKNOWN UINT64_MAX

// The columns that only some reports have.
struct further_columns {
	size_t count;
	const char *names[CHUNK_MAX_COLUMNS + 2];
	uint64_t values[CHUNK_MAX_COLUMNS + 2]; // or UNKNOWN
};

static void add_column(struct further_columns *columns, const char *name, uint64_t value)
{
	columns->names[columns->count] = name;
	columns->values[columns->count++] = value;
}

static void find_further_columns(const struct report *report, const struct report_row *row,
				 struct further_columns *out)
{
	const struct recording *rec = report->profile->rec;
	uint32_t id = row->label->row;
	out->count = 0;
	if (report->query.grouping == BY_THREAD) {
		add_column(out, "pid", rec->processes.items[rec->threads.items[id].process].pid);
		add_column(out, "tid", rec->threads.items[id].tid);
	} else if (report->query.grouping == BY_PROCESS) {
		add_column(out, "pid", rec->processes.items[id].pid);
	} else if (report->query.grouping == BY_INSTRUCTION) {
		add_column(out, "address", rec->locations.items[id].address);
	}
	if (report->query.as_tree)
		add_column(out, "depth", row->depth);
	for (size_t i = 0; i < report->metrics.count; i++)
		add_column(out, report->profile->metrics.items[i].name,
			   report_metric(report, row, i));
	// The titles of CSV are found with a row that is not one of the report's.
	size_t index = ((uintptr_t)row - (uintptr_t)report->rows.items) / sizeof(*row);
	array_for_each (column, &report->columns)
		add_column(out, column->key,
			   index < report->rows.count && column->cells[index].is_known
				   ? column->cells[index].value
				   : UNKNOWN);
	for (size_t i = 0; report->durations && i < DURATION_MEASURES; i++) {
		const struct durations *durations = report_durations(report, row);
		add_column(out, duration_names[i],
			   durations->are_known ? durations->ns[i] : UNKNOWN);
	}
}

enum { RATIO_DECIMALS = 4 };

// False if the row has no such ratio, because its divisor is 0.
static bool find_ratio(const struct report *report, const struct report_row *row,
		       const struct ratio *ratio, double *out)
{
	uint64_t whole = report_metric(report, row, ratio->whole);
	*out = (double)report_metric(report, row, ratio->part) / (double)MAX(whole, 1);
	return whole;
}

static struct ratios shown_ratios(const struct report *report)
{
	return report->metrics.count ? ratios_of(report->profile) : (struct ratios){ 0 };
}

static void put_files(const struct recording *rec, uint32_t process, struct json_writer *json)
{
	json_open_array(json, "files");
	size_t position = 0;
	for (const char *file; (file = process_next_file(rec, process, &position));)
		json_put_text(json, NULL, file);
	json_close(json);
}

static void add_files_cell(const struct recording *rec, uint32_t process, struct buffer *out)
{
	AUTO_BUFFER struct buffer words = { 0 };
	size_t position = 0;
	for (const char *file; (file = process_next_file(rec, process, &position));) {
		buffer_repeat(&words, ' ', words.count > 0);
		text_add_shell_word(&words, file);
	}
	buffer_add_char(out, ',');
	text_add_csv(out, buffer_text(&words));
}

void report_write_json(const struct report *report, struct output *out)
{
	struct further_columns further;
	struct ratios ratios = shown_ratios(report);
	struct json_writer *json = &(struct json_writer){ &out->pending };
	report_put_json_head(report, json);
	json_break(json, 1);
	json_open_array(json, "rows");
	array_for_each (row, &report->rows) {
		const struct label *label = row->label;
		json_break(json, 2);
		json_open_object(json, NULL);
		json_put_nonempty(json, "name", label->name);
		json_put_nonempty(json, "module", label->module);
		json_put_nonempty(json, "file", label->file);
		json_put_count_if(json, "line", label->line, label->line);
		json_put_count(json, "self", row->cost.self);
		json_put_count_if(json, "total", !row->cost.lacks_total, row->cost.total);
		json_put_count_if(json, "calls", row->cost.has_calls, row->cost.calls);
		find_further_columns(report, row, &further);
		for (size_t i = 0; i < further.count; i++)
			json_put_count_if(json, further.names[i], further.values[i] != UNKNOWN,
					  further.values[i]);
		for (size_t i = 0; i < ratios.count; i++) {
			double value;
			bool is_known = find_ratio(report, row, &ratios.items[i], &value);
			json_put_fixed_if(json, ratios.items[i].key, is_known, value,
					  RATIO_DECIMALS);
		}
		if (report->query.grouping == BY_PROCESS)
			put_files(report->profile->rec, label->row, json);
		if (report->query.as_tree)
			json_put_bool(json, "recursive", row->recursive);
		if (row->cost.is_bound)
			json_put_bool(json, "total_is_bound", true);
		if (row->cost.is_partly_inlined) {
			json_put_count(json, "self_in_calls", row->cost.self_in_calls);
			json_put_count(json, "total_in_calls", row->cost.total_in_calls);
		}
		json_close(json);
		output_spill(out);
	}
	json_close(json);
	json_end(json);
}

void report_write_csv(const struct report *report, struct output *out)
{
	struct further_columns further;
	struct buffer *text = &out->pending;
	buffer_add_text(text, "name,module,file,line,self,total,calls");
	find_further_columns(report, &(struct report_row){ report->labels.list.items }, &further);
	for (size_t i = 0; i < further.count; i++) {
		buffer_add_char(text, ',');
		text_add_csv(text, further.names[i]);
	}
	struct ratios ratios = shown_ratios(report);
	for (size_t i = 0; i < ratios.count; i++)
		buffer_format(text, ",%s", ratios.items[i].key);
	bool has_bounds = profile_uses_edges(report->profile);
	bool has_files = report->query.grouping == BY_PROCESS;
	bool has_inlining = report->profile->own_costs && report->query.grouping == BY_FUNCTION;
	buffer_format(text, "%s%s%s\n", has_bounds ? ",total_is_bound" : "",
		      has_files ? ",files" : "",
		      has_inlining ? ",self_in_calls,total_in_calls" : "");
	array_for_each (row, &report->rows) {
		const struct label *label = row->label;
		const char *cells[] = { label->name, label->module, label->file };
		for (size_t i = 0; i < COUNT_OF(cells); i++) {
			text_add_csv(text, cells[i]);
			buffer_add_char(text, ',');
		}
		if (label->line)
			buffer_format(text, "%u", label->line);
		buffer_format(text, ",%" PRIu64 ",", row->cost.self);
		if (!row->cost.lacks_total)
			buffer_add_decimal(text, row->cost.total);
		buffer_add_char(text, ',');
		if (row->cost.has_calls)
			buffer_add_decimal(text, row->cost.calls);
		find_further_columns(report, row, &further);
		for (size_t i = 0; i < further.count; i++) {
			buffer_add_char(text, ',');
			if (further.values[i] != UNKNOWN)
				buffer_add_decimal(text, further.values[i]);
		}
		for (size_t i = 0; i < ratios.count; i++) {
			double value;
			buffer_add_char(text, ',');
			if (find_ratio(report, row, &ratios.items[i], &value))
				buffer_format(text, "%.*f", RATIO_DECIMALS, value);
		}
		if (has_bounds)
			buffer_format(text, ",%d", row->cost.is_bound);
		if (has_files)
			add_files_cell(report->profile->rec, label->row, text);
		if (row->cost.is_partly_inlined)
			buffer_format(text, ",%" PRIu64 ",%" PRIu64, row->cost.self_in_calls,
				      row->cost.total_in_calls);
		else if (has_inlining)
			buffer_add_text(text, ",,");
		buffer_add_char(text, '\n');
		output_spill(out);
	}
}
