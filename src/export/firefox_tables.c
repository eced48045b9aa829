#include "export/firefox_tables.h"

#include "analysis/categories.h"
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
	uint32_t prefix; // plus one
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

static void begin_table(struct output *out, const char *name)
{
	buffer_format(&out->pending, "\"%s\":{", name);
}

static void end_table(struct output *out, size_t length)
{
	buffer_format(&out->pending, "\"length\":%zu},\n", length);
}

static void write_falses(struct output *out, const char *name, size_t count)
{
	buffer_format(&out->pending, "\"%s\":[", name);
	for (size_t i = 0; i < count; i++)
		buffer_add_text(&out->pending, i ? ",false" : "false");
	buffer_add_text(&out->pending, "],");
}

static int64_t or_null(uint64_t value)
{
	return value ? (int64_t)value : JSON_NULL;
}

// The viewer keeps addresses in 32 bits, which leaves out the kernel and code with no file.
static int64_t address_in(const struct recording *rec, uint32_t module, uint64_t address)
{
	return rec->modules.items[module].kind == MODULE_ELF && address <= INT32_MAX
		       ? (int64_t)address
		       : -1;
}

static void write_stacks_and_frames(const struct tables *t, struct output *out)
{
	const struct firefox_stack *stacks = t->stacks.items;
	begin_table(out, "stackTable");
	JSON_COLUMN(out, "frame", t->stacks.count, stacks[i].frame);
	JSON_COLUMN(out, "prefixOffset", t->stacks.count,
		    stacks[i].prefix ? i + 1 - stacks[i].prefix : 0);
	end_table(out, t->stacks.count);

	const struct recording *rec = t->job->rec;
	const struct location *locations = rec->locations.items;
	const struct firefox_frame *frames = t->frames.items;
	size_t count = t->frames.count;
	begin_table(out, "frameTable");
	JSON_COLUMN(out, "func", count, frames[i].label);
	JSON_COLUMN(out, "address", count,
		    address_in(rec, locations[frames[i].location].module,
			       locations[frames[i].location].address));
	JSON_COLUMN(out, "lib", count, (int64_t)locations[frames[i].location].module - 1);
	JSON_COLUMN(out, "inlineDepth", count, frames[i].inline_depth);
	JSON_COLUMN(out, "nativeSymbol", count,
		    rec->functions.items[frames[i].physical].module
			    ? (int64_t)frames[i].physical - 1
			    : JSON_NULL);
	JSON_COLUMN(out, "category", count, frames[i].category);
	JSON_COLUMN(out, "subcategory", count, 0);
	JSON_COLUMN(out, "line", count, or_null(frames[i].line));
	JSON_COLUMN(out, "column", count, JSON_NULL);
	JSON_COLUMN(out, "innerWindowID", count, JSON_NULL);
	JSON_COLUMN(out, "originalLocation", count, JSON_NULL);
	end_table(out, count);
}

static void write_functions(struct tables *t, struct output *out)
{
	const struct recording *rec = t->job->rec;
	const struct label *labels = t->job->labels.list.items;
	size_t count = t->job->labels.list.count;
	begin_table(out, "funcTable");
	JSON_COLUMN(out, "name", count, pool_add(&t->strings, labels[i].name));
	JSON_COLUMN(out, "resource", count,
		    (int64_t)rec->functions.items[labels[i].function].module - 1);
	JSON_COLUMN(out, "source", count,
		    *labels[i].file ? (int64_t)pool_add(&t->sources, labels[i].file) - 1
				    : JSON_NULL);
	JSON_COLUMN(out, "lineNumber", count, or_null(labels[i].line));
	JSON_COLUMN(out, "columnNumber", count, JSON_NULL);
	JSON_COLUMN(out, "originalLocation", count, JSON_NULL);
	write_falses(out, "isJS", count);
	write_falses(out, "relevantForJS", count);
	end_table(out, count);

	const struct function *functions = rec->functions.items + 1;
	bool raw = t->job->options->names == NAMES_RAW;
	count = rec->functions.count - 1;
	begin_table(out, "nativeSymbols");
	JSON_COLUMN(out, "libIndex", count, MAX(functions[i].module, 1) - 1);
	JSON_COLUMN(out, "address", count,
		    MAX(address_in(rec, functions[i].module, functions[i].address), 0));
	JSON_COLUMN(out, "name", count,
		    pool_add(&t->strings,
			     recording_text(rec, raw ? functions[i].symbol : functions[i].name)));
	JSON_COLUMN(out, "functionSize", count, or_null(MIN(functions[i].size, INT32_MAX)));
	end_table(out, count);
}

static void write_files(struct tables *t, struct output *out)
{
	const struct recording *rec = t->job->rec;
	size_t count = rec->modules.count - 1;
	begin_table(out, "resourceTable");
	JSON_COLUMN(out, "name", count, pool_add(&t->strings, recording_module_name(rec, i + 1)));
	JSON_COLUMN(out, "host", count, JSON_NULL);
	JSON_COLUMN(out, "type", count, 1);
	end_table(out, count);

	count = intern_count(&t->sources) - 1;
	begin_table(out, "sources");
	JSON_COLUMN(out, "filename", count,
		    intern_text(&t->strings, intern_get(&t->sources, i + 1).bytes));
	JSON_COLUMN(out, "id", count, JSON_NULL);
	JSON_COLUMN(out, "content", count, JSON_NULL);
	JSON_COLUMN(out, "sourceMapURL", count, JSON_NULL);
	JSON_COLUMN(out, "startLine", count, 1);
	JSON_COLUMN(out, "startColumn", count, 1);
	end_table(out, count);
	buffer_add_text(
		&out->pending,
		"\"sourceLocationTable\":{\"source\":[],\"line\":[],\"column\":[],\"length\":0},\n");
}

uint32_t *firefox_write_shared(struct export_job *job)
{
	struct tables t = { job, categorize_functions(job->rec) };
	uint32_t *rows = build_stacks(&t);
	struct output *out = job->out;
	buffer_add_char(&out->pending, '{');
	write_stacks_and_frames(&t, out);
	write_functions(&t, out);
	write_files(&t, out);
	buffer_add_text(&out->pending, "\"stringArray\":[");
	for (size_t id = 0; id < intern_count(&t.strings); id++) {
		buffer_repeat(&out->pending, ',', id > 0);
		text_add_json(&out->pending, intern_get(&t.strings, id).bytes);
		output_spill(out);
	}
	buffer_add_text(&out->pending, "]}");
	intern_release(&t.strings);
	intern_release(&t.sources);
	map_release(&t.frame_of);
	free(t.categories);
	free(t.frames.items);
	free(t.stacks.items);
	return rows;
}
