// A trace as Perfetto slices. Each thread has a packet sequence of its own, whose clock counts from
// the packet before, and which defines a function in the packet that first uses it.
#include "analysis/kinds/heap.h"
#include "analysis/profile/calls.h"
#include "export/calls.h"
#include "export/perfetto_file.h"

enum { PACKET_CLOCKS = 6, PACKET_EVENT = 11, PACKET_DEFAULTS = 59 };
enum { DEFAULTS_CLOCK = 58, DEFAULTS_EVENT = 11 };
enum { CLOCKS_CLOCK = 1, CLOCK_ID = 1, CLOCK_TIME, CLOCK_IS_INCREMENTAL };
enum { BOOT_CLOCK = 6, PRIVATE_CLOCK = 64 };
enum {
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME,
	EVENT_TRACK,
	EVENT_COUNTER_VALUE = 30,
	EVENT_SOURCE = 34
};
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_COUNTER = 4 };
enum { INTERNED_EVENT_NAME = 2, INTERNED_SOURCE = 4 };
enum { ENTRY_ID = 1, ENTRY_TEXT, SOURCE_FILE = 2, SOURCE_LINE = 4 };
enum { ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum { TRACK_NAME = 2, TRACK_COUNTER = 8, COUNTER_UNIT = 3, UNIT_BYTES = 3, HEAP_TRACK = 1 };

struct sequence {
	bool is_open;
	uint64_t time_ns;
};

struct slices {
	struct perfetto_file file;
	struct sequence *sequences; // by thread
	struct map defined;	    // by thread and label
};

static void open_sequence(struct perfetto_file *p, uint32_t thread)
{
	pb_number(&p->inner, EVENT_TRACK, perfetto_thread_track(thread));
	pb_nest(&p->message, DEFAULTS_EVENT, &p->inner);
	pb_number(&p->message, DEFAULTS_CLOCK, PRIVATE_CLOCK);
	pb_nest(&p->packet, PACKET_DEFAULTS, &p->message);
	for (int is_private = 0; is_private < 2; is_private++) {
		pb_number(&p->inner, CLOCK_ID, is_private ? PRIVATE_CLOCK : BOOT_CLOCK);
		pb_number(&p->inner, CLOCK_TIME, 0);
		pb_number(&p->inner, CLOCK_IS_INCREMENTAL, is_private);
		pb_nest(&p->message, CLOCKS_CLOCK, &p->inner);
	}
	pb_nest(&p->packet, PACKET_CLOCKS, &p->message);
	perfetto_end_thread_packet(p, thread, FLAG_STATE_CLEARED);
}

static void define_function(struct perfetto_file *p, uint32_t id, const struct label *label)
{
	pb_number(&p->inner, ENTRY_ID, id + 1);
	perfetto_add_text(&p->inner, ENTRY_TEXT, label->name);
	pb_nest(&p->message, INTERNED_EVENT_NAME, &p->inner);
	if (*label->file) {
		pb_number(&p->inner, ENTRY_ID, id + 1);
		perfetto_add_text(&p->inner, SOURCE_FILE, label->file);
		pb_number(&p->inner, SOURCE_LINE, label->line);
		pb_nest(&p->message, INTERNED_SOURCE, &p->inner);
	}
	pb_nest(&p->packet, PACKET_INTERNED, &p->message);
}

static void annotate(struct perfetto_file *p, const char *name, const char *text)
{
	perfetto_add_text(&p->inner, ANNOTATION_NAME, name);
	perfetto_add_text(&p->inner, ANNOTATION_TEXT, text);
	pb_nest(&p->message, EVENT_ANNOTATION, &p->inner);
}

static void add_beginning(struct slices *slices, const struct call_event *event)
{
	struct perfetto_file *p = &slices->file;
	uint32_t id = p->job->labels.of_frame[call_frame(p->job->rec, event->stack)];
	const struct label *label = &p->job->labels.list.items[id];
	uint32_t *is_defined = map_slot(&slices->defined, map_pair(event->thread, id));
	if (!*is_defined)
		define_function(p, id, label);
	*is_defined = true;
	pb_number(&p->message, EVENT_NAME, id + 1);
	if (*label->file)
		pb_number(&p->message, EVENT_SOURCE, id + 1);
	if (event->is_resumed)
		annotate(p, "start", "earlier");
}

static void write_event(void *context, const struct call_event *event)
{
	struct slices *slices = context;
	struct perfetto_file *p = &slices->file;
	struct sequence *sequence = &slices->sequences[event->thread];
	if (!sequence->is_open)
		open_sequence(p, event->thread);
	if (event->is_entry)
		add_beginning(slices, event);
	else if (event->end == STEP_INFERRED_END || event->end == STEP_SUSPEND)
		annotate(p, "end", event->end == STEP_SUSPEND ? "later" : "inferred");
	pb_number(&p->message, EVENT_TYPE, event->is_entry ? TYPE_BEGIN : TYPE_END);
	pb_nest(&p->packet, PACKET_EVENT, &p->message);
	pb_number(&p->packet, PACKET_TIME, event->time_ns - sequence->time_ns);
	*sequence = (struct sequence){ true, event->time_ns };
	perfetto_end_thread_packet(p, event->thread, FLAG_NEEDS_STATE);
}

static struct error *write_heap(struct perfetto_file *p)
{
	const struct filter *filter = &p->job->options->filter;
	AUTO(heap_release) struct heap heap;
	struct error *err = heap_load(
		p->job->file, &(struct heap_query){ .filter.processes = filter->processes }, &heap);
	if (err)
		return err;
	pb_number(&p->message, TRACK_UUID, HEAP_TRACK);
	perfetto_add_text(&p->message, TRACK_NAME, "Heap in use");
	pb_number(&p->inner, COUNTER_UNIT, UNIT_BYTES);
	pb_nest(&p->message, TRACK_COUNTER, &p->inner);
	pb_nest(&p->packet, PACKET_TRACK, &p->message);
	perfetto_end_packet(p, FLAG_NEEDS_STATE);
	for (size_t i = 0; i < HEAP_TIMELINE_POINTS; i++) {
		uint64_t time_ns = i * heap.point_ns;
		if (time_ns < filter->from_ns || (filter->to_ns && time_ns >= filter->to_ns))
			continue;
		pb_number(&p->message, EVENT_TYPE, TYPE_COUNTER);
		pb_number(&p->message, EVENT_TRACK, HEAP_TRACK);
		pb_number(&p->message, EVENT_COUNTER_VALUE, heap.timeline[i]);
		pb_nest(&p->packet, PACKET_EVENT, &p->message);
		pb_number(&p->packet, PACKET_TIME, time_ns);
		perfetto_end_packet(p, FLAG_NEEDS_STATE);
	}
	return NULL;
}

struct error *perfetto_write_calls(struct export_job *job)
{
	AUTO_FREE struct sequence *sequences =
		must_zalloc(job->rec->threads.count, sizeof(*sequences));
	struct slices slices = { perfetto_file_init(job), sequences };
	perfetto_end_packet(&slices.file, FLAG_STATE_CLEARED);
	perfetto_write_tracks(&slices.file);
	struct error *err = calls_scan(job->file, &job->options->filter, write_event, &slices);
	if (!err && recording_number(job->rec, FACT_ALLOCATIONS) && job->rec->origins.count <= 2)
		err = write_heap(&slices.file);
	map_release(&slices.defined);
	perfetto_file_release(&slices.file);
	return err;
}
