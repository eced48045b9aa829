#include "export/perfetto_file.h"

#include "base/text.h"
#include "recording/process_files.h"

enum { TASK_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };

static void end_packet(struct perfetto_file *p, uint32_t sequence, unsigned flags)
{
	pb_number(&p->packet, PACKET_SEQUENCE, sequence);
	pb_number(&p->packet, PACKET_FLAGS, flags);
	pb_nest(&p->job->out->pending, TRACE_PACKET, &p->packet);
	output_spill(p->job->out);
}

void perfetto_end_packet(struct perfetto_file *p, unsigned flags)
{
	end_packet(p, 1, flags);
}

void perfetto_end_thread_packet(struct perfetto_file *p, uint32_t thread, unsigned flags)
{
	end_packet(p, thread + 2, flags);
}

void perfetto_add_text(struct buffer *message, unsigned field, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	pb_nest(message, field, &printable);
}

static void end_track(struct perfetto_file *p, unsigned kind, uint64_t uuid)
{
	pb_number(&p->message, TRACK_UUID, uuid);
	pb_nest(&p->message, kind, &p->inner);
	pb_nest(&p->packet, PACKET_TRACK, &p->message);
	perfetto_end_packet(p, FLAG_NEEDS_STATE);
}

// Perfetto knows a task by its id alone. After an exec or a merge several have one id, and all but
// one of those get a made-up id above the kernel's limit. So does a task with the id 0, which to
// Perfetto is the idle task.
static uint32_t unique_id(struct map *taken, uint32_t id)
{
	enum { KERNEL_ID_LIMIT = 1 << 22 };
	if (!id || map_get(taken, id))
		id = KERNEL_ID_LIMIT + taken->count;
	*map_slot(taken, id) = true;
	return id;
}

void perfetto_write_tracks(struct perfetto_file *p)
{
	const struct recording *rec = p->job->rec;
	p->pids = must_zalloc(rec->processes.count, sizeof(uint32_t));
	p->tids = must_zalloc(rec->threads.count, sizeof(uint32_t));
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
			AUTO_FREE char *title = process_title(rec, thread->process, process->name);
			perfetto_add_text(&p->inner, PROCESS_NAME, title);
			end_track(p, TRACK_PROCESS, 2 * id);
		}
		bool is_main = thread->tid == process->pid && !has_main_thread[thread->process];
		has_main_thread[thread->process] |= is_main;
		p->tids[id] = is_main ? *pid : unique_id(&taken, thread->tid);
		pb_number(&p->inner, TASK_PID, *pid);
		pb_number(&p->inner, THREAD_TID, p->tids[id]);
		perfetto_add_text(&p->inner, THREAD_NAME, recording_text(rec, thread->name));
		end_track(p, TRACK_THREAD, perfetto_thread_track(id));
	}
}

void perfetto_file_release(struct perfetto_file *p)
{
	free(p->pids);
	free(p->tids);
	free(p->packet.items);
	free(p->message.items);
	free(p->inner.items);
}
