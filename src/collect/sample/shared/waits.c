#include "collect/sample/shared/waits.h"

#include "base/clock.h"

// A wait of this length is caught unless we are starved, so it stands for no other.
#define SHORT_WAIT_NS (5 * NS_PER_MS)

// A long wait is written in pieces, so that timelines and time ranges show it where it was.
enum { PIECE_PERIODS = 10, MAX_PIECES = 200 };

struct look {
	uint64_t begin_ns, end_ns;
	uint32_t stack; // 0 if there is none
};

struct waiting_thread {
	pid_t tid;
	uint32_t row;	     // 0 once it has ended
	enum wait_kind kind; // WAIT_NONE while it runs
	bool is_assumed;     // nothing has been heard of it yet
	bool is_listed;	     // in `to_look_at`
	uint64_t since_ns;
	struct look look;
	uint32_t running_stack, short_stack; // the last that were seen
	uint64_t owed_ns[WAIT_KIND_COUNT];   // not written yet
	uint64_t uncaught_ns;		     // of short waits
	uint64_t ran_ns, sampled_ns;
};

static uint32_t add_kind(struct waits *waits, uint32_t stack, enum wait_kind kind)
{
	struct recording *rec = waits->tasks->rec;
	if (!waits->module)
		waits->module = array_push(
			&rec->modules,
			(struct module){ MODULE_MEMORY, recording_intern(rec, OFF_CPU_MODULE) });
	return stack_builder_add(waits->stacks, stack ?: STACK_CUT_NO_CALLERS,
				 &(struct location){ waits->module, kind }, 1);
}

// What is left of a period stays owed.
static void write_wait(struct waits *waits, struct waiting_thread *thread, enum wait_kind kind,
		       uint32_t stack, uint64_t length_ns, uint64_t end_ns)
{
	thread->owed_ns[kind] += length_ns;
	uint64_t periods = thread->owed_ns[kind] / waits->period_ns;
	thread->owed_ns[kind] %= waits->period_ns;
	waits->totals[kind] += periods;
	stack = periods ? add_kind(waits, stack, kind) : 0;
	uint64_t piece = MAX(periods / MAX_PIECES, (uint64_t)PIECE_PERIODS);
	for (; periods; periods -= MIN(periods, piece)) {
		uint64_t time_ns =
			tasks_since_start(waits->tasks, end_ns - periods * waits->period_ns);
		writer_add_event(waits->tasks->writer, STREAM_SAMPLES,
				 (uint64_t[]){ time_ns, thread->row, stack, MIN(periods, piece) });
	}
}

static void end_blocking(struct waits *waits, struct waiting_thread *thread, uint64_t time_ns)
{
	uint64_t length_ns = time_ns - thread->since_ns;
	bool was_caught =
		thread->look.begin_ns >= thread->since_ns && thread->look.end_ns <= time_ns;
	uint32_t stack = was_caught ? thread->look.stack : 0;
	if (length_ns >= SHORT_WAIT_NS) {
		write_wait(waits, thread, WAIT_BLOCKED, stack, length_ns, time_ns);
		return;
	}
	thread->uncaught_ns += length_ns;
	if (stack) {
		thread->short_stack = stack;
		write_wait(waits, thread, WAIT_BLOCKED, stack, thread->uncaught_ns, time_ns);
		thread->uncaught_ns = 0;
	}
}

static void change_state(struct waits *waits, struct waiting_thread *thread, enum wait_kind kind,
			 uint64_t time_ns)
{
	time_ns = MAX(time_ns, thread->since_ns);
	if (thread->kind == WAIT_NONE)
		thread->ran_ns += time_ns - thread->since_ns;
	else if (thread->kind == WAIT_BLOCKED)
		end_blocking(waits, thread, time_ns);
	// A thread loses its CPU at any point of its work alike, so its samples tell where.
	else if (thread->running_stack)
		write_wait(waits, thread, WAIT_FOR_CPU, thread->running_stack,
			   time_ns - thread->since_ns, time_ns);
	else
		thread->owed_ns[WAIT_FOR_CPU] += time_ns - thread->since_ns;
	if (thread->look.begin_ns < time_ns)
		thread->look = (struct look){ 0 };
	thread->kind = kind;
	thread->since_ns = time_ns;
	thread->is_assumed = false;
	if (kind == WAIT_BLOCKED && !thread->is_listed) {
		thread->is_listed = true;
		array_push(&waits->to_look_at, thread - waits->threads.items);
	}
}

static void end_thread(struct waits *waits, struct waiting_thread *thread, uint64_t time_ns)
{
	if (!thread->row)
		return;
	change_state(waits, thread, WAIT_NONE, time_ns);
	write_wait(waits, thread, WAIT_BLOCKED, thread->short_stack, thread->uncaught_ns, time_ns);
	write_wait(waits, thread, WAIT_FOR_CPU, thread->running_stack, 0, time_ns);
	if (!waits->kernel_is_sampled && thread->ran_ns > thread->sampled_ns)
		write_wait(waits, thread, WAIT_IN_KERNEL, 0, thread->ran_ns - thread->sampled_ns,
			   time_ns);
	thread->row = 0;
}

static struct waiting_thread *find(const struct waits *waits, pid_t tid)
{
	uint32_t index = map_get(&waits->thread_by_tid, tid);
	return index && waits->threads.items[index - 1].row ? &waits->threads.items[index - 1]
							    : NULL;
}

static struct waiting_thread *begin_thread(struct waits *waits, pid_t tid, uint32_t row,
					   enum wait_kind kind, uint64_t time_ns)
{
	uint32_t *index = map_slot(&waits->thread_by_tid, tid);
	if (!*index)
		*index = array_push(&waits->threads, (struct waiting_thread){ 0 }) + 1;
	struct waiting_thread *thread = &waits->threads.items[*index - 1];
	end_thread(waits, thread, time_ns);
	*thread = (struct waiting_thread){ tid, row, .is_listed = thread->is_listed,
					   .since_ns = time_ns };
	change_state(waits, thread, kind, time_ns);
	return thread;
}

void waits_meet(struct waits *waits, pid_t tid, uint32_t row)
{
	begin_thread(waits, tid, row, WAIT_BLOCKED, waits->tasks->start_ns)->is_assumed = true;
}

void waits_follow(struct waits *waits, const struct message *message)
{
	struct waiting_thread *thread = find(waits, message->tid);
	enum message_kind kind = message->kind;
	if (kind == MESSAGE_FORK || kind == MESSAGE_EXEC) {
		begin_thread(waits, message->tid, tasks_thread(waits->tasks, message),
			     kind == MESSAGE_FORK ? WAIT_FOR_CPU : WAIT_NONE, message->time_ns);
		return;
	}
	if (!thread || message->stopper)
		return;
	// All else shows that it was running: from the start, or since a record that was lost.
	if (kind != MESSAGE_SWITCH_IN && thread->is_assumed)
		thread->kind = WAIT_NONE;
	if (kind == MESSAGE_EXIT)
		end_thread(waits, thread, message->time_ns);
	else if (kind == MESSAGE_BLOCKED || kind == MESSAGE_PREEMPTED)
		change_state(waits, thread, kind == MESSAGE_BLOCKED ? WAIT_BLOCKED : WAIT_FOR_CPU,
			     message->time_ns);
	else if (kind == MESSAGE_SWITCH_IN || kind == MESSAGE_SAMPLE)
		change_state(waits, thread, WAIT_NONE, message->time_ns);
}

void waits_count_sample(struct waits *waits, uint32_t row, uint32_t user_stack, uint64_t weight)
{
	struct waiting_thread *thread =
		find(waits, (pid_t)waits->tasks->rec->threads.items[row].tid);
	if (!thread)
		return;
	thread->sampled_ns += weight * waits->period_ns;
	if (user_stack >= STACK_END_COUNT)
		thread->running_stack = user_stack;
}

void waits_look(struct waits *waits)
{
	size_t kept = 0;
	array_for_each (index, &waits->to_look_at) {
		struct waiting_thread *thread = &waits->threads.items[*index];
		thread->is_listed = false;
		if (!thread->row || thread->look.stack)
			continue;
		struct walk *walk = &waits->walker.walk;
		uint64_t begin_ns = clock_now_ns();
		if (walk_blocked_stack(&waits->walker, thread->tid,
				       &tasks_process_of(waits->tasks, thread->row)->space)) {
			thread->look = (struct look){ begin_ns, clock_now_ns() };
			thread->look.stack = stack_builder_add(
				waits->stacks, walk->end, walk->frames.items, walk->frames.count);
		} else if (thread->kind == WAIT_BLOCKED &&
			   begin_ns - thread->since_ns < 20 * SHORT_WAIT_NS) {
			thread->is_listed = true;
			waits->to_look_at.items[kept++] = *index;
		}
	}
	waits->to_look_at.count = kept;
}

void waits_end(struct waits *waits, uint64_t time_ns)
{
	array_for_each (thread, &waits->threads)
		end_thread(waits, thread, time_ns);
	struct recording *rec = waits->tasks->rec;
	recording_set_number(rec, FACT_BLOCKED_SAMPLES, waits->totals[WAIT_BLOCKED]);
	recording_set_number(rec, FACT_RUNNABLE_SAMPLES, waits->totals[WAIT_FOR_CPU]);
}

void waits_release(struct waits *waits, struct jit_symbols *by_module)
{
	for (size_t kind = 0; waits->module && kind < WAIT_KIND_COUNT; kind++)
		jit_symbols_add(&by_module[waits->module], kind, 1, wait_kind_names[kind]);
	free(waits->threads.items);
	map_release(&waits->thread_by_tid);
	free(waits->to_look_at.items);
	blocked_walker_release(&waits->walker);
}
