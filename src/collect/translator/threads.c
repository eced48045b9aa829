#include "collect/translator/threads.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "collect/common/run_facts.h"
#include "process/arguments.h"
#include "process/roots.h"
#include "wire/counts.h"

text_id wire_thread_name(struct recording *rec, const struct wire_thread *wire)
{
	return intern_bytes(&rec->strings, wire->name, strnlen(wire->name, sizeof(wire->name)));
}

static uint64_t since_start(const struct translated_threads *threads, uint64_t ns)
{
	// A time namespace gives the program another clock.
	uint64_t now_ns = clock_now_ns();
	return (ns >= threads->start_ns && ns <= now_ns ? ns : now_ns) - threads->start_ns;
}

// It gets its row when its pid is known.
static uint32_t process_row(struct translated_threads *threads,
			    const struct translated_thread *thread)
{
	struct translated_process *process = thread->process;
	if (!process->row)
		process->row =
			array_push(&threads->rec->processes,
				   (struct process){ thread->wire->pid, process->parent_row,
						     wire_thread_name(threads->rec, thread->wire),
						     process->start_ns });
	return process->row;
}

static text_id files_given(struct translated_threads *threads, struct wire_thread *wire)
{
	const struct wire_slot *slot = wire_slot_of(wire);
	uint32_t size = slot->arguments_size;
	const char *root = wire->has_foreign_pid ? "" : process_root(wire->pid);
	AUTO_BUFFER struct buffer copy = { 0 };
	AUTO_BUFFER struct buffer files = { 0 };
	buffer_add(&copy, root, strlen(root) + 1);
	buffer_add(&copy, slot->arguments, MIN(size, WIRE_ARGUMENTS_SIZE));
	arguments_keep_files(copy.items, copy.count, &files);
	return intern_bytes(&threads->rec->strings, files.items, files.count);
}

static struct translated_process *process_of(struct translated_threads *threads,
					     struct wire_thread *wire,
					     struct translated_thread *maker)
{
	if (maker && wire->origin == WIRE_NEW_THREAD)
		return maker->process;
	struct translated_process *process = NEW(struct translated_process);
	*process =
		(struct translated_process){ .parent_row = maker ? process_row(threads, maker) : 0,
					     .start_ns = since_start(threads, wire->start_ns) };
	process->files = wire->origin == WIRE_EXEC ? files_given(threads, wire) : 0;
	// An exec ends all threads of the process.
	if (maker && wire->origin == WIRE_EXEC) {
		maker->process->is_gone = true;
		maker->wire->end_ns = wire->start_ns;
		process->parent_row = maker->process->parent_row;
	}
	return process;
}

// The program goes on without slots then.
static void give_up(struct translated_threads *threads)
{
	describe_gap(threads->rec, "sear had no room to follow another thread; raise ulimit -v");
	threads->header->is_ending = true;
	threads->header->reader = 0;
}

// Returns the thread in this slot, or NULL. Its maker has not been let go yet, as that ended later.
static struct translated_thread *adopt(struct translated_threads *threads, uint32_t slot)
{
	array_extend(&threads->by_slot, (size_t)slot + 1);
	if (!(atomic_fetch_and(&threads->header->thread_news[slot], ~WIRE_STARTED) &
	      WIRE_STARTED) ||
	    threads->by_slot.items[slot])
		return threads->by_slot.items[slot];
	struct wire_thread *wire = segment_map_thread(slot);
	if (!wire) {
		give_up(threads);
		return NULL;
	}
	uint32_t maker_slot = wire->maker;
	struct translated_thread *maker =
		maker_slot ? adopt(threads, (maker_slot - 1) % WIRE_MAX_THREADS) : NULL;
	struct code_image *inherited = maker && wire->origin != WIRE_EXEC ? maker->image : NULL;
	struct code_image *image =
		inherited && wire->image == code_image_slot(inherited)
			? code_image_share(inherited)
			: code_image_new(threads->header, wire->image, inherited);
	if (!image) {
		segment_unmap_thread(threads->header, slot, wire, false);
		give_up(threads);
		return NULL;
	}
	struct translated_thread *thread = threads->by_slot.items[slot] =
		NEW(struct translated_thread);
	*thread = (struct translated_thread){ wire, image, process_of(threads, wire, maker),
					      .state = must_zalloc(1, threads->state_size) };
	thread->process->users++;
	return thread;
}

static void adopt_new_threads(struct translated_threads *threads)
{
	for (uint32_t slot = 0; slot < WIRE_MAX_THREADS; slot++)
		if (atomic_load_explicit(&threads->header->thread_news[slot],
					 memory_order_acquire) &
		    WIRE_STARTED)
			adopt(threads, slot);
}

static bool has_exited(const struct wire_thread *wire)
{
	pid_t pid = wire->pid;
	if (pid <= 0 || wire->has_foreign_pid)
		return false;
	AUTO(fd_close) int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0)
		return kill(pid, 0) != 0 && errno == ESRCH;
	return poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

// With a time, it also looks for processes that were killed.
static void find_ended(struct translated_threads *threads, uint64_t check_ns)
{
	for (size_t slot = 0; slot < threads->by_slot.count; slot++) {
		struct translated_thread *thread = threads->by_slot.items[slot];
		if (!thread)
			continue;
		struct translated_process *process = thread->process;
		if (check_ns && process->checked_ns != check_ns && thread->wire->pid) {
			process->checked_ns = check_ns;
			process->is_gone |= has_exited(thread->wire);
			process->alive_ns = process->is_gone ? process->alive_ns : check_ns;
		}
		thread->has_ended =
			process->is_gone || (threads->header->thread_news[slot] & WIRE_ENDED);
	}
}

uint32_t translated_thread_row(struct translated_threads *threads, struct translated_thread *thread)
{
	struct recording *rec = threads->rec;
	const struct wire_thread *wire = thread->wire;
	uint64_t end_ns = thread->has_ended ? since_start(threads, wire->end_ns) : 0;
	uint32_t process = process_row(threads, thread);
	struct thread row = { wire->tid, process, wire_thread_name(rec, wire),
			      since_start(threads, wire->start_ns), end_ns };
	if (thread->row) {
		rec->threads.items[thread->row] = row;
		writer_row_changed(threads->writer, TABLE_THREADS, thread->row);
	} else {
		thread->row = array_push(&rec->threads, row);
	}
	struct process *owner = &rec->processes.items[process];
	owner->files = thread->process->files;
	owner->end_ns = end_ns ? MAX(owner->end_ns, end_ns) : 0;
	if (wire->tid == wire->pid)
		owner->name = row.name;
	writer_row_changed(threads->writer, TABLE_PROCESSES, process);
	return thread->row;
}

static void finish(struct translated_threads *threads, uint32_t slot)
{
	struct translated_thread *thread = threads->by_slot.items[slot];
	if (thread->wire->pid) {
		translated_thread_row(threads, thread);
		threads->survivors += !thread->has_ended && !thread->process->survives;
		thread->process->survives |= !thread->has_ended;
		if (thread->wire->exec_failure[0])
			describe_gap(threads->rec, "%.*s", WIRE_TEXT_SIZE,
				     thread->wire->exec_failure);
	}
	threads->finish(threads->context, thread);
	bool is_reused = thread->has_ended && !threads->header->is_ending;
	if (is_reused)
		threads->header->thread_news[slot] = 0;
	segment_unmap_thread(threads->header, slot, thread->wire, is_reused);
	code_image_drop(thread->image);
	if (!--thread->process->users)
		free(thread->process);
	free(thread->state);
	free(thread);
	threads->by_slot.items[slot] = NULL;
}

// A thread tells of its children before it ends, so those are adopted before it is let go.
static void take_news(struct translated_threads *threads, uint64_t check_ns, bool is_last)
{
	adopt_new_threads(threads);
	find_ended(threads, check_ns);
	adopt_new_threads(threads);
	for (size_t slot = 0; slot < threads->by_slot.count; slot++)
		if (threads->by_slot.items[slot] &&
		    (is_last || threads->by_slot.items[slot]->has_ended))
			finish(threads, slot);
}

void translated_threads_take_news(struct translated_threads *threads, uint64_t check_ns)
{
	take_news(threads, check_ns, false);
}

void translated_threads_finish(struct translated_threads *threads)
{
	take_news(threads, clock_now_ns(), true);
	free(take(&threads->by_slot.items));
}
