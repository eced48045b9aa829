// A Perfetto trace of stack samples on one packet sequence. Its ids must not be 0, so each is our
// index plus one. A frame is a function, and a call stack is defined by the packet that first uses
// it.
#include "base/text.h"
#include "export/paths.h"
#include "export/protobuf.h"

enum { TRACE_PACKET = 1 };
enum {
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_TRACK = 60,
	PACKET_SAMPLE = 66
};
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum { TRACK_UUID = 1, TRACK_PROCESS = 3, TRACK_THREAD = 4 };
enum { TASK_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };
enum {
	INTERNED_NAME = 5,
	INTERNED_FRAME,
	INTERNED_STACK,
	INTERNED_BUILD_ID = 16,
	INTERNED_PATH,
	INTERNED_MAPPING = 19
};
enum {
	ENTRY_ID = 1,
	ENTRY_TEXT = 2,
	STACK_FRAME = 2,
	FRAME_NAME = 2,
	FRAME_MAPPING,
	FRAME_ADDRESS
};
enum { MAPPING_BUILD_ID = 2, MAPPING_PATH = 7 };
enum { SAMPLE_PID = 2, SAMPLE_TID, SAMPLE_CALL_STACK, SAMPLE_MODE, MODE_KERNEL = 1, MODE_USER = 2 };

// Samples have no weight there, so one is repeated. No real one comes near this.
enum { MAX_REPEATS = 100000 };

struct perfetto {
	struct export_job *job;
	struct paths paths;
	uint32_t *pids, *tids; // by row, as they are written
	bool *is_defined;      // by node of the paths
	uint64_t period_ns;
	struct buffer packet, message, inner;
};

static void end_packet(struct perfetto *p, unsigned flags)
{
	pb_number(&p->packet, PACKET_SEQUENCE, 1);
	pb_number(&p->packet, PACKET_FLAGS, flags);
	pb_nest(&p->job->out->pending, TRACE_PACKET, &p->packet);
	output_spill(p->job->out);
}

static void add_text(struct buffer *message, unsigned field, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	pb_nest(message, field, &printable);
}

static void intern_text_as(struct perfetto *p, unsigned table, uint32_t index, const char *text)
{
	pb_number(&p->inner, ENTRY_ID, index + 1);
	add_text(&p->inner, ENTRY_TEXT, text);
	pb_nest(&p->message, table, &p->inner);
}

static void write_modules(struct perfetto *p)
{
	const struct recording *rec = p->job->rec;
	for (uint32_t id = 0; id < rec->modules.count; id++) {
		const char *path = recording_text(rec, rec->modules.items[id].path);
		// It puts the slash back.
		intern_text_as(p, INTERNED_PATH, id, path + (path[0] == '/'));
		intern_text_as(p, INTERNED_BUILD_ID, id,
			       recording_text(rec, rec->modules.items[id].build_id));
		pb_number(&p->inner, ENTRY_ID, id + 1);
		pb_number(&p->inner, MAPPING_BUILD_ID, id + 1);
		pb_number(&p->inner, MAPPING_PATH, id + 1);
		pb_nest(&p->message, INTERNED_MAPPING, &p->inner);
	}
	pb_nest(&p->packet, PACKET_INTERNED, &p->message);
	end_packet(p, FLAG_STATE_CLEARED);
}

static void write_functions(struct perfetto *p)
{
	for (uint32_t id = 0; id < p->job->labels.list.count; id++) {
		const struct label *label = &p->job->labels.list.items[id];
		const struct function *function = &p->job->rec->functions.items[label->function];
		intern_text_as(p, INTERNED_NAME, id, label->name);
		pb_number(&p->inner, ENTRY_ID, id + 1);
		pb_number(&p->inner, FRAME_NAME, id + 1);
		pb_number(&p->inner, FRAME_MAPPING, function->module + 1);
		pb_number(&p->inner, FRAME_ADDRESS, function->address);
		pb_nest(&p->message, INTERNED_FRAME, &p->inner);
		pb_nest(&p->packet, PACKET_INTERNED, &p->message);
		end_packet(p, FLAG_NEEDS_STATE);
	}
}

static void end_track(struct perfetto *p, unsigned kind, uint64_t uuid)
{
	pb_number(&p->message, TRACK_UUID, uuid);
	pb_nest(&p->message, kind, &p->inner);
	pb_nest(&p->packet, PACKET_TRACK, &p->message);
	end_packet(p, FLAG_NEEDS_STATE);
}

// Perfetto knows a task by its id alone. After an exec or a merge several have one id, and all but
// one of those get a made-up id above the kernel's limit.
static uint32_t unique_id(struct map *taken, uint32_t id)
{
	enum { KERNEL_ID_LIMIT = 1 << 22 };
	if (map_get(taken, id))
		id = KERNEL_ID_LIMIT + taken->count;
	*map_slot(taken, id) = true;
	return id;
}

static void write_tracks(struct perfetto *p)
{
	const struct recording *rec = p->job->rec;
	AUTO(map_release) struct map taken = { 0 };
	AUTO_FREE bool *has_main_thread = must_zalloc(rec->processes.count, sizeof(bool));
	for (size_t id = rec->threads.count; --id;) {
		const struct thread *thread = &rec->threads.items[id];
		const struct process *process = &rec->processes.items[thread->process];
		uint32_t *pid = &p->pids[thread->process];
		if (!p->job->profile->thread_costs[id])
			continue;
		if (!*pid) {
			*pid = unique_id(&taken, process->pid);
			pb_number(&p->inner, TASK_PID, *pid);
			add_text(&p->inner, PROCESS_NAME, recording_text(rec, process->name));
			end_track(p, TRACK_PROCESS, 2 * id);
		}
		bool is_main = thread->tid == process->pid && !has_main_thread[thread->process];
		has_main_thread[thread->process] |= is_main;
		p->tids[id] = is_main ? *pid : unique_id(&taken, thread->tid);
		pb_number(&p->inner, TASK_PID, *pid);
		pb_number(&p->inner, THREAD_TID, p->tids[id]);
		add_text(&p->inner, THREAD_NAME, recording_text(rec, thread->name));
		end_track(p, TRACK_THREAD, 2 * id + 1);
	}
}

static void define_stack(struct perfetto *p, uint32_t node)
{
	p->is_defined[node] = true;
	pb_number(&p->inner, ENTRY_ID, node + 1);
	paths_find(&p->paths, node);
	array_for_each (label, &p->paths.labels)
		pb_number(&p->inner, STACK_FRAME, *label + 1);
	pb_nest(&p->message, INTERNED_STACK, &p->inner);
	pb_nest(&p->packet, PACKET_INTERNED, &p->message);
}

static void write_sample(void *context, uint64_t time_ns, uint32_t thread_id, uint32_t stack,
			 uint64_t cost)
{
	struct perfetto *p = context;
	const struct recording *rec = p->job->rec;
	const struct thread *thread = &rec->threads.items[thread_id];
	uint32_t module = rec->locations.items[rec->stacks.items[stack].location].module;
	uint32_t node = p->paths.node_of_stack[stack];
	for (uint64_t i = 0; i < MIN(cost, (uint64_t)MAX_REPEATS); i++) {
		if (!p->is_defined[node])
			define_stack(p, node);
		pb_number(&p->packet, PACKET_TIME, time_ns + i * p->period_ns / 2);
		pb_number(&p->message, SAMPLE_PID, p->pids[thread->process]);
		pb_number(&p->message, SAMPLE_TID, p->tids[thread_id]);
		pb_number(&p->message, SAMPLE_CALL_STACK, node + 1);
		pb_number(&p->message, SAMPLE_MODE,
			  rec->modules.items[module].kind == MODULE_KERNEL ? MODE_KERNEL
									   : MODE_USER);
		pb_nest(&p->packet, PACKET_SAMPLE, &p->message);
		end_packet(p, FLAG_NEEDS_STATE);
	}
}

struct error *perfetto_write(struct export_job *job)
{
	if (!job->profile->has_time || job->profile->kind->cost_is_ns)
		return error_advise(
			error_new("Perfetto shows a timeline of samples, and %s has none",
				  job->file->path),
			"export it as pprof, which ui.perfetto.dev opens too");
	struct perfetto p = { job, .period_ns = recording_number(job->rec, "period_ns") };
	paths_make(job, &p.paths);
	p.is_defined = must_zalloc(p.paths.tree.nodes.count, sizeof(bool));
	p.pids = must_zalloc(job->rec->processes.count, sizeof(uint32_t));
	p.tids = must_zalloc(job->rec->threads.count, sizeof(uint32_t));
	write_modules(&p);
	write_functions(&p);
	write_tracks(&p);
	struct error *err = profile_scan(job->file, &job->options->filter, write_sample, &p);
	paths_release(&p.paths);
	free(p.is_defined);
	free(p.pids);
	free(p.tids);
	free(p.packet.items);
	free(p.message.items);
	free(p.inner.items);
	return err;
}
