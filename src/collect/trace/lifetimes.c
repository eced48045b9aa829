#include "collect/trace/lifetimes.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "collect/trace/events.h"
#include "collect/trace/last_calls.h"
#include "collect/trace/stack_switch.h"
#include "process/arguments.h"
#include "process/proc.h"

static bool is_alive(pid_t pid, pid_t tid)
{
	return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH;
}

void lifetimes_close_calls(struct session *session, struct traced_thread *thread, uint64_t alive_ns)
{
	if (thread->is_closed)
		return;
	thread->is_closed = true;
	events_read(session, thread, true);
	last_calls_end(&session->memory->control->flight, session->clock, &thread->shadow, alive_ns,
		       0);
}

static void end_thread(struct session *session, struct traced_thread *thread, uint64_t alive_ns)
{
	lifetimes_close_calls(session, thread, alive_ns);
	struct shadow_stack *shadow = &thread->shadow;
	struct traced_process *process = &session->processes.items[thread->process];
	process->last_event_ns = MAX(process->last_event_ns, shadow->time_ns);
	session->stray_exits += shadow->stray_exits;
	session->rec->threads.items[thread->row].end_ns = shadow->time_ns;
	writer_row_changed(session->writer, TABLE_THREADS, thread->row);
	SHARED_STORE(&session->memory->control->slots[thread->slot].thread, 0);
	session->threads.items[thread->slot] = NULL;
	shadow_stack_release(shadow);
	free(thread->own_calls.items);
	free(thread->heap_stack.items);
	free(thread);
}

static void end_process(struct session *session, uint32_t row)
{
	struct traced_process *process = &session->processes.items[row];
	if (!row || process->has_ended)
		return;
	process->has_ended = true;
	uint64_t alive_ns = process->exit_ns ?: process->seen_ns;
	for (size_t slot = 0; slot < session->threads.count; slot++) {
		struct traced_thread *thread = session->threads.items[slot];
		if (thread && thread->process == row)
			end_thread(session, thread, process->exit_ns ?: thread->seen_ns);
	}
	uint64_t end_ns = MAX(alive_ns, process->last_event_ns);
	// A process that runs on may yet release its blocks, so they do not count as leaked.
	if (session->options->traces_heap && !process->runs_on)
		heap_log_add(&session->heap,
			     (struct heap_change){ end_ns, .thread = process->main_thread,
						   .event = HEAP_LEFT });
	session->rec->processes.items[row].end_ns = end_ns;
	writer_row_changed(session->writer, TABLE_PROCESSES, row);
}

uint32_t lifetimes_add_process(struct session *session, const struct trace_mailbox *request)
{
	if (request->pid <= 0)
		return 0;
	struct recording *rec = session->rec;
	uint64_t now_ns = tick_clock_now_ns(session->clock);
	uint32_t replaced = map_get(&session->process_by_pid, request->pid);
	if (replaced && session->processes.items[replaced].has_ended)
		replaced = 0;
	// Several threads of a forked child may ask at once.
	if (replaced && request->process &&
	    (request->process == replaced ||
	     request->process == rec->processes.items[replaced].parent))
		return replaced;
	end_process(session, replaced);
	uint32_t parent = request->process ?: replaced;
	struct process_status status;
	if (!parent && process_status_read(request->pid, &status))
		parent = map_get(&session->process_by_pid, status.parent);
	text_id name = recording_intern(rec, request->text);
	uint32_t row =
		array_push(&rec->processes, (struct process){ request->pid, parent, name, now_ns });
	AUTO_BUFFER struct buffer files = { 0 };
	arguments_read_files(request->pid, NULL, &files);
	rec->processes.items[row].files = intern_bytes(&rec->strings, files.items, files.count);
	array_extend(&session->processes, (size_t)row + 1);
	struct traced_process *process = &session->processes.items[row];
	process->seen_ns = now_ns;
	process->is_forked = request->process;
	process->main_thread =
		array_push(&rec->threads, (struct thread){ request->pid, row, name, now_ns });
	array_for_each (object, &session->processes.items[request->process].objects)
		array_push(&process->objects, *object);
	array_push(&session->live_processes, row);
	return *map_slot(&session->process_by_pid, request->pid) = row;
}

static uint32_t free_slot(const struct session *session)
{
	uint32_t slot = 0;
	while (slot < session->threads.count && session->threads.items[slot])
		slot++;
	return slot;
}

uint32_t lifetimes_add_thread(struct session *session, const struct trace_mailbox *request,
			      uint32_t tid)
{
	if (request->pid <= 0)
		return 0;
	struct recording *rec = session->rec;
	uint32_t slot = free_slot(session);
	char *ring =
		slot < TRACE_MAX_THREADS ? shared_memory_open_ring(session->memory, slot) : NULL;
	if (!ring)
		return 0;
	bool is_main = tid == (uint32_t)request->pid;
	uint32_t row = is_main ? session->processes.items[request->process].main_thread
			       : array_push(&rec->threads,
					    (struct thread){ tid, request->process,
							     recording_intern(rec, request->text),
							     tick_clock_now_ns(session->clock) });
	struct traced_thread *thread = NEW(struct traced_thread);
	*thread = (struct traced_thread){
		row,
		request->process,
		slot,
		ring,
		TRACE_RING_SIZE,
		TRACE_RING_SIZE,
		.ignores_calls = session->options->main_thread_only && !is_main,
		.shadow.min_duration_ns = session->options->min_duration_ns,
	};
	call_log_start(&thread->shadow.log, &session->calls, row);
	shadow_stack_set_time(&thread->shadow, rec->threads.items[row].start_ns);
	if (request->address) {
		events_read_process(session, rec->processes.items[request->process].parent);
		stack_switch_inherit(session, thread, request->address);
	}
	array_extend(&session->threads, (size_t)slot + 1);
	session->threads.items[slot] = thread;
	session->memory->control->slots[slot].thread = row;
	return slot + 1;
}

void lifetimes_read_names(struct session *session, uint32_t process, uint32_t tid)
{
	struct recording *rec = session->rec;
	array_for_each (entry, &session->threads) {
		if (!*entry || (process && (*entry)->process != process))
			continue;
		struct thread *thread = &rec->threads.items[(*entry)->row];
		if (tid && thread->tid != tid)
			continue;
		AUTO_FREE char *path =
			string_format("/proc/%u/task/%u/comm",
				      rec->processes.items[thread->process].pid, thread->tid);
		AUTO_BUFFER struct buffer name = { 0 };
		if (buffer_read_file(&name, path) != 0 || !name.count)
			continue;
		name.count--;
		text_id id = recording_intern(rec, buffer_text(&name));
		if (id != thread->name)
			writer_row_changed(session->writer, TABLE_THREADS, (*entry)->row);
		thread->name = id;
	}
}

// A process that has ended keeps its id, as a zombie, until its parent waits for it.
static bool process_is_alive(const struct traced_process *process, pid_t pid)
{
	struct thread_status status;
	if (process->has_ended || !is_alive(pid, pid))
		return false;
	return !process->exit_ns || !thread_status_read(pid, &status) || status.state != 'Z';
}

void lifetimes_tend_processes(struct session *session)
{
	const struct recording *rec = session->rec;
	uint64_t now_ns = tick_clock_now_ns(session->clock);
	size_t kept = 0;
	array_for_each (row, &session->live_processes) {
		struct traced_process *process = &session->processes.items[*row];
		pid_t pid = (pid_t)rec->processes.items[*row].pid;
		if (process_is_alive(process, pid)) {
			process->seen_ns = now_ns;
			session->live_processes.items[kept++] = *row;
		} else {
			end_process(session, *row);
		}
	}
	session->live_processes.count = kept;
}

void lifetimes_tend_threads(struct session *session)
{
	const struct recording *rec = session->rec;
	uint64_t now_ns = tick_clock_now_ns(session->clock);
	array_for_each (entry, &session->threads) {
		struct traced_thread *thread = *entry;
		if (!thread)
			continue;
		uint64_t exit_ns = session->processes.items[thread->process].exit_ns;
		if (is_alive((pid_t)rec->processes.items[thread->process].pid,
			     (pid_t)rec->threads.items[thread->row].tid))
			thread->seen_ns = now_ns;
		else
			end_thread(session, thread, exit_ns ?: thread->seen_ns);
	}
}

size_t lifetimes_end_all(struct session *session, pid_t command_pid, uint64_t time_ns)
{
	size_t survivors = 0;
	array_for_each (row, &session->live_processes) {
		struct traced_process *process = &session->processes.items[*row];
		pid_t pid = (pid_t)session->rec->processes.items[*row].pid;
		if (!process->has_ended && !process->exit_ns && pid != command_pid &&
		    is_alive(pid, pid)) {
			process->seen_ns = time_ns;
			process->runs_on = true;
			survivors++;
		}
		end_process(session, *row);
	}
	return survivors;
}

void lifetimes_release(struct session *session)
{
	array_for_each (process, &session->processes)
		free(process->objects.items);
	array_for_each (saved, &session->saved_calls)
		free(saved->items);
	free(session->recent_callers);
	free(session->processes.items);
	free(session->live_processes.items);
	free(session->threads.items);
	free(session->saved_calls.items);
	map_release(&session->process_by_pid);
	map_release(&session->saved_by_token);
	map_release(&session->untraced_programs);
}
