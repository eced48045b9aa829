// The sums that the script cannot derive from the call tree: further columns of the functions, the
// costs of lines, and those of declarations, categories, modules, processes and threads.
#include <float.h>

#include "analysis/profile/declarations.h"
#include "analysis/profile/durations.h"
#include "analysis/profile/metrics.h"
#include "analysis/profile/ratios.h"
#include "analysis/profile/report.h"
#include "base/text.h"
#include "export/html/html_page.h"
#include "recording/process_files.h"

static void open_further_column(struct json_writer *json, const char *title)
{
	json_open_object(json, NULL);
	packed_put_name(json, "title", title);
}

static void add_ratio(const struct page *page, const struct ratio *ratio, struct json_writer *json)
{
	const struct profile *profile = page->profile;
	size_t count = page->labels->list.count;
	AUTO_FREE uint64_t *parts = sum_by_label(profile->rec, page->labels,
						 profile->metrics.items[ratio->part].by_location);
	AUTO_FREE uint64_t *wholes = sum_by_label(profile->rec, page->labels,
						  profile->metrics.items[ratio->whole].by_location);
	for (size_t i = 0; i < count; i++)
		wholes[i] = page->costs[i].self < LEAST_SAMPLES_FOR_RATIO ? 0 : wholes[i];
	open_further_column(json, ratio->title);
	JSON_PUT_ARRAY(json, "values", count,
		       json_put_real_if(json, NULL, wholes[i],
					(double)parts[i] / (double)MAX(wholes[i], 1), FLT_DIG));
	AUTO_BUFFER struct buffer text = { 0 };
	json_open_array(json, "texts");
	for (size_t i = 0; i < count; i++) {
		text.count = 0;
		ratio_add_text(ratio, parts[i], wholes[i], &text);
		json_put_text(json, NULL, buffer_text(&text));
	}
	json_close(json);
	json_close(json);
}

static struct error *add_durations(const struct page *page, struct json_writer *json)
{
	if (page->diff || page->profile->kind->detail != DETAIL_CALLS)
		return NULL;
	AUTO_FREE struct durations *durations = NULL;
	struct error *err = durations_load(page->profile, page->labels, &durations);
	for (size_t column = 0; !err && column < DURATION_MEASURES; column++) {
		open_further_column(json, duration_columns[column].title);
		json_put_bool(json, "isCost", true);
		json_put_text(json, "note", DURATIONS_CAVEAT);
		JSON_PUT_ARRAY(
			json, "values", page->labels->list.count,
			json_put_count_if(json, NULL, durations[i].are_known,
					  durations[i].ns[duration_columns[column].measure]));
		json_close(json);
	}
	return err;
}

struct error *page_add_further_columns(const struct page *page, const struct page_data *data)
{
	struct json_writer *json = data->facts;
	const struct profile *profile = page->profile;
	size_t count = page->labels->list.count;
	json_open_array(json, "further");
	if (profile->kind->has_calls) {
		open_further_column(json, "Calls");
		JSON_PUT_ARRAY(json, "values", count,
			       json_put_count_if(json, NULL, page->costs[i].has_calls,
						 page->costs[i].calls));
		json_close(json);
	}
	if (label_costs_have_partly_inlined(page->costs, page->labels)) {
		open_further_column(json, "Self in calls");
		JSON_PUT_ARRAY(json, "values", count,
			       json_put_count_if(json, NULL, page->costs[i].is_partly_inlined,
						 page->costs[i].self_in_calls));
		json_close(json);
	}
	struct error *err = add_durations(page, json);
	struct ratios ratios = ratios_of(profile);
	for (size_t i = 0; !page->is_further && i < ratios.count; i++)
		add_ratio(page, &ratios.items[i], json);
	array_for_each (metric, &profile->metrics) {
		if (!metric->total || page->is_further)
			continue;
		AUTO_FREE uint64_t *values =
			sum_by_label(profile->rec, page->labels, metric->by_location);
		open_further_column(json, metric->name);
		JSON_PUT_ARRAY(json, "values", count,
			       json_put_count_if(json, NULL, values[i], values[i]));
		json_close(json);
	}
	json_close(json);
	return err;
}

void page_add_lines(const struct page *page, const struct page_data *data)
{
	const struct profile *profile = page->profile;
	const struct labels *lines = &page->code->lines;
	size_t count = lines->list.count;
	// A trace has times for whole functions only.
	if (!count || profile->lacks_lines || profile->kind->detail == DETAIL_CALLS)
		return;
	AUTO_FREE struct label_cost *costs = label_costs_make(profile, lines);
	for (size_t i = 0; i < count; i++)
		page->code->is_line_used[i] |= costs[i].total > 0;
	PACK_COLUMN(data->numbers, "lineSelf", count, costs[i].self);
	PACK_COLUMN(data->numbers, "lineTotal", count, costs[i].total);
	PACK_COLUMN(data->numbers, "lineBounds", count, costs[i].is_bound);
	if (!recording_has_declarations(profile->rec))
		return;
	declaration_lines_take_self(profile, lines, costs);
	PACK_COLUMN(data->numbers, "lineHeat", count, costs[i].self);
}

static const struct group {
	enum grouping grouping;
	const char *id, *title, *heads[2];
} groups[] = {
	{ BY_DECLARATION, "declarations", "Declarations", { "Declaration", "Line" } },
	{ BY_CATEGORY, "categories", "Categories", { "Category" } },
	{ BY_MODULE, "modules", "Modules", { "Module" } },
	{ BY_PROCESS, "processes", "Processes", { "Process", "Files" } },
	{ BY_THREAD, "thread-costs", "Threads", { "Thread", "Process" } },
};

static void put_task(struct json_writer *json, const char *name, uint32_t id)
{
	AUTO_FREE char *text = string_format(id ? "%s (%u)" : "%s", name, id);
	packed_put_name(json, NULL, text);
}

static void put_files(struct json_writer *json, const struct recording *rec, uint32_t process)
{
	AUTO_BUFFER struct buffer files = { 0 };
	size_t position = 0;
	for (const char *file; (file = process_next_file(rec, process, &position));)
		buffer_format(&files, "%s%s", files.count ? ", " : "", file);
	packed_put_name(json, NULL, buffer_text(&files));
}

static void put_texts(struct json_writer *json, const struct recording *rec, enum grouping grouping,
		      const struct label *label)
{
	if (grouping == BY_THREAD) {
		const struct thread *thread = &rec->threads.items[label->row];
		const struct process *process = &rec->processes.items[thread->process];
		AUTO_FREE char *title = process_title(rec, thread->process, process->name);
		put_task(json, label->name, thread->tid);
		put_task(json, title, process->pid);
	} else if (grouping == BY_PROCESS) {
		put_task(json, label->name, rec->processes.items[label->row].pid);
		put_files(json, rec, label->row);
	} else {
		packed_put_name(json, NULL, label->name);
	}
	if (grouping == BY_DECLARATION) {
		AUTO_FREE char *place = string_format(label->line ? "%s:%u" : "%s",
						      path_base_name(label->file), label->line);
		packed_put_name(json, NULL, place);
	}
}

// A table of one row says nothing, so it is left out.
static void add_group(const struct page *page, const struct group *group,
		      const struct report *report, struct json_writer *json)
{
	bool are_functions = group->grouping == BY_DECLARATION;
	if (!are_functions && (report->rows.count < 2 || !report->rows.items[1].cost.self))
		return;
	json_open_object(json, NULL);
	json_put_text(json, "id", group->id);
	bool is_estimate = group->grouping == BY_CATEGORY && page->profile->tree_error;
	AUTO_FREE char *title =
		string_format("%s%s", group->title, is_estimate ? " (estimated)" : "");
	json_put_text(json, "title", title);
	JSON_PUT_ARRAY(json, "heads", group->heads[1] ? 2 : 1,
		       json_put_text(json, NULL, group->heads[i]));
	json_open_array(json, "rows");
	array_for_each (row, &report->rows) {
		if (!row->cost.self)
			continue;
		// Labels by declaration are those by function, followed by Lean's phases.
		size_t label = row->label - report->labels.list.items;
		json_open_array(json, NULL);
		json_put_count(json, NULL, row->cost.self);
		json_put_count(json, NULL,
			       are_functions && label < page->labels->list.count ? label : 0);
		put_texts(json, page->profile->rec, group->grouping, row->label);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

struct error *page_add_groups(const struct page *page, const struct page_data *data)
{
	json_open_array(data->facts, "groups");
	for (size_t i = 0; !page->diff && i < COUNT_OF(groups); i++) {
		if (groups[i].grouping == BY_DECLARATION &&
		    !recording_has_declarations(page->profile->rec))
			continue;
		AUTO(report_drop) struct report *report = NULL;
		struct report_query query = { groups[i].grouping, page->options->names };
		struct error *err = report_make(page->profile, &query, &report);
		if (err)
			return err;
		add_group(page, &groups[i], report, data->facts);
	}
	json_close(data->facts);
	return NULL;
}
