// The Firefox Profiler's processed format, as samply, Lean and the viewer itself write it. Its
// versions move tables between each thread and `shared`, so each is sought in both.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "import/firefox_libraries.h"
#include "import/import.h"
#include "import/metrics.h"

#define MAX_NUMBER 1e19

struct conversion {
	struct recording *rec;
	struct named_profile profile;
	const json_t *root, *shared, *thread;
	ARRAY(uint32_t) modules;	 // by library; 0 until it is used
	struct map lacks_names;		 // by module
	ARRAY(uint32_t) stacks;		 // by row of the stack table
	const json_t *stack_table;	 // that those belong to
	struct intern_table process_ids; // an id is a row
	uint64_t negative_weight;	 // Lean writes some where two spans overlap
	const char *weight_type, *damage;
	bool is_from_lean;
};

static const char *skip_to_json(const struct import_source *source)
{
	const char *text = text_after_bom(source->bytes);
	return text + strspn(text, " \t\r\n");
}

bool firefox_recognizes(const struct import_source *source)
{
	static const char *const keys[] = { "\"preprocessedProfileVersion\"",
					    "\"stackTable\"",
					    "\"frameTable\"",
					    "\"funcTable\"",
					    "\"stringArray\"",
					    "\"threads\":[{" };
	const char *text = skip_to_json(source);
	// Accept a profile that starts with a comment, so that the parser can report that this is
	// not JSON.
	if (*text == '/' || *text == '#')
		return strstr(text, keys[0]);
	for (size_t i = 0; *text == '{' && i < COUNT_OF(keys); i++)
		if (strstr(text, keys[i]))
			return true;
	return false;
}

static const json_t *table_named(const struct conversion *c, const char *name)
{
	return json_object_get(c->thread, name) ?: json_object_get(c->shared, name);
}

static const json_t *cell(const json_t *table, const char *column, int64_t row)
{
	return row < 0 ? NULL : json_array_get(json_object_get(table, column), row);
}

// -1 for null, or if there is none.
static int64_t index_at(const json_t *table, const char *column, int64_t row)
{
	const json_t *value = cell(table, column, row);
	double number = json_is_number(value) ? json_number_value(value) : -1;
	return number >= 0 && number < (double)INT64_MAX ? (int64_t)number : -1;
}

static const char *string_at(const struct conversion *c, const json_t *table, const char *column,
			     int64_t row)
{
	int64_t index = index_at(table, column, row);
	const json_t *strings = table_named(c, "stringArray") ?: table_named(c, "stringTable");
	return index < 0 ? "" : json_string_value(json_array_get(strings, index)) ?: "";
}

static uint64_t whole_number(double number)
{
	return number > 0 && number < MAX_NUMBER ? (uint64_t)(number + 0.5) : 0;
}

static uint32_t module_of(struct conversion *c, int64_t frame, int64_t function)
{
	int64_t index = index_at(table_named(c, "frameTable"), "lib", frame);
	if (index < 0)
		index = index_at(table_named(c, "resourceTable"), "lib",
				 index_at(table_named(c, "funcTable"), "resource", function));
	const json_t *library = cell(c->root, "libs", index);
	if (!library)
		return 0;
	array_extend(&c->modules, (size_t)index + 1);
	if (!c->modules.items[index])
		c->modules.items[index] = firefox_library_add(c->rec, library);
	return c->modules.items[index];
}

static const char *file_of(const struct conversion *c, int64_t function)
{
	const json_t *functions = table_named(c, "funcTable");
	const char *file = string_at(c, functions, "fileName", function);
	return *file ? file
		     : string_at(c, table_named(c, "sources"), "filename",
				 index_at(functions, "source", function));
}

static bool is_bare_address(const char *name)
{
	return text_starts_with(name, "0x") &&
	       !name[2 + strspn(name + 2, "0123456789abcdefABCDEF")];
}

// Lean names a span by its class, a colon, and a message that may be empty or many lines of source.
static char *on_one_line(const char *name)
{
	static const char spaces[] = " \t\r\n";
	struct buffer out = { 0 };
	while (*(name += strspn(name, spaces))) {
		size_t length = strcspn(name, spaces);
		buffer_repeat(&out, ' ', out.count > 0);
		buffer_add(&out, name, length);
		name += length;
	}
	out.count -= out.count && out.items[out.count - 1] == ':';
	return buffer_take_text(&out);
}

// An inlined call is a stack node of its own in the Firefox format, but part of its caller's
// location in a recording.
static uint32_t add_stack(struct conversion *c, uint32_t parent, int64_t row)
{
	struct recording *rec = c->rec;
	const json_t *frames = table_named(c, "frameTable");
	const json_t *functions = table_named(c, "funcTable");
	int64_t function = index_at(frames, "func", row);
	if (index_at(functions, "name", function) < 0)
		c->damage = "a stack refers to a frame that it lacks";
	int64_t address = index_at(frames, "address", row);
	struct location location = { module_of(c, row, function), MAX(address, 0) };
	const char *name = string_at(c, functions, "name", function);
	if (location.module && address >= 0 && is_bare_address(name)) {
		*map_slot(&c->lacks_names, location.module) = 1;
		return named_stack(&c->profile, parent, named_bare_location(&c->profile, location));
	}
	AUTO_FREE char *one_line = c->is_from_lean ? on_one_line(name) : NULL;
	name = one_line ?: name;
	const char *file = file_of(c, function);
	struct frame frame = { named_function(&c->profile, location.module, name, file,
					      MAX(index_at(functions, "lineNumber", function), 0)),
			       .line = MAX(index_at(frames, "line", row), 0) };
	frame.file = recording_intern(rec, file);
	if (index_at(frames, "inlineDepth", row) > 0 && parent >= STACK_END_COUNT) {
		frame.inlined_into = rec->location_frames.items[rec->stacks.items[parent].location];
		parent = rec->stacks.items[parent].parent;
	}
	return named_stack(&c->profile, parent,
			   named_location(&c->profile, location, named_frame(&c->profile, frame)));
}

static void add_stacks(struct conversion *c)
{
	const json_t *table = table_named(c, "stackTable");
	if (table == c->stack_table)
		return;
	c->stack_table = table;
	c->stacks.count = 0;
	int64_t count = (int64_t)json_array_size(json_object_get(table, "frame"));
	for (int64_t row = 0; row < count && !c->damage; row++) {
		int64_t offset = index_at(table, "prefixOffset", row);
		int64_t prefix = offset > 0 ? row - offset : index_at(table, "prefix", row);
		if (prefix >= row || offset > row)
			c->damage = "a stack comes before its caller";
		else
			array_push(&c->stacks,
				   add_stack(c,
					     prefix < 0 ? STACK_COMPLETE : c->stacks.items[prefix],
					     index_at(table, "frame", row)));
	}
}

// An id is a number or a string.
static char *id_text(const json_t *id)
{
	return json_is_string(id) ? string_copy(json_string_value(id))
				  : string_format("%.0f", json_number_value(id));
}

static uint32_t add_thread(struct conversion *c)
{
	struct recording *rec = c->rec;
	AUTO_FREE char *pid = id_text(json_object_get(c->thread, "pid"));
	AUTO_FREE char *tid = id_text(json_object_get(c->thread, "tid"));
	struct thread thread = { strtoul(tid, NULL, 10),
				 intern_text(&c->process_ids, *pid ? pid : "0"),
				 recording_intern(rec, json_text_at(c->thread, "name")) };
	// Lean gives no ids, but names each worker by its own.
	if (c->is_from_lean && !thread.tid &&
	    !json_is_true(json_object_get(c->thread, "isMainThread")))
		thread.tid = strtoul(json_text_at(c->thread, "name"), NULL, 10);
	text_id program = recording_intern(rec, json_text_at(c->thread, "processName"));
	if (thread.process == rec->processes.count)
		array_push(&rec->processes,
			   (struct process){ strtoul(pid, NULL, 10), 0, program ?: thread.name });
	return array_push(&rec->threads, thread);
}

// Returns what a weight is multiplied by.
static double settle_metric(struct conversion *c, const char *weight_type)
{
	weight_type = *weight_type ? weight_type : "samples";
	bool is_time = text_equal(weight_type, "tracing-ms");
	const char *metric = is_time ? "nanoseconds" : weight_type;
	if (!c->weight_type && !metric_add(c->rec, metric, metric))
		c->damage = "its weights are of an unknown type";
	if (c->weight_type && !text_equal(c->weight_type, weight_type))
		c->damage = "its threads weigh their samples in different units";
	c->weight_type = weight_type;
	return is_time ? NS_PER_MS : 1;
}

static void add_samples(struct conversion *c)
{
	const json_t *samples = json_object_get(c->thread, "samples");
	int64_t count = (int64_t)json_array_size(json_object_get(samples, "stack"));
	if (!count)
		return;
	add_stacks(c);
	uint32_t thread = add_thread(c);
	double scale = settle_metric(c, json_text_at(samples, "weightType"));
	double time_ms = 0;
	for (int64_t row = 0; row < count && !c->damage; row++) {
		const json_t *delta = cell(samples, "timeDeltas", row);
		time_ms = delta ? time_ms + json_number_value(delta)
				: json_number_value(cell(samples, "time", row));
		const json_t *given = cell(samples, "weight", row);
		double weight = json_is_number(given) ? json_number_value(given) : 1;
		int64_t stack = index_at(samples, "stack", row);
		// Lean stamps a stretch of time with its end, and a recording with its start.
		double start_ms = time_ms - (c->is_from_lean ? weight : 0);
		if (stack >= (int64_t)c->stacks.count)
			c->damage = "a sample refers to a stack that it lacks";
		else if (weight * scale <= -1)
			c->negative_weight += whole_number(-weight * scale);
		else if (stack >= 0 && whole_number(weight * scale))
			named_sample(&c->profile, (uint64_t[]){ whole_number(start_ms * NS_PER_MS),
								thread, c->stacks.items[stack],
								whole_number(weight * scale) });
	}
}

static void describe(struct conversion *c, const json_t *meta)
{
	struct recording *rec = c->rec;
	recording_add_fact(rec, FACT_KIND, "sample");
	if (*json_text_at(meta, "product"))
		recording_add_fact(rec, FACT_ARGUMENT, json_text_at(meta, "product"));
	if (c->negative_weight)
		recording_add_note(rec,
				   "Negative weights are left out, so the total is %" PRIu64
				   " %s above the file's.",
				   c->negative_weight, recording_fact(rec, FACT_METRIC));
	if (text_equal(c->weight_type, "samples"))
		recording_set_number(
			rec, FACT_PERIOD_NS,
			whole_number(json_number_value(json_object_get(meta, "interval")) *
				     NS_PER_MS));
}

static struct error *convert(struct conversion *c, const struct import_source *source)
{
	const json_t *meta = json_object_get(c->root, "meta");
	const json_t *threads = json_object_get(c->root, "threads");
	if (!json_object_get(meta, "preprocessedProfileVersion") || !json_is_array(threads))
		return error_advise(
			error_new("it is not in the Firefox Profiler's processed format"),
			"open it in that viewer, and download it from there");
	c->is_from_lean = text_equal(json_text_at(meta, "product"), "lean") &&
			  !json_number_value(json_object_get(meta, "interval"));
	c->profile.weights_are_spans = c->is_from_lean;
	c->shared = json_object_get(c->root, "shared");
	for (size_t i = 0; i < json_array_size(threads) && !c->damage; i++) {
		c->thread = json_array_get(threads, i);
		add_samples(c);
	}
	if (c->damage)
		return error_new("%s", c->damage);
	if (!c->weight_type)
		settle_metric(c, "");
	describe(c, meta);
	for (size_t i = 0; i < c->modules.count; i++)
		if (map_get(&c->lacks_names, c->modules.items[i]))
			firefox_library_find(&c->profile, c->modules.items[i],
					     cell(c->root, "libs", (int64_t)i), source->mtime_ns);
	return NULL;
}

struct error *firefox_read(const struct import_source *source, struct recording *rec,
			   struct output *out)
{
	const char *text = skip_to_json(source);
	json_error_t problem;
	json_t *root = json_loadb(text, source->size - (text - source->bytes),
				  JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
	if (!root && json_error_code(&problem) == json_error_stack_overflow)
		return error_advise(
			error_new(
				"cannot import %s: its JSON is nested past the limit of %d levels",
				source->path, JSON_PARSER_MAX_DEPTH),
			"no profile is that deep; copy it again, or profile again");
	if (!root)
		return error_advise(
			error_new(
				"cannot import %s: its JSON is damaged in line %d, at byte %d: %s",
				source->path, problem.line, problem.position, problem.text),
			"copy it again, or profile again");
	struct conversion c = { rec, named_profile_init(rec), root };
	struct error *err = convert(&c, source);
	json_decref(root);
	err = err ?: named_profile_write(&c.profile, out);
	named_profile_release(&c.profile);
	free(c.modules.items);
	free(c.stacks.items);
	map_release(&c.lacks_names);
	intern_release(&c.process_ids);
	return err ? error_wrap(err, "cannot import %s", source->path) : NULL;
}
