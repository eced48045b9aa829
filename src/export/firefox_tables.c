#include "export/firefox_tables.h"

#include "analysis/profile/categories.h"
#include "export/pool.h"

// The functions are the job's labels, and the libraries and resources are the modules.
struct firefox_frame {
	uint32_t location, label, line;
	uint32_t physical; // the function whose code it is
	uint16_t inline_depth;
	uint8_t category;
};

struct firefox_stack {
	uint32_t frame;
	uint32_t prefix; // the row of the caller's stack plus one, or 0
};

struct tables {
	struct export_job *job;
	uint8_t *categories; // by function
	ARRAY(struct firefox_frame) frames;
	struct map frame_of; // by location, inline depth and category; plus one
	ARRAY(struct firefox_stack) stacks;
	struct intern_table strings, sources;
};

// Returns the new row, plus one.
static uint32_t add_stack(struct tables *t, uint32_t prefix, struct firefox_frame frame)
{
	uint64_t variant = frame.location
				   ? (uint64_t)frame.inline_depth * CATEGORY_COUNT + frame.category
				   : frame.label;
	uint32_t *index = map_slot(&t->frame_of, map_pair(frame.location, variant));
	if (!*index)
		*index = array_push(&t->frames, frame) + 1;
	return array_push(&t->stacks, (struct firefox_stack){ *index - 1, prefix }) + 1;
}

static uint32_t add_location(struct tables *t, uint32_t prefix, uint32_t location,
			     uint32_t frame_id, struct firefox_frame *last)
{
	const struct frame *frame = &t->job->rec->frames.items[frame_id];
	enum category caller = prefix ? t->frames.items[t->stacks.items[prefix - 1].frame].category
				      : CATEGORY_UNNAMED;
	*last = (struct firefox_frame){
		.location = location,
		.label = t->job->labels.of_frame[frame_id],
		.line = frame->line,
		.physical = frame->inlined_into ? last->physical : frame->function,
		.inline_depth = frame->inlined_into ? last->inline_depth + 1 : 0,
		.category = category_below(caller, t->categories[frame->function]),
	};
	return add_stack(t, prefix, *last);
}

// Only the stacks that a sample has, and their callers, get rows.
static uint32_t *build_stacks(struct tables *t)
{
	const struct recording *rec = t->job->rec;
	const uint64_t *costs = t->job->profile->stack_costs;
	AUTO_FREE bool *needed = must_zalloc(rec->stacks.count, sizeof(bool));
	for (size_t id = rec->stacks.count; id-- > STACK_END_COUNT;)
		needed[rec->stacks.items[id].parent] |= needed[id] |= costs[id] > 0;

	uint32_t *rows = must_zalloc(rec->stacks.count, sizeof(uint32_t));
	for (size_t end = STACK_INFERRED; end < STACK_END_COUNT; end++)
		if (stack_end_has_label(end) && (needed[end] || costs[end]))
			rows[end] = add_stack(
				t, 0, (struct firefox_frame){ .label = label_of_stack_end(end) });
	AUTO_ARRAY ARRAY(uint32_t) chain = { 0 };
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		const struct stack_node *node = &rec->stacks.items[id];
		if (!needed[id])
			continue;
		uint32_t frame = rec->location_frames.items[node->location];
		do
			array_push(&chain, frame);
		while ((frame = rec->frames.items[frame].inlined_into));
		struct firefox_frame last = { 0 };
		for (rows[id] = rows[node->parent]; chain.count;)
			rows[id] = add_location(t, rows[id], node->location,
						chain.items[--chain.count], &last);
	}
	for (size_t id = 0; id < rec->stacks.count; id++) {
		if (id < STACK_END_COUNT && costs[id])
			rows[id] = add_stack(t, rows[id], (struct firefox_frame){ 0 });
		rows[id]--;
	}
	return rows;
}

static void end_table(struct json_writer *json, size_t length)
{
	json_put_count(json, "length", length);
	json_close(json);
	json_break(json, 0);
}

void firefox_put_empty_table(struct json_writer *json, const char *name, const char *const *columns)
{
	json_open_object(json, name);
	for (; *columns; columns++)
		json_put_texts(json, *columns, NULL, 0);
	json_put_count(json, "length", 0);
	json_close(json);
}

static int64_t or_null(uint64_t value)
{
	return value ? (int64_t)value : NO_VALUE;
}

// The viewer keeps addresses in 32 bits, which leaves out the kernel and code with no file.
static int64_t address_in(const struct recording *rec, uint32_t module, uint64_t address)
{
	return rec->modules.items[module].kind == MODULE_ELF && address <= INT32_MAX
		       ? (int64_t)address
		       : -1;
}

static void write_stacks_and_frames(const struct tables *t, struct json_writer *json)
{
	const struct firefox_stack *stacks = t->stacks.items;
	json_open_object(json, "stackTable");
	PUT_COLUMN(t->job, json, "frame", t->stacks.count, stacks[i].frame);
	PUT_COLUMN(t->job, json, "prefixOffset", t->stacks.count,
		   stacks[i].prefix ? i + 1 - stacks[i].prefix : 0);
	end_table(json, t->stacks.count);

	const struct recording *rec = t->job->rec;
	const struct location *locations = rec->locations.items;
	const struct firefox_frame *frames = t->frames.items;
	size_t count = t->frames.count;
	json_open_object(json, "frameTable");
	PUT_COLUMN(t->job, json, "func", count, frames[i].label);
	PUT_COLUMN(t->job, json, "address", count,
		   address_in(rec, locations[frames[i].location].module,
			      locations[frames[i].location].address));
	PUT_COLUMN(t->job, json, "lib", count, (int64_t)locations[frames[i].location].module - 1);
	PUT_COLUMN(t->job, json, "inlineDepth", count, frames[i].inline_depth);
	PUT_COLUMN(t->job, json, "nativeSymbol", count,
		   rec->functions.items[frames[i].physical].module ? (int64_t)frames[i].physical - 1
								   : NO_VALUE);
	PUT_COLUMN(t->job, json, "category", count, frames[i].category);
	PUT_COLUMN(t->job, json, "subcategory", count, 0);
	PUT_COLUMN(t->job, json, "line", count, or_null(frames[i].line));
	PUT_COLUMN(t->job, json, "column", count, NO_VALUE);
	PUT_COLUMN(t->job, json, "innerWindowID", count, NO_VALUE);
	PUT_COLUMN(t->job, json, "originalLocation", count, NO_VALUE);
	end_table(json, count);
}

static void write_functions(struct tables *t, struct json_writer *json)
{
	const struct recording *rec = t->job->rec;
	const struct label *labels = t->job->labels.list.items;
	size_t count = t->job->labels.list.count;
	json_open_object(json, "funcTable");
	PUT_COLUMN(t->job, json, "name", count, pool_add(&t->strings, labels[i].name));
	PUT_COLUMN(t->job, json, "resource", count,
		   (int64_t)rec->functions.items[labels[i].function].module - 1);
	PUT_COLUMN(t->job, json, "source", count,
		   *labels[i].file ? (int64_t)pool_add(&t->sources, labels[i].file) - 1 : NO_VALUE);
	PUT_COLUMN(t->job, json, "lineNumber", count, or_null(labels[i].line));
	PUT_COLUMN(t->job, json, "columnNumber", count, NO_VALUE);
	PUT_COLUMN(t->job, json, "originalLocation", count, NO_VALUE);
	JSON_PUT_ARRAY(json, "isJS", count, json_put_bool(json, NULL, false));
	JSON_PUT_ARRAY(json, "relevantForJS", count, json_put_bool(json, NULL, false));
	end_table(json, count);

	const struct function *functions = rec->functions.items + 1;
	bool raw = t->job->options->names == NAMES_RAW;
	count = rec->functions.count - 1;
	json_open_object(json, "nativeSymbols");
	PUT_COLUMN(t->job, json, "libIndex", count, MAX(functions[i].module, 1) - 1);
	PUT_COLUMN(t->job, json, "address", count,
		   MAX(address_in(rec, functions[i].module, functions[i].address), 0));
	PUT_COLUMN(t->job, json, "name", count,
		   pool_add(&t->strings,
			    recording_text(rec, raw ? functions[i].symbol : functions[i].name)));
	PUT_COLUMN(t->job, json, "functionSize", count, or_null(MIN(functions[i].size, INT32_MAX)));
	end_table(json, count);
}

static void write_files(struct tables *t, struct json_writer *json)
{
	const struct recording *rec = t->job->rec;
	size_t count = rec->modules.count - 1;
	json_open_object(json, "resourceTable");
	PUT_COLUMN(t->job, json, "name", count,
		   pool_add(&t->strings, recording_module_name(rec, i + 1)));
	PUT_COLUMN(t->job, json, "host", count, NO_VALUE);
	PUT_COLUMN(t->job, json, "type", count, 1);
	end_table(json, count);

	count = intern_count(&t->sources) - 1;
	json_open_object(json, "sources");
	PUT_COLUMN(t->job, json, "filename", count,
		   intern_text(&t->strings, intern_get(&t->sources, i + 1).bytes));
	PUT_COLUMN(t->job, json, "id", count, NO_VALUE);
	PUT_COLUMN(t->job, json, "content", count, NO_VALUE);
	PUT_COLUMN(t->job, json, "sourceMapURL", count, NO_VALUE);
	PUT_COLUMN(t->job, json, "startLine", count, 1);
	PUT_COLUMN(t->job, json, "startColumn", count, 1);
	end_table(json, count);
	firefox_put_empty_table(json, "sourceLocationTable",
				(const char *[]){ "source", "line", "column", NULL });
}

uint32_t *firefox_write_shared(struct export_job *job, struct json_writer *json)
{
	struct tables t = { job, categorize_functions(job->rec) };
	uint32_t *rows = build_stacks(&t);
	json_open_object(json, "shared");
	write_stacks_and_frames(&t, json);
	write_functions(&t, json);
	write_files(&t, json);
	json_break(json, 0);
	json_open_array(json, "stringArray");
	for (size_t id = 0; id < intern_count(&t.strings); id++) {
		json_put_text(json, NULL, intern_get(&t.strings, id).bytes);
		output_spill(job->out);
	}
	json_close(json);
	json_close(json);
	intern_release(&t.strings);
	intern_release(&t.sources);
	map_release(&t.frame_of);
	free(t.categories);
	free(t.frames.items);
	free(t.stacks.items);
	return rows;
}
