#include "import/chrome_events.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "import/json_stream.h"

// Times since 1970 fit, and no sum or difference of two overflows.
#define MAX_TIME_US 3e15

struct reader {
	struct recording *rec;
	struct chrome_events *out;
	struct json_stream stream;
	struct map process_of, thread_of;
	int64_t last_ns;
};

// Microseconds since 1970 leave a double no room to be multiplied by a thousand.
static bool time_at(const json_t *event, const char *key, int64_t *ns)
{
	const json_t *value = json_object_get(event, key);
	char *end = NULL;
	double us = json_is_string(value) ? strtod(json_string_value(value), &end)
					  : json_number_value(value);
	bool is_number = end ? !*end && json_string_length(value) : json_is_number(value);
	if (!is_number || !(fabs(us) < MAX_TIME_US))
		return false;
	*ns = (int64_t)us * (int64_t)NS_PER_US + llround((us - trunc(us)) * NS_PER_US);
	return true;
}

// An id is a number or a string, which then is a name too.
struct task_id {
	text_id key, name;
	uint32_t number;
};

static struct task_id id_at(struct recording *rec, const json_t *event, const char *key)
{
	const json_t *id = json_object_get(event, key);
	char digits[32];
	snprintf(digits, sizeof(digits), "%.20g", json_number_value(id));
	const char *text = json_string_value(id) ?: digits;
	text_id interned = recording_intern(rec, text);
	return (struct task_id){ interned, json_is_string(id) ? interned : 0,
				 strtoull(text, NULL, 10) };
}

static uint32_t process_of(struct reader *reader, const json_t *event)
{
	struct task_id id = id_at(reader->rec, event, "pid");
	uint32_t *row = map_slot(&reader->process_of, id.key);
	if (!*row)
		*row = array_push(&reader->rec->processes,
				  (struct process){ id.number, 0, id.name });
	return *row;
}

static uint32_t thread_of(struct reader *reader, const json_t *event)
{
	uint32_t process = process_of(reader, event);
	struct task_id id = id_at(reader->rec, event, "tid");
	uint32_t *row = map_slot(&reader->thread_of, map_pair(process, id.key));
	if (!*row)
		*row = array_push(&reader->rec->threads,
				  (struct thread){ id.number, process, id.name });
	return *row;
}

static void read_metadata(struct reader *reader, const json_t *event)
{
	struct recording *rec = reader->rec;
	const char *value = json_text_at(json_object_get(event, "args"), "name");
	if (text_equal(json_text_at(event, "name"), "process_name")) {
		uint32_t row = process_of(reader, event);
		rec->processes.items[row].name = recording_intern(rec, value);
	} else if (text_equal(json_text_at(event, "name"), "thread_name")) {
		uint32_t row = thread_of(reader, event);
		rec->threads.items[row].name = recording_intern(rec, value);
	}
}

static void read_slice(struct reader *reader, const json_t *event, char phase)
{
	struct chrome_events *out = reader->out;
	const char *name = json_text_at(event, "name");
	const json_t *arguments = json_object_get(event, "args");
	// Clang adds the sum of each sort of work, as the only slice of a made-up thread.
	if (text_starts_with(name, "Total ") && json_object_get(arguments, "avg ms")) {
		out->is_from_clang = true;
		return;
	}
	struct slice slice = { .order = out->slices.count, .phase = phase };
	int64_t duration = 0;
	if (!time_at(event, "ts", &slice.start_ns) ||
	    (phase == 'X' && !time_at(event, "dur", &duration) &&
	     !time_at(event, "tdur", &duration)) ||
	    duration < 0) {
		out->malformed++;
		return;
	}
	slice.end_ns = slice.start_ns + duration;
	slice.thread = thread_of(reader, event);
	slice.name = recording_intern(reader->rec, name);
	slice.detail = recording_intern(reader->rec, json_text_at(arguments, "detail"));
	reader->last_ns = MAX(reader->last_ns, slice.end_ns);
	array_push(&out->slices, slice);
}

// A file that is only the list need not close it, so that a program can be killed while it writes.
static void read_list(struct reader *reader, bool may_stay_open)
{
	struct json_stream *stream = &reader->stream;
	json_stream_expect(stream, '[');
	while (!stream->fault && !json_stream_take(stream, ']') &&
	       !(may_stay_open && json_stream_is_at_end(stream))) {
		AUTO(json_drop) json_t *event = json_stream_value(stream);
		char phase = *json_text_at(event, "ph");
		if (phase == 'X' || phase == 'B' || phase == 'E')
			read_slice(reader, event, phase);
		else if (phase == 'M')
			read_metadata(reader, event);
		reader->out->asynchronous += phase == 'b' || phase == 'S';
		if (!json_stream_take(stream, ',') &&
		    !(may_stay_open && json_stream_is_at_end(stream))) {
			json_stream_expect(stream, ']');
			break;
		}
	}
}

static void read_file(struct reader *reader)
{
	struct json_stream *stream = &reader->stream;
	if (!json_stream_take(stream, '{')) {
		read_list(reader, true);
		return;
	}
	do {
		AUTO(json_drop) json_t *key = json_stream_value(stream);
		json_stream_expect(stream, ':');
		if (text_equal(json_string_value(key) ?: "", "traceEvents"))
			read_list(reader, false);
		else
			json_decref(json_stream_value(stream));
	} while (json_stream_take(stream, ','));
	json_stream_expect(stream, '}');
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct slice *a = left;
	const struct slice *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->order, b->order);
}

// An end belongs to the innermost slice of its thread that has begun.
static void pair_slices(struct chrome_events *events, int64_t last_ns)
{
	AUTO_ARRAY ARRAY(size_t) open = { 0 };
	size_t kept = 0;
	uint32_t thread = 0;
	array_sort(&events->slices, by_thread_and_time);
	for (size_t i = 0; i < events->slices.count; i++) {
		struct slice slice = events->slices.items[i];
		open.count = slice.thread == thread ? open.count : 0;
		thread = slice.thread;
		if (slice.phase == 'B') {
			slice.end_ns = last_ns;
			events->unended++;
			array_push(&open, kept);
		}
		if (slice.phase != 'E') {
			events->slices.items[kept++] = slice;
		} else if (open.count) {
			events->slices.items[open.items[--open.count]].end_ns = slice.start_ns;
			events->unended--;
		} else {
			events->unbegun++;
		}
	}
	events->slices.count = kept;
}

struct error *chrome_events_read(const struct import_source *source, struct recording *rec,
				 struct chrome_events *out)
{
	struct reader reader = { rec, out, json_stream_of(source), .last_ns = INT64_MIN };
	read_file(&reader);
	map_release(&reader.process_of);
	map_release(&reader.thread_of);
	if (!reader.stream.fault && !json_stream_is_at_end(&reader.stream))
		return error_advise(error_new("its JSON is followed by more text"),
				    "import each trace by itself, and add them up with sear merge");
	if (!reader.stream.fault)
		pair_slices(out, reader.last_ns);
	return reader.stream.fault;
}
