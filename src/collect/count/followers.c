#include "collect/count/followers.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/queue.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/thread.h"
#include "collect/count/checkpoints.h"
#include "collect/count/idle_lanes.h"
#include "collect/count/results.h"

// How soon a thread that was killed is noticed, if the run goes on.
static const uint64_t PATIENCE_NS = 200 * NS_PER_MS;

// Guarded by the run's lock.
struct followed_process {
	uint32_t row, parent_row, checkpoint_row, users;
	bool survives;
	_Atomic bool was_replaced; // by an exec, which ends all of its threads
};

struct follower {
	struct replay replay;
	struct run *run;
	struct code_image *image;
	struct followed_process *process;
	uint32_t slot;
	struct wire_thread *wire;
	uint64_t consumed, start_ns;
	bool is_damaged;
	struct checkpoint checkpoint;
	LIST_ENTRY(follower) link;
};

// Guarded by the run's lock. sear counts one run at a time.
static LIST_HEAD(, follower) followers;
static pthread_cond_t all_ended = PTHREAD_COND_INITIALIZER;

static void *follow(void *argument);
static void follow_child(struct replay *replay, uint32_t slot, bool is_process);

// It gets its row when its pid is known. This needs the lock.
static uint32_t process_row(struct follower *follower)
{
	struct run *run = follower->run;
	struct followed_process *process = follower->process;
	if (!process->row)
		process->row =
			array_push(&run->rec->processes,
				   (struct process){ follower->wire->pid, process->parent_row,
						     wire_thread_name(run->rec, follower->wire),
						     follower->start_ns });
	return process->row;
}

// It takes the image. `maker` is NULL for the first.
static struct follower *follower_new(struct run *run, uint32_t slot, struct code_image *image,
				     struct follower *maker, bool is_process)
{
	struct follower *follower = NEW(struct follower);
	*follower = (struct follower){ .run = run,
				       .image = image,
				       .slot = slot,
				       .wire = wire_thread_at(run->header, slot),
				       .process = is_process ? NEW(struct followed_process)
							     : maker->process,
				       .start_ns = clock_now_ns() - run->start_ns };
	replay_init(&follower->replay, run, image);
	follower->replay.on_child = follow_child;
	pthread_mutex_lock(&run->lock);
	uint32_t maker_row = maker ? process_row(maker) : 0;
	if (is_process)
		follower->process->parent_row = maker_row;
	follower->process->users++;
	LIST_INSERT_HEAD(&followers, follower, link);
	pthread_mutex_unlock(&run->lock);
	return follower;
}

static void follower_free(struct follower *follower)
{
	struct run *run = follower->run;
	replay_release(&follower->replay);
	checkpoint_release(&follower->checkpoint);
	code_image_drop(follower->image);
	pthread_mutex_lock(&run->lock);
	if (!--follower->process->users)
		free(follower->process);
	LIST_REMOVE(follower, link);
	free(follower);
	if (LIST_EMPTY(&followers))
		pthread_cond_signal(&all_ended);
	pthread_mutex_unlock(&run->lock);
}

static int launch_follower(struct follower *follower)
{
	pthread_t thread;
	int os_code = thread_start(&thread, follow, follower);
	if (os_code)
		follower_free(follower);
	else
		pthread_detach(thread);
	return os_code;
}

static void follow_child(struct replay *replay, uint32_t slot, bool is_process)
{
	struct follower *parent = (struct follower *)replay;
	struct run *run = parent->run;
	uint32_t image_slot = wire_thread_at(run->header, slot)->image;
	struct code_image *image = image_slot == code_image_slot(parent->image)
					   ? code_image_share(parent->image)
					   : code_image_new(run->header, image_slot, parent->image);
	struct follower *child = follower_new(run, slot, image, parent, is_process);
	if (is_process)
		replay_inherit(&child->replay, replay);
	if (launch_follower(child) == 0)
		return;
	// The thread would wait for ever for its events to be read.
	pthread_mutex_lock(&run->lock);
	describe_gap(run->rec, "sear could not start a thread to follow one of the program's");
	run->header->is_ending = true;
	run->header->reader = 0;
	pthread_mutex_unlock(&run->lock);
}

static bool is_gone(const struct follower *follower)
{
	pid_t pid = follower->wire->pid;
	if (follower->process->was_replaced)
		return true;
	if (pid <= 0 || follower->wire->has_foreign_pid)
		return false;
	AUTO(fd_close) int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0)
		return kill(pid, 0) != 0 && errno == ESRCH;
	return poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

static void read_events(struct follower *follower, uint64_t end)
{
	struct wire_thread *wire = follower->wire;
	if (end == follower->consumed)
		return;
	if (end - follower->consumed > WIRE_RING_EVENTS) {
		// After a look at the cursor, we are ahead of what is published.
		follower->is_damaged |= follower->consumed - end > WIRE_SEGMENT_EVENTS;
		follower->consumed = follower->is_damaged ? end : follower->consumed;
	}
	while (follower->consumed < end) {
		size_t count = MIN(end - follower->consumed,
				   WIRE_SEGMENT_EVENTS - follower->consumed % WIRE_SEGMENT_EVENTS);
		replay_events(&follower->replay,
			      wire_ring(wire) + follower->consumed % WIRE_RING_EVENTS, count);
		follower->consumed += count;
		atomic_store_explicit(&wire->consumed, follower->consumed, memory_order_release);
	}
	wire->consumed = follower->consumed;
	syscall(SYS_futex, &wire->consumed, FUTEX_WAKE, 1);
}

static void look_at_quiet_thread(struct follower *follower)
{
	read_events(follower, wire_events_written(follower->wire));
	uint64_t clock = wire_instruction_counter(follower->wire);
	atomic_thread_fence(memory_order_acquire);
	if (wire_events_written(follower->wire) == follower->consumed)
		replay_catch_up(&follower->replay, clock);
}

static void take_checkpoint(struct follower *follower, bool has_ended)
{
	checkpoint_take(&follower->checkpoint, &follower->replay, follower->wire,
			&follower->process->checkpoint_row, has_ended);
}

// Returns false if the run ended first.
static bool read_until_gone(struct follower *follower)
{
	struct wire_thread *wire = follower->wire;
	struct timespec patience = timespec_from_ns(PATIENCE_NS);
	uint64_t checked_ns = clock_now_ns();
	for (bool is_quiet = false;;) {
		uint32_t doorbell = wire->doorbell;
		bool is_ending = follower->run->header->is_ending;
		bool has_ended = wire->ended || ((is_quiet || is_ending) && is_gone(follower));
		if (has_ended || is_ending) {
			read_events(follower, wire_events_written(wire));
			return has_ended;
		}
		bool is_due = clock_now_ns() - checked_ns >= FLUSH_INTERVAL_NS;
		if (is_quiet || is_due)
			look_at_quiet_thread(follower);
		else
			read_events(follower, wire->published);
		if (is_due) {
			checked_ns = clock_now_ns();
			take_checkpoint(follower, false);
		}
		is_quiet =
			syscall(SYS_futex, &wire->doorbell, FUTEX_WAIT, doorbell, &patience) != 0 &&
			errno == ETIMEDOUT;
	}
}

static uint32_t add_thread_row(struct follower *follower, bool has_ended)
{
	struct run *run = follower->run;
	const struct wire_thread *wire = follower->wire;
	uint64_t end_ns = has_ended ? clock_now_ns() - run->start_ns : 0;
	pthread_mutex_lock(&run->lock);
	uint32_t process = process_row(follower);
	uint32_t row =
		array_push(&run->rec->threads,
			   (struct thread){ wire->tid, process, wire_thread_name(run->rec, wire),
					    follower->start_ns, end_ns });
	run->rec->processes.items[process].end_ns = end_ns;
	if (wire->tid == wire->pid)
		run->rec->processes.items[process].name = wire_thread_name(run->rec, wire);
	writer_row_changed(run->writer, TABLE_PROCESSES, process);
	run->survivors += !has_ended && !follower->process->survives;
	follower->process->survives |= !has_ended;
	if (wire->exec_failure[0])
		describe_gap(run->rec, "%.*s", WIRE_TEXT_SIZE, wire->exec_failure);
	if (follower->is_damaged)
		describe_gap(run->rec, "the program overwrote its counters");
	pthread_mutex_unlock(&run->lock);
	return row;
}

// Returns the follower of the program that the thread went on to run, if any.
static struct follower *follow_to_end(struct follower *follower)
{
	struct run *run = follower->run;
	bool has_ended = read_until_gone(follower);
	uint32_t successor = follower->wire->successor;
	// A thread that could not be made has no pid.
	uint32_t row = follower->wire->pid ? add_thread_row(follower, has_ended) : 0;
	struct follower *next = NULL;
	if (successor--) {
		follower->process->was_replaced = true;
		successor %= WIRE_MAX_THREADS;
		next = follower_new(run, successor,
				    code_image_new(run->header,
						   wire_thread_at(run->header, successor)->image,
						   NULL),
				    follower, true);
		next->process->parent_row = follower->process->parent_row;
	}
	if (row && !run->header->is_ending)
		take_checkpoint(follower, true);
	if (row) {
		results_write(&follower->replay, wire_block_counts(follower->wire), row);
		idle_lanes_write(run, follower->wire, row);
	}
	if (has_ended && !run->header->is_ending)
		segment_release_thread(run->header, follower->slot);
	follower_free(follower);
	return next;
}

static void *follow(void *argument)
{
	for (struct follower *follower = argument; follower;)
		follower = follow_to_end(follower);
	return NULL;
}

struct error *followers_start(struct run *run)
{
	// The first translator finds every slot free.
	int os_code = launch_follower(
		follower_new(run, 0, code_image_new(run->header, 0, NULL), NULL, true));
	return os_code ? error_os(os_code, "cannot start a thread") : NULL;
}

void followers_stop(struct run *run)
{
	run->header->is_ending = true;
	pthread_mutex_lock(&run->lock);
	struct follower *follower;
	LIST_FOREACH(follower, &followers, link)
	{
		follower->wire->doorbell++;
		syscall(SYS_futex, &follower->wire->doorbell, FUTEX_WAKE, 1);
	}
	while (!LIST_EMPTY(&followers))
		pthread_cond_wait(&all_ended, &run->lock);
	pthread_mutex_unlock(&run->lock);
	run->header->reader = 0;
}
