#include "collect/sample/perf/exits.h"

#include "base/clock.h"

// A process that has used nothing for so long is a zombie.
#define IDLE_NS (100 * NS_PER_MS)

static bool read_clock(clockid_t clock, uint64_t *used_ns)
{
	struct timespec used;
	if (clock_gettime(clock, &used) != 0)
		return false;
	*used_ns = timespec_to_ns(used);
	return true;
}

void exits_add(struct exits *exits, const struct samples *samples, const struct message *message)
{
	struct tasks *tasks = samples->tasks;
	struct exiting_process process = { map_get(&tasks->thread_by_tid, message->tid),
					   .grown_ns = clock_now_ns() };
	if (process.thread && !tasks->rec->threads.items[process.thread].end_ns &&
	    tasks_process_of(tasks, process.thread)->thread_count == 1 &&
	    clock_getcpuclockid(message->pid, &process.clock) == 0 &&
	    read_clock(process.clock, &process.used_ns))
		array_push(&exits->exiting, process);
}

static void write_periods(struct exits *exits, struct samples *samples, uint32_t row,
			  uint64_t now_ns, uint64_t periods)
{
	struct tasks *tasks = samples->tasks;
	struct recording *rec = tasks->rec;
	if (!exits->module)
		exits->module = array_push(
			&rec->modules,
			(struct module){ MODULE_MEMORY, recording_intern(rec, PROCESS_EXIT_NAME) });
	// It has no stack of its own by then.
	uint32_t stack = stack_builder_child(&samples->stacks, STACK_COMPLETE,
					     (struct location){ exits->module, 0 });
	struct thread *thread = &rec->threads.items[row];
	uint64_t time_ns = tasks_since_start(tasks, now_ns);
	thread->end_ns = rec->processes.items[thread->process].end_ns = time_ns;
	writer_row_changed(tasks->writer, TABLE_THREADS, row);
	writer_row_changed(tasks->writer, TABLE_PROCESSES, thread->process);
	writer_add_event(tasks->writer, STREAM_SAMPLES,
			 (uint64_t[]){ time_ns, row, stack, periods });
	exits->written += periods;
	samples->written += periods;
	samples->in_kernel += periods;
}

void exits_tend(struct exits *exits, struct samples *samples, uint64_t period_ns)
{
	uint64_t now_ns = exits->exiting.count ? clock_now_ns() : 0;
	size_t kept = 0;
	array_for_each (process, &exits->exiting) {
		// A clock that has gone back is that of a new process with the same id.
		uint64_t used_ns;
		if (!read_clock(process->clock, &used_ns) || used_ns < process->used_ns)
			continue;
		exits->owed_ns += used_ns - process->used_ns;
		if (exits->owed_ns >= period_ns)
			write_periods(exits, samples, process->thread, now_ns,
				      exits->owed_ns / period_ns);
		exits->owed_ns %= period_ns;
		process->grown_ns = used_ns > process->used_ns ? now_ns : process->grown_ns;
		process->used_ns = used_ns;
		if (now_ns - process->grown_ns < IDLE_NS)
			exits->exiting.items[kept++] = *process;
	}
	exits->exiting.count = kept;
}

void exits_name(const struct exits *exits, struct jit_symbols *by_module)
{
	if (exits->module)
		jit_symbols_add(&by_module[exits->module], 0, 1, PROCESS_EXIT_NAME);
}
