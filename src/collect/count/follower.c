#include "collect/count/follower.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/thread.h"
#include "collect/count/checkpoints.h"
#include "collect/count/idle_lanes.h"
#include "collect/count/results.h"
#include "process/arguments.h"
#include "process/roots.h"

// How soon a thread that was killed is noticed, if the run goes on.
static const uint64_t PATIENCE_NS = 200 * NS_PER_MS;

struct counted_process {
	uint32_t row, parent_row, checkpoint_row, users;
	text_id files;
	uint64_t start_ns, checked_ns;
	bool is_gone, survives;
};

struct counted_thread {
	struct wire_thread *wire;
	struct code_image *image;
	struct counted_process *process;
	bool has_ended;
	struct checkpoint checkpoint;
};

struct follower {
	struct run *run;
	pthread_t thread;
	_Atomic bool should_stop;
	ARRAY(struct counted_thread *) by_slot; // NULL for a slot that is not followed
};

static uint64_t since_start(const struct run *run, uint64_t ns)
{
	// A time namespace gives the program another clock.
	uint64_t now_ns = clock_now_ns();
	return (ns >= run->start_ns && ns <= now_ns ? ns : now_ns) - run->start_ns;
}

// It gets its row when its pid is known.
static uint32_t process_row(struct run *run, const struct counted_thread *thread)
{
	struct counted_process *process = thread->process;
	if (!process->row)
		process->row =
			array_push(&run->rec->processes,
				   (struct process){ thread->wire->pid, process->parent_row,
						     wire_thread_name(run->rec, thread->wire),
						     process->start_ns });
	return process->row;
}

static text_id files_given(struct run *run, struct wire_thread *wire)
{
	const struct wire_slot *slot = wire_slot_of(wire);
	uint32_t size = slot->arguments_size;
	const char *root = wire->has_foreign_pid ? "" : process_root(wire->pid);
	AUTO_BUFFER struct buffer copy = { 0 };
	AUTO_BUFFER struct buffer files = { 0 };
	buffer_add(&copy, root, strlen(root) + 1);
	buffer_add(&copy, slot->arguments, MIN(size, WIRE_ARGUMENTS_SIZE));
	arguments_keep_files(copy.items, copy.count, &files);
	return intern_bytes(&run->rec->strings, files.items, files.count);
}

static struct counted_process *process_of(struct run *run, struct wire_thread *wire,
					  struct counted_thread *maker)
{
	if (maker && wire->origin == WIRE_NEW_THREAD)
		return maker->process;
	struct counted_process *process = NEW(struct counted_process);
	*process = (struct counted_process){ .parent_row = maker ? process_row(run, maker) : 0,
					     .start_ns = since_start(run, wire->start_ns) };
	process->files = wire->origin == WIRE_EXEC ? files_given(run, wire) : 0;
	// An exec ends all threads of the process.
	if (maker && wire->origin == WIRE_EXEC) {
		maker->process->is_gone = true;
		maker->wire->end_ns = wire->start_ns;
		process->parent_row = maker->process->parent_row;
	}
	return process;
}

// The program goes on without slots then.
static void give_up(struct run *run)
{
	describe_gap(run->rec, "sear had no room to follow another thread; raise ulimit -v");
	run->header->is_ending = true;
	run->header->reader = 0;
}

// Returns the thread in this slot, or NULL. Its maker has not been let go yet, as that ended later.
static struct counted_thread *adopt(struct follower *follower, uint32_t slot)
{
	struct run *run = follower->run;
	array_extend(&follower->by_slot, (size_t)slot + 1);
	if (!(atomic_fetch_and(&run->header->thread_news[slot], ~WIRE_STARTED) & WIRE_STARTED) ||
	    follower->by_slot.items[slot])
		return follower->by_slot.items[slot];
	struct wire_thread *wire = segment_map_thread(slot);
	if (!wire) {
		give_up(run);
		return NULL;
	}
	uint32_t maker_slot = wire->maker;
	struct counted_thread *maker =
		maker_slot ? adopt(follower, (maker_slot - 1) % WIRE_MAX_THREADS) : NULL;
	struct code_image *inherited = maker && wire->origin != WIRE_EXEC ? maker->image : NULL;
	struct code_image *image = inherited && wire->image == code_image_slot(inherited)
					   ? code_image_share(inherited)
					   : code_image_new(run->header, wire->image, inherited);
	if (!image) {
		segment_unmap_thread(wire);
		give_up(run);
		return NULL;
	}
	struct counted_thread *thread = follower->by_slot.items[slot] = NEW(struct counted_thread);
	*thread = (struct counted_thread){ wire, image, process_of(run, wire, maker) };
	thread->process->users++;
	return thread;
}

static void adopt_new_threads(struct follower *follower)
{
	for (uint32_t slot = 0; slot < WIRE_MAX_THREADS; slot++)
		if (atomic_load_explicit(&follower->run->header->thread_news[slot],
					 memory_order_acquire) &
		    WIRE_STARTED)
			adopt(follower, slot);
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
static void find_ended(struct follower *follower, uint64_t check_ns)
{
	for (size_t slot = 0; slot < follower->by_slot.count; slot++) {
		struct counted_thread *thread = follower->by_slot.items[slot];
		if (!thread)
			continue;
		struct counted_process *process = thread->process;
		if (check_ns && process->checked_ns != check_ns && thread->wire->pid) {
			process->checked_ns = check_ns;
			process->is_gone |= has_exited(thread->wire);
		}
		thread->has_ended =
			process->is_gone || (follower->run->header->thread_news[slot] & WIRE_ENDED);
	}
}

static uint32_t add_thread_row(struct run *run, const struct counted_thread *thread)
{
	const struct wire_thread *wire = thread->wire;
	uint64_t end_ns = thread->has_ended ? since_start(run, wire->end_ns) : 0;
	uint32_t process = process_row(run, thread);
	uint32_t row =
		array_push(&run->rec->threads,
			   (struct thread){ wire->tid, process, wire_thread_name(run->rec, wire),
					    since_start(run, wire->start_ns), end_ns });
	struct process *owner = &run->rec->processes.items[process];
	owner->files = thread->process->files;
	owner->end_ns = end_ns ? MAX(owner->end_ns, end_ns) : 0;
	if (wire->tid == wire->pid)
		owner->name = wire_thread_name(run->rec, wire);
	writer_row_changed(run->writer, TABLE_PROCESSES, process);
	run->survivors += !thread->has_ended && !thread->process->survives;
	thread->process->survives |= !thread->has_ended;
	if (wire->exec_failure[0])
		describe_gap(run->rec, "%.*s", WIRE_TEXT_SIZE, wire->exec_failure);
	return row;
}

static void take_checkpoint(struct run *run, struct counted_thread *thread)
{
	checkpoint_take(run, &thread->checkpoint, thread->image, thread->wire,
			&thread->process->checkpoint_row, thread->has_ended);
}

static void finish(struct follower *follower, uint32_t slot)
{
	struct run *run = follower->run;
	struct counted_thread *thread = follower->by_slot.items[slot];
	// A thread that could not be made has no pid.
	if (thread->wire->pid) {
		uint32_t row = add_thread_row(run, thread);
		// The last thread's results are about to be in the recording itself.
		if (!run->header->is_ending && (slot || thread->wire->maker))
			take_checkpoint(run, thread);
		results_write(run, thread->image, thread->wire, row);
		idle_lanes_write(run, thread->wire, row);
	}
	if (thread->has_ended && !run->header->is_ending) {
		run->header->thread_news[slot] = 0;
		segment_release_thread(run->header, slot, thread->wire);
	}
	segment_unmap_thread(thread->wire);
	checkpoint_release(&thread->checkpoint);
	code_image_drop(thread->image);
	if (!--thread->process->users)
		free(thread->process);
	free(thread);
	follower->by_slot.items[slot] = NULL;
}

// A thread tells of its children before it ends, so those are adopted before it is let go.
static void take_news(struct follower *follower, uint64_t check_ns, bool is_last)
{
	adopt_new_threads(follower);
	find_ended(follower, check_ns);
	adopt_new_threads(follower);
	for (size_t slot = 0; slot < follower->by_slot.count; slot++) {
		run_open_modules(follower->run);
		if (follower->by_slot.items[slot] &&
		    (is_last || follower->by_slot.items[slot]->has_ended))
			finish(follower, slot);
	}
}

static void take_checkpoints(struct follower *follower)
{
	array_for_each (thread, &follower->by_slot)
		if (*thread && (*thread)->wire->pid && !follower->should_stop)
			take_checkpoint(follower->run, *thread);
}

static void *follow(void *argument)
{
	struct follower *follower = argument;
	struct run *run = follower->run;
	struct timespec patience = timespec_from_ns(PATIENCE_NS);
	uint64_t checked_ns = run->start_ns, saved_ns = run->start_ns;
	for (uint32_t doorbell; doorbell = run->header->doorbell, !follower->should_stop;) {
		uint64_t now_ns = clock_now_ns();
		bool is_check_due = now_ns - checked_ns >= PATIENCE_NS;
		checked_ns = is_check_due ? now_ns : checked_ns;
		take_news(follower, is_check_due ? now_ns : 0, false);
		if (now_ns - saved_ns >= FLUSH_INTERVAL_NS) {
			saved_ns = now_ns;
			take_checkpoints(follower);
		}
		if (is_check_due)
			checkpoints_flush(run);
		syscall(SYS_futex, &run->header->doorbell, FUTEX_WAIT, doorbell, &patience);
	}
	take_news(follower, clock_now_ns(), true);
	return NULL;
}

struct error *follower_start(struct run *run, struct follower **out)
{
	struct follower *follower = NEW(struct follower);
	*follower = (struct follower){ run };
	int os_code = thread_start(&follower->thread, follow, follower);
	if (os_code) {
		free(follower);
		return error_os(os_code, "cannot start a thread");
	}
	*out = follower;
	return NULL;
}

void follower_stop(struct follower *follower)
{
	struct wire_header *header = follower->run->header;
	header->is_ending = true;
	follower->should_stop = true;
	header->doorbell++;
	syscall(SYS_futex, &header->doorbell, FUTEX_WAKE, 1);
	pthread_join(follower->thread, NULL);
	header->reader = 0;
	free(follower->by_slot.items);
	free(follower);
}
