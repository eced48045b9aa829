#include "collect/sample/tasks.h"

uint64_t tasks_elapsed_ns(const struct tasks *tasks, const struct message *message)
{
	return message->time_ns > tasks->start_ns ? message->time_ns - tasks->start_ns : 0;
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

static uint32_t add_process(struct tasks *tasks, const struct message *message, uint32_t parent,
			    text_id name)
{
	struct process process = { message->pid, parent, name, tasks_elapsed_ns(tasks, message),
				   0 };
	end_process(tasks, map_get(&tasks->process_by_pid, message->pid), process.start_ns);
	uint32_t row = array_push(&tasks->rec->processes, process);
	array_extend(&tasks->processes, (size_t)row + 1);
	tasks->processes.items[row].space.files = tasks->files;
	*map_slot(&tasks->process_by_pid, message->pid) = row;
	return row;
}

static uint32_t add_thread(struct tasks *tasks, const struct message *message, uint32_t process,
			   text_id name)
{
	struct thread thread = { message->tid, process, name, tasks_elapsed_ns(tasks, message), 0 };
	tasks->processes.items[process].thread_count++;
	end_thread(tasks, map_get(&tasks->thread_by_tid, message->tid), thread.start_ns);
	uint32_t row = array_push(&tasks->rec->threads, thread);
	*map_slot(&tasks->thread_by_tid, message->tid) = row;
	return row;
}

static uint32_t process_of_message(struct tasks *tasks, const struct message *message)
{
	uint32_t row = map_get(&tasks->process_by_pid, message->pid);
	return row ? row : add_process(tasks, message, 0, 0);
}

uint32_t tasks_thread(struct tasks *tasks, const struct message *message)
{
	uint32_t process = process_of_message(tasks, message);
	uint32_t row = map_get(&tasks->thread_by_tid, message->tid);
	if (row && tasks->rec->threads.items[row].process == process)
		return row;
	return add_thread(tasks, message, process, tasks->rec->processes.items[process].name);
}

struct live_process *tasks_process_of(struct tasks *tasks, uint32_t thread)
{
	return &tasks->processes.items[tasks->rec->threads.items[thread].process];
}

static void apply_fork(struct tasks *tasks, const struct message *message)
{
	struct recording *rec = tasks->rec;
	uint32_t parent = map_get(&tasks->process_by_pid, message->parent.pid);
	text_id name = rec->threads.items[map_get(&tasks->thread_by_tid, message->parent.tid)].name;
	if (message->pid != message->tid) {
		add_thread(tasks, message, process_of_message(tasks, message), name);
		return;
	}
	uint32_t process = add_process(tasks, message, parent, rec->processes.items[parent].name);
	address_space_copy(&tasks->processes.items[process].space,
			   &tasks->processes.items[parent].space);
	add_thread(tasks, message, process, name);
}

static void apply_exec(struct tasks *tasks, const struct message *message)
{
	text_id name = recording_intern(tasks->rec, message->bytes);
	uint32_t process =
		add_process(tasks, message, map_get(&tasks->process_by_pid, message->pid), name);
	tasks->processes.items[process].is_starting = true;
	add_thread(tasks, message, process, name);
}

static void apply_name(struct tasks *tasks, const struct message *message)
{
	uint32_t row = tasks_thread(tasks, message);
	tasks->rec->threads.items[row].name = recording_intern(tasks->rec, message->bytes);
	writer_row_changed(tasks->writer, TABLE_THREADS, row);
}

static void apply_mapping(struct tasks *tasks, struct message *message)
{
	struct code_file *file =
		code_files_add(tasks->files, message->bytes, fd_take(&message->mapping.fd),
			       &message->mapping.identity);
	address_space_map(&tasks_process_of(tasks, tasks_thread(tasks, message))->space,
			  message->mapping.start, message->mapping.end,
			  message->mapping.file_offset, file);
}

void tasks_apply(struct tasks *tasks, struct message *message)
{
	if (message->kind == MESSAGE_MAPPING)
		apply_mapping(tasks, message);
	else if (message->kind == MESSAGE_NAME)
		apply_name(tasks, message);
	else if (message->kind == MESSAGE_EXEC)
		apply_exec(tasks, message);
	else if (message->kind == MESSAGE_FORK)
		apply_fork(tasks, message);
	else if (message->kind == MESSAGE_EXIT)
		end_thread(tasks, map_get(&tasks->thread_by_tid, message->tid),
			   tasks_elapsed_ns(tasks, message));
}

void tasks_release(struct tasks *tasks)
{
	array_for_each (process, &tasks->processes)
		address_space_clear(&process->space);
	free(tasks->processes.items);
	map_release(&tasks->process_by_pid);
	map_release(&tasks->thread_by_tid);
}
