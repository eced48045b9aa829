// Chrome's trace JSON, as clang -ftime-trace and many tracers write it. Slices that lie within one
// another form a stack, and each stretch of time without a deeper slice becomes a weighted sample.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "demangle/demangle.h"
#include "import/chrome_events.h"
#include "import/json_stream.h"
#include "import/metrics.h"
#include "import/named_profile.h"

struct open_slice {
	uint32_t stack;
	int64_t end_ns;
};

struct conversion {
	struct recording *rec;
	struct named_profile profile;
	struct chrome_events events;
	int64_t first_ns;
	// Of the current thread.
	uint32_t thread;
	int64_t now_ns;
	ARRAY(struct open_slice) open;
	uint64_t shortened;
};

bool chrome_recognizes(const struct import_source *source)
{
	struct json_stream stream = json_stream_of(source);
	if (json_stream_take(&stream, '{'))
		return strstr(stream.at, "\"traceEvents\"");
	return json_stream_take(&stream, '[') && json_stream_take(&stream, '{') &&
	       strstr(stream.at, "\"ph\"");
}

static int outermost_first(const void *left, const void *right)
{
	const struct slice *a = left;
	const struct slice *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->end_ns, a->end_ns) ?: COMPARE(a->order, b->order);
}

// Gives the time up to `ns` to the innermost open slice.
static void advance(struct conversion *c, int64_t ns, bool ends_slice)
{
	if (c->open.count && (ns > c->now_ns || ends_slice))
		named_sample(&c->profile, (uint64_t[]){ c->now_ns - c->first_ns, c->thread,
							c->open.items[c->open.count - 1].stack,
							ns - c->now_ns, ends_slice });
	c->now_ns = ns;
}

static void close_until(struct conversion *c, int64_t ns)
{
	for (; c->open.count && c->open.items[c->open.count - 1].end_ns <= ns; c->open.count--)
		advance(c, c->open.items[c->open.count - 1].end_ns, true);
}

static uint32_t add_frame(struct conversion *c, uint32_t parent, const char *name)
{
	struct frame frame = { named_function(&c->profile, 0, name, "", 0) };
	return named_stack(&c->profile, parent,
			   named_location(&c->profile, (struct location){ 0 },
					  named_frame(&c->profile, frame)));
}

// Clang names the sort of work, and gives the header, template or function as a detail. Each gets a
// frame, so that both have a total.
static uint32_t add_frames(struct conversion *c, uint32_t parent, const struct slice *slice)
{
	const char *name = recording_text(c->rec, slice->name);
	uint32_t stack = add_frame(c, parent, name);
	if (!slice->detail || !c->events.is_from_clang)
		return stack;
	const char *detail = recording_text(c->rec, slice->detail);
	AUTO_BUFFER struct buffer readable = { 0 };
	AUTO_FREE char *both =
		string_format("%s %s", name,
			      demangle(&readable, detail, false) ? buffer_text(&readable) : detail);
	return add_frame(c, stack, both);
}

static void open_slice(struct conversion *c, const struct slice *slice)
{
	close_until(c, slice->thread == c->thread ? slice->start_ns : INT64_MAX);
	c->thread = slice->thread;
	advance(c, slice->start_ns, false);
	struct open_slice outer = c->open.count ? c->open.items[c->open.count - 1]
						: (struct open_slice){ STACK_COMPLETE, INT64_MAX };
	// Writers round a start and a duration apart, so a microsecond too much means nothing.
	c->shortened += slice->end_ns - (int64_t)NS_PER_US > outer.end_ns;
	array_push(&c->open, (struct open_slice){ add_frames(c, outer.stack, slice),
						  MIN(slice->end_ns, outer.end_ns) });
}

static void note_count(struct recording *rec, uint64_t count, const char *what)
{
	if (count)
		recording_add_note(rec, "%s: %" PRIu64 ".", what, count);
}

static void describe(struct conversion *c, const char *path)
{
	struct recording *rec = c->rec;
	recording_add_fact(rec, FACT_ARGUMENT, path_base_name(path));
	note_count(rec, c->events.asynchronous,
		   "Asynchronous events are left out, as they form no stacks");
	note_count(rec, c->events.malformed,
		   "Events without a valid time or duration are left out");
	note_count(rec, c->events.unbegun, "Ends of events that never began are left out");
	note_count(rec, c->events.unended,
		   "Events that never end are taken to last as long as the trace");
	note_count(rec, c->shortened,
		   "Events that outlast the one they began in are ended with it");
}

static struct error *convert(struct conversion *c, const struct import_source *source,
			     struct output *out)
{
	struct error *err = chrome_events_read(source, c->rec, &c->events);
	if (err)
		return err;
	if (!c->events.slices.count)
		return error_advise(
			error_new("it has no events with a duration"),
			"sear reads those of the phases X, B and E; ui.perfetto.dev shows the others");
	recording_add_fact(c->rec, FACT_KIND, "sample");
	metric_add(c->rec, "nanoseconds", "nanoseconds");
	metric_add(c->rec, "events", "");
	c->first_ns = INT64_MAX;
	int64_t last_ns = INT64_MIN;
	array_for_each (slice, &c->events.slices) {
		c->first_ns = MIN(c->first_ns, slice->start_ns);
		last_ns = MAX(last_ns, slice->end_ns);
		// Clang writes a slice when it ends, so of two with the same times the later is
		// outside.
		if (c->events.is_from_clang)
			slice->order = ~slice->order;
	}
	recording_set_number(c->rec, FACT_WALL_NS, last_ns - c->first_ns);
	array_sort(&c->events.slices, outermost_first);
	array_for_each (slice, &c->events.slices)
		open_slice(c, slice);
	close_until(c, INT64_MAX);
	describe(c, source->path);
	return named_profile_write(&c->profile, out);
}

struct error *chrome_read(const struct import_source *source, struct recording *rec,
			  struct output *out)
{
	struct conversion c = { rec, named_profile_init(rec) };
	struct error *err = convert(&c, source, out);
	named_profile_release(&c.profile);
	free(c.events.slices.items);
	free(c.open.items);
	return err ? error_wrap(err, "cannot import %s", source->path) : NULL;
}
