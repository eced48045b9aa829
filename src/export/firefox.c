// The Firefox Profiler's processed format. The viewer upgrades older versions as it loads them.
#include "export/firefox.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "analysis/profile/categories.h"
#include "analysis/profile/summary.h"
#include "analysis/profile/timeline.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/firefox_tables.h"
#include "recording/process_files.h"

enum { MAX_VISIBLE_THREADS = 24 };

struct breakpad_id breakpad_id_of(const struct recording *rec, uint32_t module_id)
{
	const struct module *module = &rec->modules.items[module_id];
	const char *path = recording_text(rec, module->path);
	AUTO_FREE char *hex =
		module->build_id && module->kind == MODULE_ELF
			? string_format("%s%032d", recording_text(rec, module->build_id), 0)
			: string_format(
				  "%016" PRIx64 "%016" PRIx64,
				  (uint64_t)XXH3_64bits_withSeed(path, strlen(path), module->size),
				  module->mtime_ns);
	// A GUID, whose first three fields are little-endian, and then an age of 0.
	static const uint8_t order[16] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	struct breakpad_id id = { .text[32] = '0' };
	for (size_t i = 0; i < 2 * COUNT_OF(order); i++) {
		uint8_t digit = hex[order[i / 2] * 2 + i % 2];
		id.text[i] = (char)(isxdigit(digit) ? toupper(digit) : '0');
	}
	return id;
}

// In milliseconds, to the microsecond.
static void put_time(struct json_writer *json, const char *key, uint64_t ns)
{
	struct buffer *out = json_start_value(json, key);
	buffer_add_decimal(out, ns / NS_PER_MS);
	unsigned us = ns / NS_PER_US % 1000;
	char fraction[] = { '.', (char)('0' + us / 100), (char)('0' + us / 10 % 10),
			    (char)('0' + us % 10) };
	buffer_add(out, fraction, sizeof(fraction));
}

static void put_end_time(struct json_writer *json, const char *key, uint64_t ns)
{
	if (ns)
		put_time(json, key, ns);
	else
		json_put_null(json, key);
}

static void write_categories(struct json_writer *json)
{
	static const char *const colours[CATEGORY_COUNT] = {
		[CATEGORY_UNNAMED] = "grey",
		[CATEGORY_OWN] = "yellow",
		[CATEGORY_STANDARD_LIBRARY] = "green",
		[CATEGORY_MEMORY] = "red",
		[CATEGORY_LEAN_INTERPRETER] = "magenta",
		[CATEGORY_LEAN_KERNEL] = "purple",
		[CATEGORY_LEAN_ELABORATOR] = "blue",
		[CATEGORY_LEAN_RUNTIME] = "lightblue",
		[CATEGORY_SYSTEM] = "orange",
	};
	json_open_array(json, "categories");
	for (size_t i = 0; i < CATEGORY_COUNT; i++) {
		json_open_object(json, NULL);
		json_put_text(json, "name", category_names[i]);
		json_put_text(json, "color", colours[i]);
		json_put_texts(json, "subcategories", (char *[]){ "Other" }, 1);
		json_close(json);
	}
	json_close(json);
}

static void write_summary(const struct export_job *job, struct json_writer *json)
{
	AUTO(summary_release) struct summary summary = { 0 };
	summary_make(job->profile, &summary);
	summary_add_tree_caveat(job->profile, &summary);
	if (!job->profile->has_time)
		summary_add(
			&summary, "Note",
			string_format(
				"The recording has no times: the timeline means nothing, and weights are %s.",
				job->profile->kind->cost_is_ns ? "times"
							       : job->profile->kind->units));
	json_open_array(json, "extra");
	json_open_object(json, NULL);
	json_put_text(json, "label", "Recorded by sear");
	json_open_array(json, "entries");
	array_for_each (line, &summary) {
		json_open_object(json, NULL);
		json_put_text(json, "label", line->label ?: "");
		json_put_text(json, "format", "string");
		json_put_text(json, "value", line->text ?: "");
		json_close(json);
	}
	json_close(json);
	json_close(json);
	json_close(json);
}

// A thread without samples is left out. If there are no samples at all, the last thread is listed,
// so that the list is not empty.
static bool is_listed(const struct export_job *job, uint32_t thread)
{
	return job->profile->total ? job->profile->thread_costs[thread] > 0
				   : thread + 1 == job->rec->threads.count;
}

// The viewer opens on the sum of all threads, as a report does, if it can show them all.
static void write_first_view(const struct export_job *job, struct json_writer *json)
{
	size_t count = 0;
	for (uint32_t thread = 0; thread < job->rec->threads.count; thread++)
		count += is_listed(job, thread);
	static const char *const keys[] = { "initialVisibleThreads", "initialSelectedThreads" };
	for (size_t key = 0; count <= MAX_VISIBLE_THREADS && key < COUNT_OF(keys); key++)
		JSON_PUT_ARRAY(json, keys[key], MAX(count, 1), json_put_count(json, NULL, i));
}

static void write_meta(const struct export_job *job, struct json_writer *json)
{
	const struct recording *rec = job->rec;
	json_open_object(json, "meta");
	json_put_count(json, "preprocessedProfileVersion", 70);
	json_put_count(json, "version", 36);
	json_put_count(json, "processType", 0);
	json_put_count(json, "stackwalk", 1);
	json_put_bool(json, "symbolicated", true);
	json_put_bool(json, "usesOnlyOneStackType", true);
	json_put_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_put_texts(json, "markerSchema", NULL, 0);
	json_open_object(json, "sampleUnits");
	json_put_text(json, "time", "ms");
	json_put_text(json, "eventDelay", "ms");
	json_put_text(json, "threadCPUDelta", "µs");
	json_close(json);
	put_time(json, "interval", recording_number(rec, FACT_PERIOD_NS) ?: NS_PER_MS);
	put_time(json, "startTime", recording_number(rec, FACT_START_UNIX_NS));
	json_put_text(json, "product",
		      path_base_name(recording_first_fact(rec, FACT_ARGUMENT) ?: ""));
	AUTO_FREE char *command = summary_command(rec);
	json_put_text(json, "arguments", command ?: "");
	AUTO_FREE char *system = string_format("Linux %s", recording_fact(rec, FACT_KERNEL) ?: "");
	json_put_text(json, "oscpu", system);
	json_put_text(json, "CPUName", recording_fact(rec, FACT_CPU) ?: "");
	json_put_count(json, "logicalCPUs", recording_number(rec, FACT_CPU_COUNT));
	write_categories(json);
	write_summary(job, json);
	write_first_view(job, json);
	json_close(json);
}

static void write_libraries(const struct recording *rec, struct json_writer *json)
{
	json_open_array(json, "libs");
	for (uint32_t id = 1; id < rec->modules.count; id++) {
		const struct module *module = &rec->modules.items[id];
		if (id > 1)
			json_break(json, 0);
		json_open_object(json, NULL);
		json_put_text(json, "name", recording_module_name(rec, id));
		json_put_text(json, "debugName", recording_module_name(rec, id));
		json_put_text(json, "path", recording_text(rec, module->path));
		json_put_text(json, "debugPath", recording_text(rec, module->path));
		json_put_text(json, "arch", recording_fact(rec, FACT_ARCHITECTURE) ?: "");
		json_put_text(json, "breakpadId", breakpad_id_of(rec, id).text);
		json_put_nonempty(json, "codeId",
				  module->kind == MODULE_ELF ? recording_text(rec, module->build_id)
							     : NULL);
		json_close(json);
	}
	json_close(json);
}

static bool is_waiting(const struct recording *rec, uint32_t stack)
{
	uint32_t module = rec->locations.items[rec->stacks.items[stack].location].module;
	return recording_module_is(rec, module, OFF_CPU_MODULE);
}

// A sample stands for its weight times the period in CPU time, but a thread cannot have used more
// than the time since its last sample.
static int64_t cpu_us_before(const struct timeline_sample *samples, size_t i, uint64_t period_ns)
{
	uint64_t passed_ns = i ? samples[i].time_ns - samples[i - 1].time_ns : UINT64_MAX;
	return (int64_t)(MIN(samples[i].weight * period_ns, passed_ns) / NS_PER_US);
}

static void put_exact_time(const struct export_job *job, struct json_writer *json, uint64_t ns)
{
	struct buffer *out = json_start_value(json, NULL);
	buffer_add_decimal(out, ns);
	buffer_add_text(out, "e-6");
	output_spill(job->out);
}

// The weight of each sample is its duration, in milliseconds.
static void write_timed_samples(const struct export_job *job, const struct timeline_thread *thread,
				struct json_writer *json)
{
	const struct timeline_sample *samples = thread->items;
	JSON_PUT_ARRAY(json, "weight", thread->count, put_exact_time(job, json, samples[i].weight));
	JSON_PUT_ARRAY(
		json, "timeDeltas", thread->count,
		put_exact_time(job, json, samples[i].time_ns - (i ? samples[i - 1].time_ns : 0)));
	json_put_text(json, "weightType", "tracing-ms");
}

static void write_counted_samples(const struct export_job *job,
				  const struct timeline_thread *thread, struct json_writer *json)
{
	const struct timeline_sample *samples = thread->items;
	uint64_t period_ns = recording_number(job->rec, FACT_PERIOD_NS);
	bool has_waits = recording_number(job->rec, FACT_OFF_CPU);
	PUT_COLUMN(job, json, "weight", thread->count, (int64_t)samples[i].weight);
	if (period_ns)
		PUT_COLUMN(job, json, "threadCPUDelta", thread->count,
			   has_waits && is_waiting(job->rec, samples[i].stack)
				   ? 0
				   : cpu_us_before(samples, i, period_ns));
	json_open_array(json, "timeDeltas");
	for (size_t i = 0; i < thread->count; i++) {
		// Rounding the times, not their differences, keeps errors from adding up.
		uint64_t before_us = i ? samples[i - 1].time_ns / NS_PER_US : 0;
		put_time(json, NULL, (samples[i].time_ns / NS_PER_US - before_us) * NS_PER_US);
		output_spill(job->out);
	}
	json_close(json);
	json_put_text(json, "weightType",
		      text_equal(job->profile->kind->units, "bytes") ? "bytes" : "samples");
}

static void write_samples(const struct export_job *job, const struct timeline_thread *thread,
			  const uint32_t *rows, struct json_writer *json)
{
	json_open_object(json, "samples");
	PUT_COLUMN(job, json, "stack", thread->count, rows[thread->items[i].stack]);
	if (job->profile->kind->cost_is_ns)
		write_timed_samples(job, thread, json);
	else
		write_counted_samples(job, thread, json);
	json_put_count(json, "length", thread->count);
	json_close(json);
}

// An exec, a merge or a long run can give several tasks one id. The later ones get a suffix.
static unsigned repeats_before(struct map *seen, uint32_t id)
{
	return (*map_slot(seen, id))++;
}

static void put_task_id(struct json_writer *json, const char *key, uint32_t id, unsigned repeats)
{
	AUTO_FREE char *text = string_format(repeats ? "%u.%u" : "%u", id, repeats);
	json_put_text(json, key, text);
}

static void write_threads(const struct export_job *job, const struct timeline *timeline,
			  const uint32_t *rows, struct json_writer *json)
{
	static const char *const marker_columns[] = { "name",	  "startTime", "endTime", "phase",
						      "category", "data",      NULL };
	const struct recording *rec = job->rec;
	AUTO(map_release) struct map pids = { 0 };
	AUTO(map_release) struct map tids = { 0 };
	AUTO_FREE unsigned *process_repeats =
		// By process: the number for the suffix of its id, plus one.
		must_zalloc(rec->processes.count, sizeof(unsigned));
	json_open_array(json, "threads");
	for (uint32_t id = 0; id < rec->threads.count; id++) {
		const struct thread *thread = &rec->threads.items[id];
		const struct process *process = &rec->processes.items[thread->process];
		if (!is_listed(job, id))
			continue;
		if (tids.count)
			json_break(json, 0);
		json_open_object(json, NULL);
		json_put_text(json, "name", recording_text(rec, thread->name));
		AUTO_FREE char *title = process_title(rec, thread->process, process->name);
		json_put_text(json, "processName", title);
		if (!process_repeats[thread->process])
			process_repeats[thread->process] = repeats_before(&pids, process->pid) + 1;
		put_task_id(json, "pid", process->pid, process_repeats[thread->process] - 1);
		unsigned repeats = repeats_before(&tids, thread->tid);
		if (repeats)
			put_task_id(json, "tid", thread->tid, repeats);
		else
			json_put_count(json, "tid", thread->tid);
		json_put_bool(json, "isMainThread", thread->tid == process->pid);
		json_put_text(json, "processType", "default");
		put_time(json, "processStartupTime", process->start_ns);
		put_end_time(json, "processShutdownTime", process->end_ns);
		put_time(json, "registerTime", thread->start_ns);
		put_end_time(json, "unregisterTime", thread->end_ns);
		json_put_texts(json, "pausedRanges", NULL, 0);
		firefox_put_empty_table(json, "markers", marker_columns);
		write_samples(job, &timeline->items[id], rows, json);
		json_close(json);
	}
	json_close(json);
}

struct error *firefox_write(struct export_job *job)
{
	AUTO(timeline_release) struct timeline timeline = { 0 };
	struct error *err = timeline_load(job->profile, &timeline);
	if (err)
		return err;
	// The viewer needs times. Without any, each sample gets an interval of its own.
	for (size_t thread = 0; !job->profile->has_time && thread < timeline.count; thread++)
		for (size_t i = 0; i < timeline.items[thread].count; i++)
			timeline.items[thread].items[i].time_ns = i * NS_PER_MS;
	struct json_writer *json = &(struct json_writer){ &job->out->pending, .is_compact = true };
	json_open_object(json, NULL);
	write_meta(job, json);
	json_break(json, 0);
	write_libraries(job->rec, json);
	json_break(json, 0);
	AUTO_FREE uint32_t *rows = firefox_write_shared(job, json);
	json_break(json, 0);
	write_threads(job, &timeline, rows, json);
	json_end(json);
	return NULL;
}
