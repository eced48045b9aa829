// pprof's profile.proto.
#include <inttypes.h>

#include "base/pprof_fields.h"
#include "base/text.h"
#include "elf/search.h"
#include "import/import.h"
#include "import/metrics.h"
#include "import/named_profile.h"
#include "import/pprof_dropping.h"
#include "import/protobuf_reader.h"

enum { CONVINCING_FIELD_COUNT = 100, LARGEST_LIKELY_FIELD = 31 };

struct message_list {
	struct cursor *items;
	size_t count, capacity;
};

// What drop_frames leaves of a location. Its callees go in either case.
enum remainder { ALL_LINES, OUTER_LINES, NO_LINE };

struct conversion {
	struct recording *rec;
	struct named_profile profile;
	struct cursor file;
	struct message_list messages[PROFILE_STRING + 1]; // by field number
	struct string_list strings;
	struct map mapping_by_id, function_by_id; // an index into the messages, plus one
	struct map location_by_id;		  // a row
	struct map module_of;			  // by mapping id and whether it has names
	struct map thread_by_name;
	struct dropping dropping;
	struct map remainder_by_id; // of locations
	ARRAY(uint32_t) columns;    // by sample type; 0 if it is left out
	uint64_t negative_values;
	const char *damage;
};

static bool is_value_type(struct cursor message)
{
	for (struct proto_field field; proto_next(&message, &field);)
		if (field.wire != WIRE_VARINT || field.number > VALUE_UNIT)
			return false;
	return !message.overrun;
}

bool pprof_recognizes(const struct import_source *source)
{
	struct cursor c = cursor_over(source->bytes, source->size);
	size_t count = 0;
	bool has_type = false;
	for (struct proto_field field; count < CONVINCING_FIELD_COUNT && proto_next(&c, &field);
	     count++) {
		if (!field.number || field.number > LARGEST_LIKELY_FIELD ||
		    (field.number <= PROFILE_STRING && field.wire != WIRE_BYTES) ||
		    (field.number == PROFILE_SAMPLE_TYPE && !is_value_type(field.bytes)))
			return false;
		has_type |= field.number == PROFILE_SAMPLE_TYPE && cursor_left(&field.bytes);
	}
	return has_type ||
	       (count == CONVINCING_FIELD_COUNT && memchr(source->bytes, 0, source->size));
}

static const char *text_of(struct conversion *c, struct cursor message, uint64_t number)
{
	uint64_t index = proto_number(message, number);
	if (index < c->strings.count)
		return c->strings.items[index];
	c->damage = "it refers to a string that it lacks";
	return "";
}

static struct cursor message_by_id(struct conversion *c, const struct map *by_id, int kind,
				   uint64_t id)
{
	uint32_t index = map_get(by_id, id);
	if (!index && id)
		c->damage = "it refers to a function or mapping that it lacks";
	return index ? c->messages[kind].items[index - 1] : cursor_over(NULL, 0);
}

static void gather(struct conversion *c)
{
	struct cursor rest = c->file;
	for (struct proto_field field; proto_next(&rest, &field);) {
		if (field.number > PROFILE_STRING)
			continue;
		uint32_t index = array_push(&c->messages[field.number], field.bytes);
		if (field.number == PROFILE_STRING)
			array_push(&c->strings, string_copy_n((const char *)field.bytes.at,
							      cursor_left(&field.bytes)));
		else if (field.number == PROFILE_MAPPING)
			*map_slot(&c->mapping_by_id, proto_number(field.bytes, MAPPING_ID)) =
				index + 1;
		else if (field.number == PROFILE_FUNCTION)
			*map_slot(&c->function_by_id, proto_number(field.bytes, FUNCTION_ID)) =
				index + 1;
	}
	if (rest.overrun || !c->strings.count || !c->messages[PROFILE_SAMPLE_TYPE].count)
		c->damage = "it is cut short";
}

// The first metric is the file's default. Without one it is the count of samples if that is kept,
// and else the last, as in pprof.
static size_t first_type(struct conversion *c)
{
	const struct message_list *types = &c->messages[PROFILE_SAMPLE_TYPE];
	const char *wanted = text_of(c, c->file, PROFILE_DEFAULT_TYPE);
	size_t i = 0;
	while (i + 1 < types->count &&
	       !text_equal(text_of(c, types->items[i], VALUE_TYPE), *wanted ? wanted : "samples"))
		i++;
	return i;
}

static void add_metrics(struct conversion *c)
{
	const struct message_list *types = &c->messages[PROFILE_SAMPLE_TYPE];
	array_extend(&c->columns, types->count);
	for (size_t step = 0, first = first_type(c); step < types->count; step++) {
		size_t i = (first + step) % types->count;
		const char *name = text_of(c, types->items[i], VALUE_TYPE);
		const char *unit = text_of(c, types->items[i], VALUE_UNIT);
		bool says_enough = !*unit || text_equal(unit, "count") ||
				   text_equal(unit, "bytes") || text_equal(unit, "nanoseconds");
		AUTO_FREE char *with_unit = string_format("%s_%s", name, unit);
		c->columns.items[i] = metric_add(c->rec, says_enough ? name : with_unit, unit)
					      ?: metric_add(c->rec, with_unit, unit);
	}
}

static void describe(struct conversion *c)
{
	struct recording *rec = c->rec;
	recording_add_fact(rec, FACT_KIND, "sample");
	recording_set_number(rec, FACT_TIMELESS, 1);
	if (proto_number(c->file, PROFILE_TIME))
		recording_set_number(rec, FACT_START_UNIX_NS, proto_number(c->file, PROFILE_TIME));
	if (proto_number(c->file, PROFILE_DURATION))
		recording_set_number(rec, FACT_WALL_NS, proto_number(c->file, PROFILE_DURATION));
	add_metrics(c);
	struct cursor rest = c->file;
	for (struct proto_field field;
	     !recording_fact(rec, FACT_UNIT) && proto_next(&rest, &field);)
		if (field.number == PROFILE_PERIOD_TYPE &&
		    text_equal(text_of(c, field.bytes, VALUE_UNIT), "nanoseconds"))
			recording_set_number(rec, FACT_PERIOD_NS,
					     proto_number(c->file, PROFILE_PERIOD));
}

// Only a location without names is treated as an offset into the mapped file, to be symbolized
// later.
static struct location place_of(struct conversion *c, struct cursor message, bool has_names)
{
	uint64_t id = proto_number(message, LOCATION_MAPPING);
	struct cursor mapping = message_by_id(c, &c->mapping_by_id, PROFILE_MAPPING, id);
	struct location location = { 0, proto_number(message, LOCATION_ADDRESS) };
	const char *path = text_of(c, mapping, MAPPING_FILE);
	if (!*path)
		return location;
	bool is_file = !has_names && *path != '[';
	struct module module = { is_file ? MODULE_UNREADABLE : MODULE_MEMORY,
				 recording_intern(c->rec, path) };
	module.build_id = recording_intern(c->rec, text_of(c, mapping, MAPPING_BUILD_ID));
	uint32_t *row =
		map_slot(&c->module_of, map_pair(module.path, module.build_id * 2 + is_file));
	if (!*row)
		*row = array_push(&c->rec->modules, module);
	location.module = *row;
	location.address +=
		proto_number(mapping, MAPPING_OFFSET) - proto_number(mapping, MAPPING_START);
	return location;
}

static struct cursor function_of(struct conversion *c, struct cursor line)
{
	return message_by_id(c, &c->function_by_id, PROFILE_FUNCTION,
			     proto_number(line, LINE_FUNCTION));
}

static uint32_t add_line(struct conversion *c, uint32_t module, struct cursor line, uint32_t outer)
{
	struct cursor function = function_of(c, line);
	const char *symbol = text_of(c, function, FUNCTION_SYMBOL);
	const char *file = text_of(c, function, FUNCTION_FILE);
	struct frame frame = { named_function(&c->profile, module,
					      *symbol ? symbol
						      : text_of(c, function, FUNCTION_NAME),
					      file, proto_number(function, FUNCTION_LINE)),
			       0, proto_number(line, LINE_NUMBER), outer };
	frame.file = recording_intern(c->rec, file);
	return named_frame(&c->profile, frame);
}

static void add_location(struct conversion *c, struct cursor message)
{
	AUTO_ARRAY struct message_list lines = { 0 }; // innermost first
	struct cursor rest = message;
	for (struct proto_field field; proto_next(&rest, &field);)
		if (field.number == LOCATION_LINE)
			array_push(&lines, field.bytes);
	struct location location = place_of(c, message, lines.count);
	uint32_t frame = 0;
	uint64_t id = proto_number(message, LOCATION_ID);
	for (enum remainder remainder = ALL_LINES; lines.count;) {
		struct cursor line = lines.items[--lines.count];
		struct cursor function = function_of(c, line);
		if (remainder == ALL_LINES &&
		    dropping_drops(&c->dropping, proto_number(function, FUNCTION_NAME),
				   text_of(c, function, FUNCTION_NAME)))
			*map_slot(&c->remainder_by_id, id) = remainder =
				frame ? OUTER_LINES : NO_LINE;
		// A location without lines left still shows in full at the root of a stack.
		if (remainder != OUTER_LINES)
			frame = add_line(c, location.module, line, frame);
	}
	*map_slot(&c->location_by_id, id) = frame ? named_location(&c->profile, location, frame)
						  : named_bare_location(&c->profile, location);
}

static uint32_t thread_of(struct conversion *c, struct cursor sample)
{
	struct thread thread = { .process = 1 };
	for (struct proto_field field; proto_next(&sample, &field);) {
		const char *key =
			field.number == SAMPLE_LABEL ? text_of(c, field.bytes, LABEL_KEY) : "";
		if (text_equal(key, "thread") || text_equal(key, "thread_name"))
			thread.name = recording_intern(c->rec, text_of(c, field.bytes, LABEL_TEXT));
		else if (text_equal(key, "tid") || text_equal(key, "thread_id"))
			thread.tid = proto_number(field.bytes, LABEL_NUMBER);
	}
	uint32_t *row = map_slot(&c->thread_by_name, map_pair(thread.name, thread.tid));
	if (!*row)
		*row = array_push(&c->rec->threads, thread);
	return *row;
}

static void add_sample(struct conversion *c, struct cursor sample, struct number_list *numbers)
{
	uint64_t values[CHUNK_MAX_COLUMNS] = { 0 };
	proto_numbers(sample, SAMPLE_VALUES, numbers);
	if (numbers->count != c->columns.count)
		c->damage = "a sample has the wrong number of values";
	for (size_t i = 0; i < MIN(numbers->count, c->columns.count); i++) {
		bool is_negative = (int64_t)numbers->items[i] < 0;
		c->negative_values += is_negative;
		values[c->columns.items[i]] = is_negative ? 0 : numbers->items[i];
	}
	proto_numbers(sample, SAMPLE_LOCATIONS, numbers);
	uint32_t stack = STACK_COMPLETE;
	if (!numbers->count)
		stack = named_stack(&c->profile, STACK_CUT_NO_CALLERS,
				    named_bare_location(&c->profile, (struct location){ 0 }));
	// As in pprof, nothing is dropped before the first frame that would stay.
	for (bool may_drop = false; numbers->count;) {
		uint64_t id = numbers->items[--numbers->count];
		uint32_t location = map_get(&c->location_by_id, id);
		if (!location)
			c->damage = "it refers to a location that it lacks";
		enum remainder remainder = map_get(&c->remainder_by_id, id);
		if (!may_drop || remainder != NO_LINE)
			stack = named_stack(&c->profile, stack, location);
		if (may_drop && remainder != ALL_LINES)
			break;
		may_drop |= remainder == ALL_LINES;
	}
	values[SAMPLE_TIME] = 0;
	values[SAMPLE_THREAD] = thread_of(c, sample);
	values[SAMPLE_STACK] = stack;
	named_sample(&c->profile, values);
}

static void find_binaries(struct conversion *c)
{
	struct recording *rec = c->rec;
	for (uint32_t id = 1; id < rec->modules.count; id++) {
		const struct module *module = &rec->modules.items[id];
		if (module->kind != MODULE_UNREADABLE)
			continue;
		const char *path = recording_text(rec, module->path);
		struct binary *binary = NULL;
		AUTO(error_drop)
		struct error *err =
			module->build_id || *search_sysroot()
				? binary_find(path, recording_text(rec, module->build_id), &binary)
				: error_new(
					  "it has no build id; if it is unchanged, import with --sysroot /");
		if (err)
			recording_add_note(rec, "%s has addresses in place of names: %s.", path,
					   err->message);
		else
			named_profile_use_binary(&c->profile, id, binary);
	}
}

static void convert(struct conversion *c)
{
	describe(c);
	const struct message_list *mappings = &c->messages[PROFILE_MAPPING];
	const char *program = mappings->count ? text_of(c, mappings->items[0], MAPPING_FILE) : "";
	array_push(&c->rec->processes,
		   (struct process){ .name = recording_intern(c->rec, path_base_name(program)) });
	if (!dropping_init(&c->dropping, text_of(c, c->file, PROFILE_DROP_FRAMES),
			   text_of(c, c->file, PROFILE_KEEP_FRAMES)))
		recording_add_note(
			c->rec,
			"The file asks to drop some frames, by a pattern that sear cannot read. They are all kept; --hide leaves frames out.");
	array_for_each (location, &c->messages[PROFILE_LOCATION])
		add_location(c, *location);
	AUTO_ARRAY struct number_list numbers = { 0 };
	array_for_each (sample, &c->messages[PROFILE_SAMPLE])
		add_sample(c, *sample, &numbers);
	if (c->negative_values)
		c->damage = "it has negative values, as a difference of two profiles does";
}

static void conversion_release(struct conversion *c)
{
	named_profile_release(&c->profile);
	for (size_t i = 0; i < COUNT_OF(c->messages); i++)
		free(c->messages[i].items);
	string_list_release(&c->strings);
	map_release(&c->mapping_by_id);
	map_release(&c->function_by_id);
	map_release(&c->location_by_id);
	map_release(&c->module_of);
	map_release(&c->thread_by_name);
	map_release(&c->remainder_by_id);
	dropping_release(&c->dropping);
	free(c->columns.items);
}

struct error *pprof_read(const struct import_source *source, struct recording *rec,
			 struct output *out)
{
	AUTO(conversion_release)
	struct conversion c = { rec, named_profile_init(rec),
				cursor_over(source->bytes, source->size) };
	gather(&c);
	if (!c.damage)
		convert(&c);
	if (c.damage)
		return error_advise(error_new("cannot import %s: %s", source->path, c.damage),
				    c.negative_values ? "give both profiles to sear diff"
						      : "copy it again, or profile again");
	find_binaries(&c);
	struct error *err = named_profile_write(&c.profile, out);
	return err ? error_wrap(err, "cannot import %s", source->path) : NULL;
}
