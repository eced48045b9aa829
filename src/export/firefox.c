// The Firefox Profiler's processed format. The viewer upgrades older versions as it loads them.
#include "export/firefox.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "analysis/categories.h"
#include "analysis/summary.h"
#include "analysis/timeline.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/firefox_tables.h"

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

static void add_text(struct buffer *out, const char *before, const char *text)
{
	buffer_add_text(out, before);
	text_add_json(out, text ? text : "");
}

// In milliseconds, to the microsecond.
static void add_time(struct buffer *out, const char *before, uint64_t ns)
{
	buffer_add_text(out, before);
	buffer_add_decimal(out, ns / NS_PER_MS);
	unsigned us = ns / NS_PER_US % 1000;
	char fraction[] = { '.', (char)('0' + us / 100), (char)('0' + us / 10 % 10),
			    (char)('0' + us % 10) };
	buffer_add(out, fraction, sizeof(fraction));
}

static void add_end_time(struct buffer *out, const char *before, uint64_t ns)
{
	if (ns)
		add_time(out, before, ns);
	else
		buffer_format(out, "%snull", before);
}

static void write_categories(struct buffer *out)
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
	for (size_t i = 0; i < CATEGORY_COUNT; i++)
		buffer_format(out,
			      "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			      i ? "," : ",\"categories\":[", category_names[i], colours[i]);
	buffer_add_char(out, ']');
}

static void write_summary(const struct export_job *job, struct buffer *out)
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
	buffer_add_text(out, ",\"extra\":[{\"label\":\"Recorded by sear\",\"entries\":[");
	array_for_each (line, &summary) {
		add_text(out, line == summary.items ? "{\"label\":" : ",{\"label\":", line->label);
		add_text(out, ",\"format\":\"string\",\"value\":", line->text);
		buffer_add_char(out, '}');
	}
	buffer_add_text(out, "]}]");
}

// A thread without samples is left out. That needs one stand-in if there are no samples at all.
static bool is_listed(const struct export_job *job, uint32_t thread)
{
	return job->profile->total ? job->profile->thread_costs[thread] > 0
				   : thread + 1 == job->rec->threads.count;
}

// The viewer opens on the sum of all threads, as a report does, if it can show them all.
static void write_first_view(const struct export_job *job, struct buffer *out)
{
	size_t count = 0;
	for (uint32_t thread = 0; thread < job->rec->threads.count; thread++)
		count += is_listed(job, thread);
	static const char *const keys[] = { "initialVisibleThreads", "initialSelectedThreads" };
	for (size_t key = 0; count <= MAX_VISIBLE_THREADS && key < COUNT_OF(keys); key++) {
		buffer_format(out, ",\"%s\":[0", keys[key]);
		for (size_t i = 1; i < count; i++)
			buffer_format(out, ",%zu", i);
		buffer_add_char(out, ']');
	}
}

static void write_meta(const struct export_job *job, struct buffer *out)
{
	const struct recording *rec = job->rec;
	buffer_add_text(
		out,
		"{\"preprocessedProfileVersion\":70,\"version\":36,\"processType\":0,\"stackwalk\":1,"
		"\"symbolicated\":true,\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		"\"markerSchema\":[],"
		"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"µs\"}");
	add_time(out, ",\"interval\":", recording_number(rec, FACT_PERIOD_NS) ?: NS_PER_MS);
	add_time(out, ",\"startTime\":", recording_number(rec, FACT_START_UNIX_NS));
	const char *program = recording_first_fact(rec, FACT_ARGUMENT);
	add_text(out, ",\"product\":", path_base_name(program ? program : ""));
	AUTO_FREE char *command = summary_command(rec);
	add_text(out, ",\"arguments\":", command);
	AUTO_FREE char *system = string_format("Linux %s", recording_fact(rec, FACT_KERNEL) ?: "");
	add_text(out, ",\"oscpu\":", system);
	add_text(out, ",\"CPUName\":", recording_fact(rec, FACT_CPU));
	buffer_format(out, ",\"logicalCPUs\":%" PRIu64, recording_number(rec, FACT_CPU_COUNT));
	write_categories(out);
	write_summary(job, out);
	write_first_view(job, out);
	buffer_add_char(out, '}');
}

static void write_libraries(const struct recording *rec, struct buffer *out)
{
	for (uint32_t id = 1; id < rec->modules.count; id++) {
		const struct module *module = &rec->modules.items[id];
		add_text(out,
			 id > 1 ? ",\n{\"name\":" : "{\"name\":", recording_module_name(rec, id));
		add_text(out, ",\"debugName\":", recording_module_name(rec, id));
		add_text(out, ",\"path\":", recording_text(rec, module->path));
		add_text(out, ",\"debugPath\":", recording_text(rec, module->path));
		add_text(out, ",\"arch\":", recording_fact(rec, FACT_ARCHITECTURE));
		add_text(out, ",\"breakpadId\":", breakpad_id_of(rec, id).text);
		if (module->build_id && module->kind == MODULE_ELF)
			add_text(out, ",\"codeId\":", recording_text(rec, module->build_id));
		else
			buffer_add_text(out, ",\"codeId\":null");
		buffer_add_char(out, '}');
	}
}

static bool is_waiting(const struct recording *rec, uint32_t stack)
{
	uint32_t module = rec->locations.items[rec->stacks.items[stack].location].module;
	return recording_module_is(rec, module, OFF_CPU_MODULE);
}

// A sample stands for that much CPU time, but a thread cannot have used more than has passed.
static int64_t cpu_us_before(const struct timeline_sample *samples, size_t i, uint64_t period_ns)
{
	uint64_t passed_ns = i ? samples[i].time_ns - samples[i - 1].time_ns : UINT64_MAX;
	return (int64_t)(MIN(samples[i].weight * period_ns, passed_ns) / NS_PER_US);
}

static void add_exact_time(struct buffer *out, bool is_first, uint64_t ns)
{
	buffer_repeat(out, ',', !is_first);
	buffer_add_decimal(out, ns);
	buffer_add_text(out, "e-6");
}

// Each weighs as much as it lasted, in milliseconds.
static void write_timed_samples(struct output *out, const struct timeline_thread *thread)
{
	const struct timeline_sample *samples = thread->items;
	buffer_add_text(&out->pending, "\"weight\":[");
	for (size_t i = 0; i < thread->count; i++) {
		add_exact_time(&out->pending, !i, samples[i].weight);
		output_spill(out);
	}
	buffer_add_text(&out->pending, "],\"timeDeltas\":[");
	for (size_t i = 0; i < thread->count; i++) {
		add_exact_time(&out->pending, !i,
			       samples[i].time_ns - (i ? samples[i - 1].time_ns : 0));
		output_spill(out);
	}
	buffer_format(&out->pending, "],\"weightType\":\"tracing-ms\",\"length\":%zu",
		      thread->count);
}

static void write_samples(const struct export_job *job, const struct timeline_thread *thread,
			  const uint32_t *rows)
{
	struct output *out = job->out;
	const struct timeline_sample *samples = thread->items;
	uint64_t period_ns = recording_number(job->rec, FACT_PERIOD_NS);
	bool has_waits = recording_number(job->rec, FACT_OFF_CPU);
	JSON_COLUMN(out, "stack", thread->count, rows[samples[i].stack]);
	if (job->profile->kind->cost_is_ns) {
		write_timed_samples(out, thread);
		return;
	}
	JSON_COLUMN(out, "weight", thread->count, (int64_t)samples[i].weight);
	if (period_ns)
		JSON_COLUMN(out, "threadCPUDelta", thread->count,
			    has_waits && is_waiting(job->rec, samples[i].stack)
				    ? 0
				    : cpu_us_before(samples, i, period_ns));
	buffer_add_text(&out->pending, "\"timeDeltas\":[");
	for (size_t i = 0; i < thread->count; i++) {
		// Rounding the times, not their differences, keeps errors from adding up.
		uint64_t before_us = i ? samples[i - 1].time_ns / NS_PER_US : 0;
		add_time(&out->pending, i ? "," : "",
			 (samples[i].time_ns / NS_PER_US - before_us) * NS_PER_US);
		output_spill(out);
	}
	buffer_format(&out->pending, "],\"weightType\":\"%s\",\"length\":%zu",
		      text_equal(job->profile->kind->units, "bytes") ? "bytes" : "samples",
		      thread->count);
}

// An exec, a merge or a long run can give several tasks one id. The later ones get a suffix.
static unsigned repeats_before(struct map *seen, uint32_t id)
{
	return (*map_slot(seen, id))++;
}

static void write_threads(const struct export_job *job, const struct timeline *timeline,
			  const uint32_t *rows)
{
	const struct recording *rec = job->rec;
	struct buffer *out = &job->out->pending;
	AUTO(map_release) struct map pids = { 0 };
	AUTO(map_release) struct map tids = { 0 };
	AUTO_FREE unsigned *process_repeats =
		must_zalloc(rec->processes.count, sizeof(unsigned)); // plus one
	for (uint32_t id = 0; id < rec->threads.count; id++) {
		const struct thread *thread = &rec->threads.items[id];
		const struct process *process = &rec->processes.items[thread->process];
		if (!is_listed(job, id))
			continue;
		add_text(out, tids.count ? ",\n{\"name\":" : "{\"name\":",
			 recording_text(rec, thread->name));
		add_text(out, ",\"processName\":", recording_text(rec, process->name));
		if (!process_repeats[thread->process])
			process_repeats[thread->process] = repeats_before(&pids, process->pid) + 1;
		unsigned repeats = process_repeats[thread->process] - 1;
		buffer_format(out, repeats ? ",\"pid\":\"%u.%u\"" : ",\"pid\":\"%u\"", process->pid,
			      repeats);
		repeats = repeats_before(&tids, thread->tid);
		buffer_format(out, repeats ? ",\"tid\":\"%u.%u\"" : ",\"tid\":%u", thread->tid,
			      repeats);
		buffer_format(out, ",\"isMainThread\":%s",
			      thread->tid == process->pid ? "true" : "false");
		add_time(out,
			 ",\"processType\":\"default\",\"processStartupTime\":", process->start_ns);
		add_end_time(out, ",\"processShutdownTime\":", process->end_ns);
		add_time(out, ",\"registerTime\":", thread->start_ns);
		add_end_time(out, ",\"unregisterTime\":", thread->end_ns);
		buffer_add_text(
			out,
			",\"pausedRanges\":[],\"markers\":{\"name\":[],\"startTime\":[],\"endTime\":[],"
			"\"phase\":[],\"category\":[],\"data\":[],\"length\":0},\"samples\":{");
		write_samples(job, &timeline->items[id], rows);
		buffer_add_text(out, "}}");
	}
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
	struct buffer *out = &job->out->pending;
	buffer_add_text(out, "{\"meta\":");
	write_meta(job, out);
	buffer_add_text(out, ",\n\"libs\":[");
	write_libraries(job->rec, out);
	buffer_add_text(out, "],\n\"shared\":");
	AUTO_FREE uint32_t *rows = firefox_write_shared(job);
	buffer_add_text(out, ",\n\"threads\":[");
	write_threads(job, &timeline, rows);
	buffer_add_text(out, "]}\n");
	return NULL;
}
