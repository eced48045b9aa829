// JSON and CSV. Fields and columns may be added, never changed.
#include <inttypes.h>

#include "analysis/ratios.h"
#include "analysis/summary.h"
#include "base/text.h"
#include "view/report_formats.h"

static void add_text_field(struct buffer *out, const char *before, const char *key,
			   const char *text)
{
	buffer_format(out, "%s\"%s\": ", before, key);
	if (text && *text)
		text_add_json(out, text);
	else
		buffer_add_text(out, "null");
}

static void add_number_field(struct buffer *out, const char *before, const char *key,
			     uint64_t value)
{
	buffer_format(out, "%s\"%s\": %" PRIu64, before, key, value);
}

static void add_known_number(struct buffer *out, const char *before, const char *key,
			     uint64_t value, bool known)
{
	if (known)
		add_number_field(out, before, key, value);
	else
		add_text_field(out, before, key, NULL);
}

static void add_json_fact(const struct recording *rec, enum fact_key key, struct buffer *out)
{
	const struct fact_definition *definition = &fact_definitions[key];
	if (definition->type == TYPE_FLAG)
		buffer_format(out, ", \"%s\": %s", definition->key,
			      recording_number(rec, key) ? "true" : "false");
	else if (definition->type == TYPE_TEXT)
		add_text_field(out, ", ", definition->key, recording_fact(rec, key));
	else
		add_known_number(out, ", ", definition->key, recording_number(rec, key),
				 recording_fact(rec, key));
}

static void add_json_run(const struct recording *rec, struct buffer *out)
{
	buffer_add_text(out, ",\n \"run\": {\"command\": [");
	size_t position = 0;
	const char *before = "";
	for (const char *word; (word = recording_next_fact(rec, FACT_ARGUMENT, &position));
	     before = ", ") {
		buffer_add_text(out, before);
		text_add_json(out, word);
	}
	buffer_add_char(out, ']');
	static const enum fact_type order[] = { TYPE_FLAG, TYPE_TEXT, TYPE_NUMBER };
	for (size_t i = 0; i < COUNT_OF(order); i++)
		for (enum fact_key key = 0; key < FACT_KEY_COUNT; key++)
			if (fact_definitions[key].shown & SHOWN_IN_JSON &&
			    fact_definitions[key].type == order[i])
				add_json_fact(rec, key, out);
	buffer_add_char(out, '}');
}

static void add_json_labels(const struct recording *rec, struct buffer *out)
{
	buffer_add_text(out, ",\n \"labels\": {");
	size_t position = 0;
	const char *before = "";
	for (const char *label; (label = recording_next_fact(rec, FACT_LABEL, &position));
	     before = ", ") {
		const char *equals = strchrnul(label, '=');
		AUTO_FREE char *key = string_copy_n(label, equals - label);
		buffer_add_text(out, before);
		text_add_json(out, key);
		buffer_add_text(out, ": ");
		text_add_json(out, equals + (*equals == '='));
	}
	buffer_add_char(out, '}');
}

static void add_json_counts(const struct profile *profile, struct buffer *out)
{
	buffer_format(out, ",\n \"incomplete\": %s, \"metrics\": {",
		      recording_number(profile->rec, FACT_INCOMPLETE) ? "true" : "false");
	array_for_each (metric, &profile->metrics) {
		buffer_add_text(out, metric == profile->metrics.items ? "" : ", ");
		text_add_json(out, metric->name);
		buffer_format(out, ": %" PRIu64, metric->total);
	}
	buffer_add_text(out, "}, \"regions\": [");
	size_t position = 0;
	uint64_t count;
	const char *before = "{";
	for (const char *name; (name = recording_next_region(profile->rec, &position, &count));
	     before = ", {") {
		add_text_field(out, before, "name", name);
		buffer_format(out, ", \"total\": %" PRIu64 "}", count);
	}
	buffer_add_char(out, ']');
}

void report_add_json_head(const struct report *report, const char *damage, struct buffer *out)
{
	const struct profile *profile = report->profile;
	const struct recording *rec = profile->rec;
	add_text_field(out, "{", "kind", recording_fact(rec, FACT_KIND));
	add_text_field(out, ", ", "metric", recording_first_fact(rec, FACT_METRIC));
	add_known_number(out, ", ", "total", profile->total, profile->kind->has_stacks);
	add_number_field(out, ", ", "lost", recording_number(rec, FACT_LOST));
	add_number_field(out, ",\n \"stacks\": {", "complete", profile->end_costs[STACK_COMPLETE]);
	add_number_field(out, ", ", "inferred", profile->end_costs[STACK_INFERRED]);
	add_number_field(out, ", ", "cut", profile_cut_cost(profile));
	add_known_number(out, "},\n ", "unfiltered_total", profile->unfiltered_total,
			 profile->kind->has_stacks);
	add_text_field(out, ", ", "by", grouping_names[report->query.grouping]);
	add_text_field(out, ", ", "callers_of", report->query.callers ? report->subject : NULL);
	add_text_field(out, ", ", "callees_of", report->query.callees ? report->subject : NULL);
	add_text_field(out, ", ", "damage", damage);
	add_json_run(rec, out);
	add_json_labels(rec, out);
	add_json_counts(profile, out);

	AUTO(string_list_release) struct string_list notes = { 0 };
	summary_notes(profile, &notes);
	buffer_add_text(out, ",\n \"notes\": [");
	array_for_each (note, &notes) {
		buffer_add_text(out, note == notes.items ? "" : ", ");
		text_add_json(out, *note);
	}
	buffer_add_char(out, ']');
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
	for (size_t i = 0; report->durations && i < DURATION_MEASURES; i++) {
		const struct durations *durations = report_durations(report, row);
		add_column(out, duration_names[i],
			   durations->are_known ? durations->ns[i] : UNKNOWN);
	}
}

// No row gives CSV's titles.
static void add_ratios(const struct report *report, const struct report_row *row, bool as_json,
		       struct buffer *out)
{
	struct ratios ratios = ratios_of(report->profile);
	for (size_t i = 0; report->metrics.count && i < ratios.count; i++) {
		const struct ratio *ratio = &ratios.items[i];
		uint64_t whole = row ? report_metric(report, row, ratio->whole) : 0;
		buffer_format(out, as_json ? ", \"%s\": " : ",%s",
			      as_json || !row ? ratio->key : "");
		if (whole)
			buffer_format(out, "%.4f",
				      (double)report_metric(report, row, ratio->part) /
					      (double)whole);
		else if (as_json)
			buffer_add_text(out, "null");
	}
}

void report_write_json(const struct report *report, const char *damage, struct output *out)
{
	struct further_columns further;
	struct buffer *text = &out->pending;
	report_add_json_head(report, damage, text);
	buffer_add_text(text, ",\n \"rows\": [");
	array_for_each (row, &report->rows) {
		const struct label *label = row->label;
		add_text_field(text, row == report->rows.items ? "\n  {" : ",\n  {", "name",
			       label->name);
		add_text_field(text, ", ", "module", label->module);
		add_text_field(text, ", ", "file", label->file);
		add_known_number(text, ", ", "line", label->line, label->line);
		add_number_field(text, ", ", "self", row->cost.self);
		add_number_field(text, ", ", "total", row->cost.total);
		add_known_number(text, ", ", "calls", row->cost.calls, row->cost.has_calls);
		find_further_columns(report, row, &further);
		for (size_t i = 0; i < further.count; i++) {
			buffer_add_text(text, ", ");
			text_add_json(text, further.names[i]);
			if (further.values[i] == UNKNOWN)
				buffer_add_text(text, ": null");
			else
				buffer_format(text, ": %" PRIu64, further.values[i]);
		}
		add_ratios(report, row, true, text);
		if (report->query.as_tree)
			buffer_format(text, ", \"recursive\": %s",
				      row->recursive ? "true" : "false");
		if (row->cost.is_bound)
			buffer_add_text(text, ", \"total_is_bound\": true");
		buffer_add_char(text, '}');
		output_spill(out);
	}
	buffer_add_text(text, "]}\n");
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
	add_ratios(report, NULL, false, text);
	bool has_bounds = report->profile->totals_by_edges;
	buffer_add_text(text, has_bounds ? ",total_is_bound\n" : "\n");
	array_for_each (row, &report->rows) {
		const struct label *label = row->label;
		const char *cells[] = { label->name, label->module, label->file };
		for (size_t i = 0; i < COUNT_OF(cells); i++) {
			text_add_csv(text, cells[i]);
			buffer_add_char(text, ',');
		}
		if (label->line)
			buffer_format(text, "%u", label->line);
		buffer_format(text, ",%" PRIu64 ",%" PRIu64 ",", row->cost.self, row->cost.total);
		if (row->cost.has_calls)
			buffer_add_decimal(text, row->cost.calls);
		find_further_columns(report, row, &further);
		for (size_t i = 0; i < further.count; i++) {
			buffer_add_char(text, ',');
			if (further.values[i] != UNKNOWN)
				buffer_add_decimal(text, further.values[i]);
		}
		add_ratios(report, row, false, text);
		if (has_bounds)
			buffer_format(text, ",%d", row->cost.is_bound);
		buffer_add_char(text, '\n');
		output_spill(out);
	}
}
