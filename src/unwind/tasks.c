#include "unwind/tasks.h"

#include "process/arguments.h"

enum { TRIES_FOR_FILES = 8 };

uint64_t tasks_since_start(const struct tasks *tasks, uint64_t time_ns)
{
	return time_ns > tasks->start_ns ? time_ns - tasks->start_ns : 0;
}

static void end_process(struct tasks *tasks, uint32_t row, uint64_t time_ns)
{
	struct process *process = &tasks->rec->processes.items[row];
	if (!row || process->end_ns)
		return;
	process->end_ns = time_ns;
	writer_row_changed(tasks->writer, TABLE_PROCESSES, row);
	address_space_clear(&tasks->processes.items[row].space);
}

static void end_thread(struct tasks *tasks, uint32_t row, uint64_t time_ns)
{
	struct thread *thread = &tasks->rec->threads.items[row];
	if (!row || thread->end_ns)
		return;
	thread->end_ns = time_ns;
	writer_row_changed(tasks->writer, TABLE_THREADS, row);
	// The main thread may end before the others.
	if (--tasks->processes.items[thread->process].thread_count == 0)
		end_process(tasks, thread->process, time_ns);
}

static uint32_t add_process(struct tasks *tasks, struct task_moment at, uint32_t parent,
			    text_id name)
{
	struct process process = { at.pid, parent, name, tasks_since_start(tasks, at.time_ns), 0 };
	end_process(tasks, map_get(&tasks->process_by_pid, at.pid), process.start_ns);
	uint32_t row = array_push(&tasks->rec->processes, process);
	array_extend(&tasks->processes, (size_t)row + 1);
	tasks->processes.items[row].space.files = tasks->files;
	// The processes of another tool's recording are not ours to read.
	tasks->processes.items[row].space.pid = tasks->files->open_recorded ? 0 : at.pid;
	*map_slot(&tasks->process_by_pid, at.pid) = row;
	return row;
}

static uint32_t add_thread(struct tasks *tasks, struct task_moment at, uint32_t process,
			   text_id name)
{
	struct thread thread = { at.tid, process, name, tasks_since_start(tasks, at.time_ns), 0 };
	tasks->processes.items[process].thread_count++;
	end_thread(tasks, map_get(&tasks->thread_by_tid, at.tid), thread.start_ns);
	uint32_t row = array_push(&tasks->rec->threads, thread);
	*map_slot(&tasks->thread_by_tid, at.tid) = row;
	return row;
}

static uint32_t process_at(struct tasks *tasks, struct task_moment at)
{
	uint32_t row = map_get(&tasks->process_by_pid, at.pid);
	return row ? row : add_process(tasks, at, 0, 0);
}

uint32_t tasks_thread_at(struct tasks *tasks, struct task_moment at)
{
	uint32_t process = process_at(tasks, at);
	uint32_t row = map_get(&tasks->thread_by_tid, at.tid);
	if (row && tasks->rec->threads.items[row].process == process)
		return row;
	return add_thread(tasks, at, process, tasks->rec->processes.items[process].name);
}

struct live_process *tasks_process_of(struct tasks *tasks, uint32_t thread)
{
	return &tasks->processes.items[tasks->rec->threads.items[thread].process];
}

void tasks_fork(struct tasks *tasks, struct task_moment at, pid_t parent_pid, pid_t parent_tid)
{
	struct recording *rec = tasks->rec;
	uint32_t parent = map_get(&tasks->process_by_pid, parent_pid);
	text_id name = rec->threads.items[map_get(&tasks->thread_by_tid, parent_tid)].name;
	if (at.pid != at.tid) {
		add_thread(tasks, at, process_at(tasks, at), name);
		return;
	}
	uint32_t process = add_process(tasks, at, parent, rec->processes.items[parent].name);
	rec->processes.items[process].files = rec->processes.items[parent].files;
	address_space_copy(&tasks->processes.items[process].space,
			   &tasks->processes.items[parent].space);
	add_thread(tasks, at, process, name);
}

void tasks_exec(struct tasks *tasks, struct task_moment at, const char *program)
{
	text_id name = recording_intern(tasks->rec, program);
	uint32_t process = add_process(tasks, at, map_get(&tasks->process_by_pid, at.pid), name);
	tasks->processes.items[process].is_starting = true;
	add_thread(tasks, at, process, name);
}

static void set_files(struct tasks *tasks, uint32_t row, const struct buffer *files)
{
	tasks->rec->processes.items[row].files =
		intern_bytes(&tasks->rec->strings, files->items, files->count);
	tasks->processes.items[row].tries_for_files = 0;
	writer_row_changed(tasks->writer, TABLE_PROCESSES, row);
}

void tasks_take_arguments(struct tasks *tasks, pid_t pid, const char *copy, size_t size)
{
	uint32_t row = map_get(&tasks->process_by_pid, pid);
	AUTO_BUFFER struct buffer files = { 0 };
	tasks->processes.items[row].tries_for_files = TRIES_FOR_FILES;
	if (!size)
		return;
	arguments_keep_files(copy, size, &files);
	set_files(tasks, row, &files);
}

void tasks_try_for_files(struct tasks *tasks, uint32_t thread)
{
	const struct recording *rec = tasks->rec;
	uint32_t row = rec->threads.items[thread].process;
	if (!row || !tasks->processes.items[row].tries_for_files)
		return;
	tasks->processes.items[row].tries_for_files--;
	pid_t pid = (pid_t)rec->processes.items[row].pid;
	text_id name = rec->threads.items[map_get(&tasks->thread_by_tid, pid)].name;
	AUTO_BUFFER struct buffer files = { 0 };
	if (arguments_read_files(pid, recording_text(rec, name), &files))
		set_files(tasks, row, &files);
}

void tasks_rename(struct tasks *tasks, struct task_moment at, const char *name)
{
	uint32_t row = tasks_thread_at(tasks, at);
	tasks->rec->threads.items[row].name = recording_intern(tasks->rec, name);
	writer_row_changed(tasks->writer, TABLE_THREADS, row);
}

void tasks_exit(struct tasks *tasks, struct task_moment at)
{
	end_thread(tasks, map_get(&tasks->thread_by_tid, at.tid),
		   tasks_since_start(tasks, at.time_ns));
}

void tasks_release(struct tasks *tasks)
{
	array_for_each (process, &tasks->processes)
		address_space_clear(&process->space);
	free(tasks->processes.items);
	map_release(&tasks->process_by_pid);
	map_release(&tasks->thread_by_tid);
}
