// pprof's profile.proto. Its ids must not be 0, so each is our index plus one.
#include "analysis/profile/summary.h"
#include "analysis/profile/thread_costs.h"
#include "base/pprof_fields.h"
#include "export/export.h"
#include "export/pool.h"
#include "export/protobuf.h"
#include "export/waiting.h"

struct pprof {
	struct export_job *job;
	struct intern_table strings;
	struct buffer message, inner;
};

static void add_text(struct pprof *pprof, struct buffer *message, unsigned field, const char *text)
{
	pb_number(message, field, pool_add(&pprof->strings, text));
}

static void end_message(struct pprof *pprof, unsigned field)
{
	pb_nest(&pprof->job->out->pending, field, &pprof->message);
	output_spill(pprof->job->out);
}

static void write_value_type(struct pprof *pprof, unsigned field, const char *type,
			     const char *unit)
{
	add_text(pprof, &pprof->message, VALUE_TYPE, type);
	add_text(pprof, &pprof->message, VALUE_UNIT, unit);
	end_message(pprof, field);
}

static void write_head(struct pprof *pprof)
{
	const struct recording *rec = pprof->job->rec;
	struct buffer *profile = &pprof->job->out->pending;
	bool is_time = pprof->job->profile->kind->cost_is_ns;
	bool is_size = text_equal(pprof->job->profile->kind->units, "bytes");
	write_value_type(pprof, PROFILE_SAMPLE_TYPE,
			 is_time ? "time" : pprof->job->profile->metric_name,
			 is_time   ? "nanoseconds"
			 : is_size ? "bytes"
				   : "count");
	if (recording_number(rec, FACT_PERIOD_NS)) {
		write_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		// pprof shows the last type unless it is told otherwise.
		bool has_waits = recording_number(rec, FACT_OFF_CPU);
		if (has_waits)
			write_value_type(pprof, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
		write_value_type(pprof, PROFILE_PERIOD_TYPE, has_waits ? "wall" : "cpu",
				 "nanoseconds");
		pb_number(profile, PROFILE_PERIOD, recording_number(rec, FACT_PERIOD_NS));
	}
	pb_number(profile, PROFILE_TIME, recording_number(rec, FACT_START_UNIX_NS));
	pb_number(profile, PROFILE_DURATION, recording_number(rec, FACT_WALL_NS));
	AUTO(summary_release) struct summary summary = { 0 };
	summary_make(pprof->job->profile, &summary);
	summary_add_tree_caveat(pprof->job->profile, &summary);
	array_for_each (line, &summary) {
		AUTO_FREE char *comment = string_format("%s: %s", line->label, line->text);
		add_text(pprof, profile, PROFILE_COMMENT, comment);
	}
}

static void write_mapping(struct pprof *pprof, uint32_t id)
{
	const struct recording *rec = pprof->job->rec;
	pb_number(&pprof->message, MAPPING_ID, id + 1);
	pb_number(&pprof->message, MAPPING_LIMIT, UINT64_MAX);
	add_text(pprof, &pprof->message, MAPPING_FILE,
		 recording_text(rec, rec->modules.items[id].path));
	add_text(pprof, &pprof->message, MAPPING_BUILD_ID,
		 recording_text(rec, rec->modules.items[id].build_id));
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		pb_number(&pprof->message, field, true);
	end_message(pprof, PROFILE_MAPPING);
}

// pprof takes the first mapping for the program, and ours come in the order of their first sample.
static void write_mappings(struct pprof *pprof)
{
	const struct recording *rec = pprof->job->rec;
	for (int libraries = 0; libraries < 2; libraries++) {
		for (uint32_t id = 0; id < rec->modules.count; id++) {
			const char *name = recording_module_name(rec, id);
			if ((name[0] == '[' || strstr(name, ".so")) == libraries)
				write_mapping(pprof, id);
		}
	}
}

static void write_functions(struct pprof *pprof)
{
	const struct export_job *job = pprof->job;
	array_for_each (label, &job->labels.list) {
		pb_number(&pprof->message, FUNCTION_ID, label - job->labels.list.items + 1);
		add_text(pprof, &pprof->message, FUNCTION_NAME, label->name);
		// pprof would demangle and shorten a name that equals its symbol.
		const char *symbol =
			recording_text(job->rec, job->rec->functions.items[label->function].symbol);
		add_text(pprof, &pprof->message, FUNCTION_SYMBOL,
			 text_equal(symbol, label->name) ? "" : symbol);
		add_text(pprof, &pprof->message, FUNCTION_FILE, label->file);
		pb_number(&pprof->message, FUNCTION_LINE, label->line);
		end_message(pprof, PROFILE_FUNCTION);
	}
}

static void add_line(struct pprof *pprof, uint32_t label, uint32_t line)
{
	pb_number(&pprof->inner, LINE_FUNCTION, label + 1);
	pb_number(&pprof->inner, LINE_NUMBER, line);
	pb_nest(&pprof->message, LOCATION_LINE, &pprof->inner);
}

// The labels that are no function get locations after the real ones.
static uint64_t location_of_label(const struct recording *rec, uint32_t label)
{
	return rec->locations.count + label + 1;
}

static void write_locations(struct pprof *pprof)
{
	const struct recording *rec = pprof->job->rec;
	for (uint32_t id = 0; id < rec->locations.count; id++) {
		pb_number(&pprof->message, LOCATION_ID, id + 1);
		pb_number(&pprof->message, LOCATION_MAPPING, rec->locations.items[id].module + 1);
		pb_number(&pprof->message, LOCATION_ADDRESS, rec->locations.items[id].address);
		uint32_t frame = rec->location_frames.items[id];
		do
			add_line(pprof, pprof->job->labels.of_frame[frame],
				 rec->frames.items[frame].line);
		while ((frame = rec->frames.items[frame].inlined_into));
		end_message(pprof, PROFILE_LOCATION);
	}
	for (uint32_t label = 0; label < LABEL_FIRST_ORDINARY; label++) {
		pb_number(&pprof->message, LOCATION_ID, location_of_label(rec, label));
		add_line(pprof, label, 0);
		end_message(pprof, PROFILE_LOCATION);
	}
}

static void add_label(struct pprof *pprof, struct buffer *labels, const char *key, const char *text,
		      uint64_t number)
{
	add_text(pprof, &pprof->inner, LABEL_KEY, key);
	if (text)
		add_text(pprof, &pprof->inner, LABEL_TEXT, text);
	else
		pb_number(&pprof->inner, LABEL_NUMBER, number);
	pb_nest(labels, SAMPLE_LABEL, &pprof->inner);
}

static void encode_labels(struct pprof *pprof, uint32_t thread_id, struct buffer *labels)
{
	struct recording *rec = pprof->job->rec;
	const struct thread *thread = &rec->threads.items[thread_id];
	struct origin origin = recording_origin(rec, thread->process);
	const struct {
		const char *key, *text;
		uint64_t number;
	} built_in[] = {
		{ "thread", recording_text(rec, thread->name) },
		{ "tid", NULL, thread->tid },
		{ "pid", NULL, rec->processes.items[thread->process].pid },
		{ "host", recording_text(rec, origin.host) },
	};
	// pprof would count a sample once for each value of a key, so a user's label replaces the
	// built-in one with the same key.
	bool replaced[COUNT_OF(built_in)] = { false };
	AUTO_FREE char *pairs = string_copy(recording_text(rec, origin.labels));
	for (char *rest = pairs, *key, *value; origin_next_label(&rest, &key, &value);) {
		add_label(pprof, labels, key, value, 0);
		for (size_t i = 0; i < COUNT_OF(built_in); i++)
			replaced[i] |= text_equal(key, built_in[i].key);
	}
	for (size_t i = 0; i < COUNT_OF(built_in); i++)
		if (!replaced[i])
			add_label(pprof, labels, built_in[i].key, built_in[i].text,
				  built_in[i].number);
}

static void encode_stack(const struct recording *rec, uint32_t stack, struct buffer *out)
{
	out->count = 0;
	if (stack < STACK_END_COUNT)
		buffer_add_varint(out, location_of_label(rec, 0));
	for (; stack >= STACK_END_COUNT; stack = rec->stacks.items[stack].parent)
		buffer_add_varint(out, rec->stacks.items[stack].location + 1);
	if (stack_end_has_label(stack))
		buffer_add_varint(out, location_of_label(rec, label_of_stack_end(stack)));
}

static int by_stack(const void *left, const void *right)
{
	return COMPARE(((const struct thread_cost *)left)->stack,
		       ((const struct thread_cost *)right)->stack);
}

static bool stack_is_wait(const struct recording *rec, uint32_t stack)
{
	return stack >= STACK_END_COUNT &&
	       frame_is_wait(rec, rec->location_frames.items[rec->stacks.items[stack].location]);
}

static void write_samples(struct pprof *pprof, struct thread_costs *costs)
{
	// Sorting lets the threads with the same stack share its encoding, and similar stacks
	// compress well side by side.
	array_sort(costs, by_stack);
	AUTO_BUFFER struct buffer locations = { 0 };
	const struct recording *rec = pprof->job->rec;
	uint64_t period_ns = recording_number(rec, FACT_PERIOD_NS);
	bool has_waits = period_ns && recording_number(rec, FACT_OFF_CPU);
	AUTO_FREE struct buffer *labels = must_zalloc(rec->threads.count, sizeof(*labels));
	array_for_each (cost, costs) {
		if (!labels[cost->thread].count)
			encode_labels(pprof, cost->thread, &labels[cost->thread]);
		if (cost == costs->items || cost[-1].stack != cost->stack)
			encode_stack(rec, cost->stack, &locations);
		pb_bytes(&pprof->message, SAMPLE_LOCATIONS, locations.items, locations.count);
		buffer_add_varint(&pprof->inner, cost->cost);
		uint64_t time_ns = cost->cost * period_ns;
		if (has_waits)
			buffer_add_varint(&pprof->inner,
					  stack_is_wait(rec, cost->stack) ? 0 : time_ns);
		if (period_ns)
			buffer_add_varint(&pprof->inner, time_ns);
		pb_nest(&pprof->message, SAMPLE_VALUES, &pprof->inner);
		buffer_add(&pprof->message, labels[cost->thread].items, labels[cost->thread].count);
		end_message(pprof, PROFILE_SAMPLE);
	}
	for (size_t i = 0; i < rec->threads.count; i++)
		free(labels[i].items);
}

struct error *pprof_write(struct export_job *job)
{
	AUTO_ARRAY struct thread_costs costs = { 0 };
	struct error *err = thread_costs_load(job->file, &job->options->filter, NULL, true, &costs);
	if (err)
		return err;
	struct pprof pprof = { job };
	write_head(&pprof);
	write_mappings(&pprof);
	write_functions(&pprof);
	write_locations(&pprof);
	write_samples(&pprof, &costs);
	for (size_t id = 0; id < intern_count(&pprof.strings); id++) {
		struct interned text = intern_get(&pprof.strings, id);
		pb_bytes(&job->out->pending, PROFILE_STRING, text.bytes, text.size);
		output_spill(job->out);
	}
	intern_release(&pprof.strings);
	free(pprof.message.items);
	free(pprof.inner.items);
	return NULL;
}
