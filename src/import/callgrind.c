// The callgrind text format, which cachegrind and others write too.
#include <strings.h>

#include "import/callgrind_head.h"
#include "import/callgrind_model.h"
#include "import/lines.h"

enum name_space { OBJECTS, FILES, FUNCTIONS, NAME_SPACES };
enum position_field { ADDRESS, LINE, UNUSED, MAX_POSITIONS };

// The state of parsing one file. A name of 0 means unknown or, for a callee, the same as the
// caller's.
struct parser {
	struct callgrind_model *model;
	struct lines lines;
	struct callgrind_head head;
	struct map names[NAME_SPACES]; // a text_id plus one for each short name
	enum position_field fields[MAX_POSITIONS];
	size_t field_count;
	char *events;
	size_t event_count, first_event; // the one that becomes the first metric
	uint64_t pid, thread;
	text_id object;
	struct callgrind_place place, callee;
	text_id callee_object, callee_name;
	bool has_callee_object, has_callee_file;
	bool in_thread, in_call;
	uint64_t calls;
	uint64_t total, declared_summary, declared_total;
	bool awaits_costs; // a function or a call was named, and no line of costs has followed
};

bool callgrind_recognizes(const struct import_source *source)
{
	for (struct lines lines = lines_of(source); lines_next(&lines);) {
		if (lines_take_key(&lines, "# callgrind format") ||
		    lines_take_key(&lines, "events: ") || lines_take_key(&lines, "events:\t"))
			return true;
		size_t key_length =
			strspn(lines.at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
		if (*lines.at != '#' && lines.at[key_length] != ':')
			break;
	}
	return false;
}

// "(7) name" defines a short name, and "(7)" uses it.
static bool take_name(struct parser *p, enum name_space space, text_id *name)
{
	struct lines *lines = &p->lines;
	struct lines rest = *lines;
	uint64_t number = 0;
	bool is_short = lines_take_key(&rest, "(") && lines_take_number(&rest, &number) &&
			lines_take_key(&rest, ")");
	if (is_short && rest.at == rest.end) {
		uint32_t known = map_get(&p->names[space], number);
		*name = known ? known - 1 : 0;
		// The first use may also define it, as an object or a file without a name.
		return known || space != FUNCTIONS;
	}
	const char *start = is_short ? rest.at : lines->at;
	size_t size = lines->end - start;
	*name = size == 3 && text_starts_with(start, "???")
			? 0
			: intern_bytes(&p->model->rec->strings, start, size);
	if (is_short)
		*map_slot(&p->names[space], number) = *name + 1;
	return true;
}

// Each field is a number, a difference from the last position, or * for no change.
static bool take_position(struct parser *p, struct callgrind_position *position)
{
	struct lines *lines = &p->lines;
	uint64_t values[MAX_POSITIONS] = { p->place.position.address, p->place.position.line };
	for (size_t i = 0; i < p->field_count && lines->at < lines->end; i++) {
		char sign = *lines->at;
		uint64_t number = 0;
		lines->at += sign == '+' || sign == '-' || sign == '*';
		if (sign != '*' && !lines_take_number(lines, &number))
			return false;
		uint64_t *value = &values[p->fields[i]];
		*value = sign == '-'		      ? *value - number
			 : sign == '+' || sign == '*' ? *value + number
						      : number;
		lines_skip_blanks(lines);
	}
	*position = (struct callgrind_position){ values[ADDRESS], values[LINE] };
	return true;
}

static bool take_costs(struct parser *p, uint64_t costs[MAX_EVENTS])
{
	struct lines *lines = &p->lines;
	memset(costs, 0, MAX_EVENTS * sizeof(*costs));
	for (size_t i = 0; i < p->event_count && lines->at < lines->end; i++) {
		size_t column = i == p->first_event ? 0 : i + (i < p->first_event);
		if (!lines_take_key(lines, ".") && !lines_take_number(lines, &costs[column]))
			return false;
		lines_skip_blanks(lines);
	}
	return lines->at == lines->end;
}

static const char *read_costs(struct parser *p)
{
	uint64_t costs[MAX_EVENTS];
	if (!p->events || !p->place.in.function)
		return "has costs before 'events:' and 'fn='";
	if (!take_position(p, &p->place.position) || !take_costs(p, costs))
		return "has a malformed number, or too many";
	if (!p->in_thread)
		callgrind_model_enter_thread(p->model, p->pid, p->thread, p->head.program);
	p->in_thread = true;
	p->awaits_costs = false;
	if (p->in_call) {
		callgrind_model_add_calls(p->model, p->place, p->callee, p->calls, costs);
		p->in_call = p->has_callee_object = p->has_callee_file = false;
		return NULL;
	}
	if (costs[0] > INT64_MAX - p->total)
		return "brings the total past 2^63";
	p->total += costs[0];
	callgrind_model_add_cost(p->model, p->place, costs);
	return NULL;
}

static bool take_call(struct parser *p)
{
	if (!lines_take_number(&p->lines, &p->calls))
		return false;
	lines_skip_blanks(&p->lines);
	if (!p->has_callee_file)
		p->callee.file = p->place.file;
	p->callee.in = callgrind_model_function(p->model,
						p->has_callee_object ? p->callee_object : p->object,
						p->callee.file, p->callee_name);
	p->in_call = p->awaits_costs = p->head.exceeds_cachegrind = true;
	return take_position(p, &p->callee.position);
}

static text_id intern_events(struct parser *p, char *const *names)
{
	AUTO_BUFFER struct buffer list = { 0 };
	buffer_add_text(&list, names[p->first_event]);
	for (size_t i = 0; i < p->event_count; i++)
		if (i != p->first_event)
			buffer_format(&list, " %s", names[i]);
	return recording_intern(p->model->rec, buffer_text(&list));
}

static const char *read_events(struct parser *p)
{
	free(p->events);
	p->events = string_copy_n(p->lines.at, p->lines.end - p->lines.at);
	char *names[MAX_EVENTS];
	p->event_count = p->first_event = 0;
	for (char *rest = p->events, *name; (name = strtok_r(rest, " \t", &rest));) {
		if (p->event_count == MAX_EVENTS)
			return "has more than 32 events";
		if (strcasecmp(name, "Ir") == 0)
			p->first_event = p->event_count;
		names[p->event_count++] = name;
	}
	if (!p->event_count)
		return "names no event";
	text_id events = intern_events(p, names);
	if (!p->model->event_count) {
		callgrind_head_add_metrics(&p->head, names, p->event_count, p->first_event);
		p->model->event_count = p->event_count;
		p->model->events = events;
	}
	return p->model->events == events ? NULL : "has other events than before";
}

static bool take_position_fields(struct parser *p)
{
	for (p->field_count = 0; p->lines.at < p->lines.end && p->field_count < MAX_POSITIONS;) {
		enum position_field *field = &p->fields[p->field_count++];
		if (lines_take_key(&p->lines, "instr"))
			*field = ADDRESS;
		else if (lines_take_key(&p->lines, "line"))
			*field = LINE;
		else if (lines_take_key(&p->lines, "bb"))
			*field = UNUSED;
		else
			return false;
	}
	return p->field_count;
}

static bool add_declared(struct parser *p, uint64_t *sum)
{
	uint64_t costs[MAX_EVENTS];
	take_costs(p, costs);
	return !__builtin_add_overflow(*sum, costs[0], sum);
}

// Lines that say nothing about costs, such as jumps and most descriptions, are passed over.
static const char *read_header(struct parser *p)
{
	struct lines *lines = &p->lines;
	bool is_valid = true;
	if (lines_take_key(lines, "events:"))
		return read_events(p);
	if (callgrind_head_take(&p->head, lines))
		return NULL;
	if (lines_take_key(lines, "positions:")) {
		is_valid = take_position_fields(p);
		p->head.exceeds_cachegrind = true;
	} else if (lines_take_key(lines, "version:")) {
		p->head.exceeds_cachegrind = true;
		if (*lines->at != '0' && *lines->at != '1')
			return "names a version of the format that is newer than 1";
	} else if (lines_take_key(lines, "pid:")) {
		is_valid = lines_take_number(lines, &p->pid);
		p->in_thread = false;
	} else if (lines_take_key(lines, "thread:")) {
		is_valid = lines_take_number(lines, &p->thread);
		p->in_thread = false;
	} else if (lines_take_key(lines, "summary:")) {
		is_valid = add_declared(p, &p->declared_summary);
	} else if (lines_take_key(lines, "totals:")) {
		is_valid = add_declared(p, &p->declared_total);
	} else {
		char after_key = lines->at[strcspn(lines->at, ":= \n")];
		is_valid = *lines->at == '#' || after_key == ':' || after_key == '=';
	}
	return is_valid ? NULL : "is malformed";
}

// What is wrong with the line, or NULL.
static const char *read_line(struct parser *p)
{
	struct lines *lines = &p->lines;
	char first = *lines->at;
	if (isdigit((uint8_t)first) || first == '+' || first == '-' || first == '*')
		return read_costs(p);
	text_id name;
	bool is_defined = true;
	if (lines_take_key(lines, "fn=")) {
		is_defined = take_name(p, FUNCTIONS, &name);
		p->awaits_costs = true;
		p->place.in = callgrind_model_function(p->model, p->object, p->place.file, name);
	} else if (lines_take_key(lines, "fl=") || lines_take_key(lines, "fi=") ||
		   lines_take_key(lines, "fe=")) {
		is_defined = take_name(p, FILES, &p->place.file);
	} else if (lines_take_key(lines, "ob=")) {
		is_defined = take_name(p, OBJECTS, &p->object);
	} else if (lines_take_key(lines, "cfn=")) {
		is_defined = take_name(p, FUNCTIONS, &p->callee_name);
	} else if (lines_take_key(lines, "cfi=") || lines_take_key(lines, "cfl=")) {
		is_defined = p->has_callee_file = take_name(p, FILES, &p->callee.file);
	} else if (lines_take_key(lines, "cob=")) {
		is_defined = p->has_callee_object = take_name(p, OBJECTS, &p->callee_object);
	} else if (lines_take_key(lines, "jfi=")) {
		is_defined = take_name(p, FILES, &name);
	} else if (lines_take_key(lines, "jfn=")) {
		is_defined = take_name(p, FUNCTIONS, &name);
	} else if (lines_take_key(lines, "calls=")) {
		return take_call(p) ? NULL : "has a malformed call";
	} else {
		return read_header(p);
	}
	return is_defined ? NULL : "uses a short name that was never defined";
}

// The totals must equal the sum of the lines. A summary may be larger, so the file counts as cut
// short only if its end shows that too.
static void note_missing_costs(const struct parser *p, const struct import_source *source)
{
	struct recording *rec = p->model->rec;
	uint64_t declared = p->declared_total ?: p->declared_summary;
	if (p->total >= declared)
		return;
	// callgrind itself always ends with the totals.
	if (p->declared_total || callgrind_head_is_from(&p->head, "callgrind") || p->awaits_costs) {
		recording_set_number(rec, FACT_INCOMPLETE, 1);
		recording_add_note(rec,
				   "%s is cut short: its lines add up to less than its summary.",
				   path_base_name(source->path));
	} else if (declared - p->total > declared / 100) {
		recording_add_note(
			rec,
			"The lines of %s hold only %.1f%% of the cost in its summary. Its writer gave the rest to no function, or it is cut short.",
			path_base_name(source->path), 100 * (double)p->total / (double)declared);
	}
}

static struct error *read_source(struct callgrind_model *model, const struct import_source *source)
{
	struct parser p = {
		model, lines_of(source), { model->rec }, .fields = { LINE }, .field_count = 1
	};
	model->mtime_ns = source->mtime_ns;
	const char *fault = NULL;
	while (!fault && lines_next(&p.lines))
		fault = read_line(&p);
	note_missing_costs(&p, source);
	callgrind_head_finish(&p.head);
	free(p.events);
	for (size_t i = 0; i < NAME_SPACES; i++)
		map_release(&p.names[i]);
	if (!fault)
		return NULL;
	return error_advise(
		error_new("%s: line %zu %s", source->path, p.lines.number, fault),
		"it starts like a callgrind file, but is damaged; copy or make it again");
}

static struct error *finish(struct callgrind_model *model, const char *path, struct output *out)
{
	struct recording *rec = model->rec;
	if (!model->event_count)
		return error_advise(error_new("%s holds no counts", path),
				    "callgrind writes them when the program ends");
	recording_add_fact(rec, FACT_KIND, "count");
	recording_add_fact(rec, FACT_CONTEXTS, "none");
	return callgrind_model_write(model, out);
}

struct error *callgrind_read(const struct import_source *source, struct recording *rec,
			     struct output *out)
{
	AUTO(callgrind_model_release) struct callgrind_model model = callgrind_model_init(rec);
	return read_source(&model, source) ?: finish(&model, source->path, out);
}

struct callgrind_sum {
	struct callgrind_model model;
};

struct callgrind_sum *callgrind_sum_new(struct recording *rec)
{
	struct callgrind_sum *sum = NEW(struct callgrind_sum);
	sum->model.rec = rec;
	recording_add_fact(rec, FACT_ENGINE, "callgrind");
	// Declare the event now, so that the sum can be written before any file has been added.
	static const char head[] = "events: Ir\n";
	error_free(read_source(&sum->model, &(struct import_source){ "", head, sizeof(head) - 1 }));
	return sum;
}

struct error *callgrind_sum_add(struct callgrind_sum *sum, const char *path)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	int os_code = buffer_read_file(&bytes, path);
	if (os_code)
		return error_os(os_code, "cannot read %s", path);
	const char *text = buffer_text(&bytes);
	return read_source(&sum->model,
			   &(struct import_source){ path, text, bytes.count, UINT64_MAX });
}

struct error *callgrind_sum_write(struct callgrind_sum *sum, struct output *out)
{
	return finish(&sum->model, "callgrind's output", out);
}

void callgrind_sum_free(struct callgrind_sum *sum)
{
	if (sum)
		callgrind_model_release(&sum->model);
	free(sum);
}
