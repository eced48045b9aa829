#include "collect/trace/lost_blocks.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/trace/events.h"
#include "collect/trace/heap_roots.h"
#include "process/proc.h"
#include "process/ptrace_stop.h"

#define STOP_PATIENCE_NS (2 * NS_PER_SECOND)

enum { RED_ZONE = 128, STOP_LOOK_US = 50 };

struct stopped_thread {
	struct ptrace_stop stop;
	enum tracee_event event;
};

struct leak_check {
	struct session *session;
	uint32_t process;
	pid_t pid, asker;
	struct exit_roots roots;
	ARRAY(struct stopped_thread) stopped;
	struct reachability search;
};

static bool is_gone(pid_t tid)
{
	struct thread_status status;
	return !thread_status_read(tid, &status) || status.state == 'Z' || status.state == 'X';
}

// Waits for the event of a thread that has been interrupted. TRACEE_RUNS if none comes.
static enum tracee_event await_stop(struct ptrace_stop *stop)
{
	uint64_t deadline_ns = clock_now_ns() + STOP_PATIENCE_NS;
	enum tracee_event event;
	while ((event = tracee_poll(&stop->tracee)) == TRACEE_RUNS && clock_now_ns() < deadline_ns)
		usleep(STOP_LOOK_US);
	return event;
}

static bool is_stopped(const struct leak_check *check, pid_t tid)
{
	array_for_each (thread, &check->stopped)
		if (thread->stop.tracee.tid == tid)
			return true;
	return false;
}

// Another thread may hold the only pointer to a block in a register, or move it while sear looks.
static bool stop_other_threads(struct leak_check *check)
{
	for (size_t before = SIZE_MAX; before != check->stopped.count;) {
		bool is_first_round = before == SIZE_MAX;
		before = check->stopped.count;
		AUTO_ARRAY struct pid_list threads = { 0 };
		list_threads(check->pid, &threads);
		array_for_each (tid, &threads) {
			struct stopped_thread thread;
			if (*tid == check->asker || (!is_first_round && is_stopped(check, *tid)))
				continue;
			if (ptrace_stop_begin(&thread.stop, *tid) != 0) {
				if (is_gone(*tid))
					continue;
				return false;
			}
			thread.event = await_stop(&thread.stop);
			if (thread.event == TRACEE_RUNS && !is_gone(*tid))
				return false;
			if (thread.event != TRACEE_RUNS && thread.event != TRACEE_GONE)
				array_push(&check->stopped, thread);
		}
	}
	return true;
}

static void let_threads_go(struct leak_check *check)
{
	array_for_each (thread, &check->stopped)
		while (thread->event != TRACEE_RUNS &&
		       !ptrace_stop_end(&thread->stop, thread->event))
			thread->event = await_stop(&thread->stop);
}

static bool add_threads(struct leak_check *check)
{
	// Each stack pointer, with the bytes below it that may be in use.
	AUTO_ARRAY struct keyed_list pointers = { 0 };
	array_push(&pointers, (struct keyed){ check->roots.sp });
	heap_roots_add_exit(&check->search, &check->roots);
	array_for_each (thread, &check->stopped) {
		const struct tracee *tracee = &thread->stop.tracee;
		struct registers registers = { 0 };
		if (!tracee_registers(tracee, &registers))
			return false;
		for (size_t i = 0; i < COUNT_OF(registers.value); i++)
			reachability_add_word(&check->search, registers.value[i]);
		array_push(&pointers,
			   (struct keyed){ registers.value[tracee->arch->dwarf_sp], RED_ZONE });
	}
	return heap_roots_add_stacks(&check->search, &pointers, true);
}

static bool add_globals(struct leak_check *check)
{
	array_for_each (object, &check->session->processes.items[check->process].objects) {
		const struct binary *binary = object->file->binary;
		const char *name = path_base_name(object->file->path);
		if (!binary && !text_starts_with(name, "linux-vdso"))
			return false;
		for (size_t i = 0; binary && i < binary->segments.count; i++)
			heap_roots_add_segment(&check->search, binary, &binary->segments.items[i],
					       object->bias);
	}
	return true;
}

static void judge_blocks(struct leak_check *check)
{
	struct session *session = check->session;
	uint64_t now_ns = tick_clock_now_ns(session->clock);
	events_read_process(session, 0);
	heap_log_write_until(&session->heap, now_ns);
	if (check->process >= session->heap.heaps.count)
		return;
	struct process_heap *heap = &session->heap.heaps.items[check->process];
	reachability_init(&check->search, check->asker, &heap->blocks);
	if (add_threads(check) && add_globals(check))
		heap_roots_finish(&check->search, session->rec, heap);
	reachability_release(&check->search);
}

// It runs on a thread of its own, whose end lets go of any thread that never stopped.
static void *check_process(void *argument)
{
	struct leak_check *check = argument;
	if (stop_other_threads(check))
		judge_blocks(check);
	let_threads_go(check);
	return NULL;
}

void lost_blocks_find(struct session *session, const struct trace_mailbox *request)
{
	// The blocks that a forked child has inherited are unknown, and may point to its own.
	if (session->processes.items[request->process].is_forked || request->pid <= 0)
		return;
	struct leak_check check = { session, request->process, request->pid,
				    (pid_t)request->owner };
	memcpy(&check.roots, request->text, sizeof(check.roots));
	pthread_t thread;
	if (thread_start(&thread, check_process, &check) == 0)
		pthread_join(thread, NULL);
	free(check.stopped.items);
}
