// What the commands do with a recording, without their flags and messages.
#include "analysis/profile/find_function.h"
#include "base/text.h"
#include "export/export.h"
#include "fuzz.h"
#include "recording/merge.h"
#include "view/diff/roofline_diff_formats.h"
#include "view/diff/stat_diff.h"
#include "view/report/call_list.h"
#include "view/report/heap_report.h"
#include "view/report/listing_formats.h"

struct use {
	struct recording_file *file;
	const struct profile *profile;
	enum name_style names;
	enum report_format format;
	uint64_t choice;
	struct output *out;
};

static const char *some_function(struct use *use)
{
	const struct recording *rec = use->file->rec;
	return recording_text(
		rec, rec->functions.items[choose(&use->choice, rec->functions.count)].name);
}

static struct error *report(struct use *use)
{
	struct report_query query = { choose(&use->choice, GROUPING_COUNT), use->names,
				      .with_durations = true };
	if (query.grouping < BY_THREAD)
		query.as_tree = choose(&use->choice, 2);
	if (query.grouping < BY_MODULE && choose(&use->choice, 2))
		query.callers = some_function(use);
	else if (query.grouping == BY_FUNCTION && !query.as_tree && choose(&use->choice, 2))
		query.callees = some_function(use);
	AUTO(report_drop) struct report *made = NULL;
	return report_make(use->profile, &query, &made)
		       ?: report_write(made, use->format, use->out);
}

static struct error *export(struct use *use)
{
	size_t count = 1;
	while (exporters[count].name)
		count++;
	struct export_options options = { use->profile->filter, use->names,
					  choose(&use->choice, 2) };
	return export_profile(&exporters[choose(&use->choice, count)], use->profile, &options,
			      use->out);
}

static struct error *list_calls(struct use *use)
{
	return call_list_write(use->profile, use->names, 0, use->format, use->out);
}

static struct error *annotate(struct use *use)
{
	AUTO(labels_release) struct labels labels = { 0 };
	labels_make(use->file->rec, BY_FUNCTION, use->names, &labels);
	AUTO_FREE bool *wanted = must_zalloc(labels.list.count, sizeof(bool));
	const char *name = some_function(use);
	struct error *err = find_function(use->file->rec, &labels, name, wanted, &name);
	if (err)
		return err;
	AUTO(listing_release) struct listing listing = { 0 };
	listing_make(use->profile, &labels, wanted, &(struct source_search){ 0 },
		     choose(&use->choice, 2), &listing);
	listing_write_text(&listing, name, (struct label_cost){ 0 }, use->out);
	listing_write_json(&listing, name, (struct label_cost){ 0 }, use->out);
	return NULL;
}

static struct error *diff_rooflines(const struct profile *const profiles[SIDES], struct output *out)
{
	AUTO(roofline_diff_release) struct roofline_diff diff;
	struct error *err = roofline_diff_make(profiles, &diff);
	if (err)
		return err;
	roofline_diff_write_text(&diff, &(struct diff_view){ 0 }, false, out);
	roofline_diff_write_json(&diff, &(struct diff_view){ 0 }, out);
	return NULL;
}

static struct error *diff_counters(const struct profile *const profiles[SIDES], struct output *out)
{
	AUTO(counter_diff_release) struct counter_diff diff;
	struct error *err = counter_diff_make(profiles, &diff);
	if (err)
		return err;
	stat_diff_write_text(&diff, &(struct diff_view){ 0 }, out);
	stat_diff_write_json(&diff, &(struct diff_view){ 0 }, out);
	return NULL;
}

// The old side is the same recording with another filter.
static struct error *compare(struct use *use)
{
	AUTO(profile_drop) struct profile *old = NULL;
	struct error *err = profile_load(
		use->file,
		&(struct filter){ .ignore = "^[a-l]", .metric = use->profile->filter.metric },
		&old);
	const struct profile *const profiles[SIDES] = { old, use->profile };
	err = err ?: diff_check_comparable(profiles);
	if (err)
		return err;
	if (use->profile->kind->detail == DETAIL_LOOPS)
		return diff_rooflines(profiles, use->out);
	if (use->profile->kind->detail == DETAIL_COUNTERS)
		return diff_counters(profiles, use->out);
	AUTO(diff_release) struct diff diff = { 0 };
	diff_make(profiles, (const char *const[]){ "old", "new" }, use->names,
		  choose(&use->choice, 2), &diff);
	diff_write_text(&diff, &(struct diff_view){ 0 }, use->out);
	diff_write_json(&diff, &(struct diff_view){ 0 }, use->out);
	svg_write_diff(&diff, use->out);
	return html_write_diff(&diff, use->out);
}

static struct error *show_memory(struct use *use)
{
	struct heap_query query = { .milestone =
					    choose(&use->choice, 2) ? some_function(use) : NULL };
	enum heap_measure measure = choose(&use->choice, MEASURE_COUNT - !query.milestone);
	AUTO(heap_release) struct heap heap = { 0 };
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *lines = NULL;
	struct error *err = heap_load(use->file, &query, &heap);
	if (err)
		return err;
	heap_become_recording(&heap, measure, use->file);
	err = profile_load(use->file, &(struct filter){ 0 }, &profile)
		      ?: report_make(profile, &(struct report_query){ BY_LINE }, &lines);
	if (!err)
		heap_write(&(struct heap_view){ &heap, measure, lines }, use->format, use->out);
	use->file->heap = NULL;
	return err;
}

// A sum that was written must be whole.
static struct error *merge(struct use *use)
{
	AUTO(merger_drop) struct merger *merger = merger_new(use->out);
	struct error *err = merger_add(merger, use->file);
	err = err ?: merger_add(merger, use->file) ?: merger_finish(merger);
	AUTO(recording_file_drop) struct recording_file *sum = NULL;
	REQUIRE(err || (!recording_file_open_fd(use->out->fd, "sum", &sum) && !sum->damage));
	return err;
}

// One of the recording's further metrics, or NULL for its first.
static const char *some_metric(const struct recording_file *file, uint64_t *choice)
{
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t count = stream_columns(file->rec, STREAM_INSTRUCTIONS, columns);
	size_t column = choose(choice, count);
	return column > INSN_FIRST_METRIC && choose(choice, 2) ? columns[column].name : NULL;
}

void use_recording(struct recording_file *file, uint64_t choice)
{
	static const struct filter filters[] = {
		{ 0 },
		{ 0 },
		{ 0 },
		{ .focus = "a" },
		{ .hide = "[aeo]" },
		{ .hides_inlined = true },
		{ .from_ns = 1000, .to_ns = 90000000 },
	};
	static const struct {
		struct error *(*run)(struct use *use);
		bool needs_profile;
	} uses[] = {
		{ report, true },   { report, true },  { report, true }, { export, true },
		{ export, true },   { export, true },  { export, true }, { list_calls, true },
		{ annotate, true }, { compare, true }, { show_memory },	 { merge },
	};
	AUTO(output_drop) struct output *out = scratch_output();
	AUTO(profile_drop) struct profile *profile = NULL;
	size_t which = choose(&choice, COUNT_OF(uses));
	struct filter filter = filters[choose(&choice, COUNT_OF(filters))];
	filter.metric = some_metric(file, &choice);
	struct error *err =
		uses[which].needs_profile ? profile_load(file, &filter, &profile) : NULL;
	struct use use = { file, profile, .out = out };
	use.names = choose(&choice, NAMES_RAW + 1);
	use.format = choose(&choice, FORMAT_COUNT);
	use.choice = choice;
	error_free(err ?: uses[which].run(&use));
}
