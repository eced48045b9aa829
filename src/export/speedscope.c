// speedscope's own JSON: one sampled profile for each thread, and before them one of all threads.
#include <inttypes.h>

#include "analysis/summary.h"
#include "analysis/timeline.h"
#include "base/text.h"
#include "export/paths.h"

static void write_frames(const struct export_job *job)
{
	struct buffer *text = &job->out->pending;
	array_for_each (label, &job->labels.list) {
		buffer_add_text(text,
				label == job->labels.list.items ? "{\"name\":" : ",\n{\"name\":");
		AUTO_BUFFER struct buffer name = { 0 };
		text_add_printable(&name, label->name);
		text_add_json(text, buffer_text(&name));
		if (*label->file || *label->module) {
			buffer_add_text(text, ",\"file\":");
			text_add_json(text, *label->file ? label->file : label->module);
		}
		if (label->line)
			buffer_format(text, ",\"line\":%u", label->line);
		buffer_add_char(text, '}');
		output_spill(job->out);
	}
}

// A label's number and a comma. Stacks are most of the file, and copying beats formatting.
struct spelled_number {
	char text[15];
	uint8_t length;
};

static struct spelled_number *spell_numbers(size_t count)
{
	struct spelled_number *numbers = must_zalloc(count, sizeof(*numbers));
	for (uint32_t i = 0; i < count; i++)
		numbers[i].length = snprintf(numbers[i].text, sizeof(numbers[i].text), "%u,", i);
	return numbers;
}

static void add_numbers(struct buffer *text, const struct spelled_number *spelled,
			const uint32_t *numbers, size_t count)
{
	array_reserve(text, text->count + count * sizeof(*spelled));
	char *end = text->items + text->count;
	for (size_t i = 0; i < count; i++) {
		memcpy(end, &spelled[numbers[i]], sizeof(*spelled));
		end += spelled[numbers[i]].length;
	}
	text->count = end - text->items;
}

// Here the `stack` of a sample is a node of the paths' tree.
static void write_profile(const struct export_job *job, struct paths *paths,
			  const struct spelled_number *spelled, const char *name,
			  const struct timeline_thread *samples)
{
	struct buffer *text = &job->out->pending;
	buffer_format(text, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":",
		      job->profile->kind->cost_is_ns ? "nanoseconds" : "none");
	text_add_json(text, name);
	buffer_add_text(text, ",\"samples\":[");
	array_for_each (sample, samples) {
		buffer_add_text(text, sample == samples->items ? "[" : ",[");
		paths_prefetch(paths, sample, samples->items + samples->count - sample);
		paths_find_and_keep(paths, sample->stack);
		add_numbers(text, spelled, paths->labels.items, paths->labels.count);
		text->count -= paths->labels.count > 0;
		buffer_add_char(text, ']');
		output_spill(job->out);
	}
	buffer_add_text(text, "],\"weights\":[");
	uint64_t total = 0;
	array_for_each (sample, samples) {
		buffer_repeat(text, ',', sample != samples->items);
		buffer_add_decimal(text, sample->weight);
		total += sample->weight;
		output_spill(job->out);
	}
	buffer_format(text, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
}

static void merge_repeats(const struct paths *paths, struct timeline_thread *samples)
{
	size_t kept = 0;
	array_for_each (sample, samples) {
		sample->stack = paths->node_of_stack[sample->stack];
		struct timeline_sample *last = kept ? &samples->items[kept - 1] : NULL;
		if (last && last->stack == sample->stack)
			last->weight += sample->weight;
		else
			samples->items[kept++] = *sample;
	}
	samples->count = kept;
}

static void write_sum_of_threads(const struct export_job *job, struct paths *paths,
				 const struct spelled_number *spelled)
{
	AUTO_ARRAY struct timeline_thread sums = { 0 };
	size_t depth = 0;
	for (uint32_t node = 0; (node = tree_next(&paths->tree, node, true, &depth));)
		if (paths->tree.nodes.items[node].self)
			array_push(&sums, (struct timeline_sample){
						  0, node, paths->tree.nodes.items[node].self });
	write_profile(job, paths, spelled, "All threads (not in time order)", &sums);
}

struct error *speedscope_write(struct export_job *job)
{
	AUTO(timeline_release) struct timeline timeline = { 0 };
	struct error *err = timeline_load(job->profile, &timeline);
	if (err)
		return err;
	AUTO(paths_release) struct paths paths = { 0 };
	paths_make(job, &paths);
	struct buffer *text = &job->out->pending;
	AUTO_FREE char *command = summary_command(job->rec);
	buffer_add_text(text, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			      "\"exporter\":\"sear " SEAR_VERSION
			      "\",\"activeProfileIndex\":0,\"name\":");
	text_add_json(text, command);
	buffer_add_text(text, ",\n\"shared\":{\"frames\":[");
	write_frames(job);
	buffer_add_text(text, "]},\n\"profiles\":[");

	size_t sampled_threads = 0;
	array_for_each (samples, &timeline)
		sampled_threads += samples->count > 0;
	AUTO_FREE struct spelled_number *spelled = spell_numbers(job->labels.list.count);
	if (sampled_threads != 1)
		write_sum_of_threads(job, &paths, spelled);
	array_for_each (samples, &timeline) {
		if (!samples->count)
			continue;
		AUTO_FREE char *title = thread_title(job->rec, samples - timeline.items);
		buffer_add_text(text, sampled_threads > 1 ? ",\n" : "");
		merge_repeats(&paths, samples);
		write_profile(job, &paths, spelled, title, samples);
	}
	buffer_add_text(text, "]}\n");
	return NULL;
}
