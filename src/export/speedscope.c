// speedscope's own JSON: one sampled profile for each thread, and before them one of all threads.
#include "analysis/profile/summary.h"
#include "analysis/profile/timeline.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "export/paths.h"

static void write_frames(const struct export_job *job, struct json_writer *json)
{
	json_open_array(json, "frames");
	array_for_each (label, &job->labels.list) {
		if (label != job->labels.list.items)
			json_break(json, 0);
		json_open_object(json, NULL);
		AUTO_BUFFER struct buffer name = { 0 };
		text_add_printable(&name, label->name);
		json_put_text(json, "name", buffer_text(&name));
		if (*label->file || *label->module)
			json_put_text(json, "file", *label->file ? label->file : label->module);
		if (label->line)
			json_put_count(json, "line", label->line);
		json_close(json);
		output_spill(job->out);
	}
	json_close(json);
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

static void put_numbers(struct json_writer *json, const struct spelled_number *spelled,
			const uint32_t *numbers, size_t count)
{
	struct buffer *text = json_start_value(json, NULL);
	array_reserve(text, text->count + count * sizeof(*spelled) + strlen("[]"));
	char *end = text->items + text->count;
	*end++ = '[';
	for (size_t i = 0; i < count; i++) {
		memcpy(end, &spelled[numbers[i]], sizeof(*spelled));
		end += spelled[numbers[i]].length;
	}
	end -= count > 0;
	*end++ = ']';
	text->count = end - text->items;
}

// Here the `stack` of a sample is a node of the paths' tree.
static void write_profile(const struct export_job *job, struct paths *paths,
			  const struct spelled_number *spelled, const char *name,
			  const struct timeline_thread *samples, struct json_writer *json)
{
	json_open_object(json, NULL);
	json_put_text(json, "type", "sampled");
	json_put_text(json, "unit", job->profile->kind->cost_is_ns ? "nanoseconds" : "none");
	json_put_text(json, "name", name);
	json_open_array(json, "samples");
	array_for_each (sample, samples) {
		paths_prefetch(paths, sample, samples->items + samples->count - sample);
		paths_find_and_keep(paths, sample->stack);
		put_numbers(json, spelled, paths->labels.items, paths->labels.count);
		output_spill(job->out);
	}
	json_close(json);
	json_open_array(json, "weights");
	uint64_t total = 0;
	array_for_each (sample, samples) {
		json_put_count(json, NULL, sample->weight);
		total += sample->weight;
		output_spill(job->out);
	}
	json_close(json);
	json_put_count(json, "startValue", 0);
	json_put_count(json, "endValue", total);
	json_close(json);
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
				 const struct spelled_number *spelled, struct json_writer *json)
{
	AUTO_ARRAY struct timeline_thread sums = { 0 };
	size_t depth = 0;
	for (uint32_t node = 0; (node = tree_next(&paths->tree, node, true, &depth));)
		if (paths->tree.nodes.items[node].self)
			array_push(&sums, (struct timeline_sample){
						  0, node, paths->tree.nodes.items[node].self });
	write_profile(job, paths, spelled, "All threads (not in time order)", &sums, json);
}

struct error *speedscope_write(struct export_job *job)
{
	AUTO(timeline_release) struct timeline timeline = { 0 };
	struct error *err = timeline_load(job->profile, &timeline);
	if (err)
		return err;
	AUTO(paths_release) struct paths paths = { 0 };
	paths_make(job, &paths);
	struct json_writer *json = &(struct json_writer){ &job->out->pending, .is_compact = true };
	AUTO_FREE char *command = summary_command(job->rec);
	json_open_object(json, NULL);
	json_put_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_put_text(json, "exporter", "sear " SEAR_VERSION);
	json_put_count(json, "activeProfileIndex", 0);
	json_put_text(json, "name", command);
	json_break(json, 0);
	json_open_object(json, "shared");
	write_frames(job, json);
	json_close(json);
	json_break(json, 0);
	json_open_array(json, "profiles");

	size_t sampled_threads = 0;
	array_for_each (samples, &timeline)
		sampled_threads += samples->count > 0;
	AUTO_FREE struct spelled_number *spelled = spell_numbers(job->labels.list.count);
	if (sampled_threads != 1)
		write_sum_of_threads(job, &paths, spelled, json);
	array_for_each (samples, &timeline) {
		if (!samples->count)
			continue;
		AUTO_FREE char *title = thread_title(job->rec, samples - timeline.items);
		if (sampled_threads > 1)
			json_break(json, 0);
		merge_repeats(&paths, samples);
		write_profile(job, &paths, spelled, title, samples, json);
	}
	json_close(json);
	json_end(json);
	return NULL;
}
