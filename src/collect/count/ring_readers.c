#include "collect/count/ring_readers.h"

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
#include "process/arguments.h"

// How soon a thread that was killed is noticed, if the run goes on.
static const uint64_t PATIENCE_NS = 200 * NS_PER_MS;

// Guarded by the run's lock.
struct counted_process {
	uint32_t row, parent_row, checkpoint_row, users;
	text_id files;
	bool survives, has_sought_files;
	_Atomic bool was_replaced; // by an exec, which ends all of its threads
};

struct ring_reader {
	struct replay replay;
	struct run *run;
	struct code_image *image;
	struct counted_process *process;
	uint32_t slot;
	struct wire_thread *wire;
	uint64_t consumed, start_ns;
	bool is_damaged;
	struct checkpoint checkpoint;
	LIST_ENTRY(ring_reader) link;
};

// Guarded by the run's lock. sear counts one run at a time.
static LIST_HEAD(, ring_reader) readers;
static pthread_cond_t all_ended = PTHREAD_COND_INITIALIZER;

static void *run_reader(void *argument);
static void read_child(struct replay *replay, uint32_t slot, bool is_process);

// It gets its row when its pid is known. This needs the lock.
static uint32_t process_row(struct ring_reader *reader)
{
	struct run *run = reader->run;
	struct counted_process *process = reader->process;
	if (!process->row)
		process->row =
			array_push(&run->rec->processes,
				   (struct process){ reader->wire->pid, process->parent_row,
						     wire_thread_name(run->rec, reader->wire),
						     reader->start_ns });
	return process->row;
}

// `maker` reads the thread that made this one, or is NULL. Returns NULL if there is no room.
static struct ring_reader *reader_new(struct run *run, uint32_t slot, struct code_image *inherited,
				      struct ring_reader *maker, bool is_process)
{
	struct wire_thread *wire = segment_map_thread(slot);
	if (!wire)
		return NULL;
	struct code_image *image = inherited && wire->image == code_image_slot(inherited)
					   ? code_image_share(inherited)
					   : code_image_new(run->header, wire->image, inherited);
	if (!image) {
		segment_unmap_thread(wire);
		return NULL;
	}
	struct ring_reader *reader = NEW(struct ring_reader);
	*reader = (struct ring_reader){ .run = run,
					.image = image,
					.slot = slot,
					.wire = wire,
					.process = is_process ? NEW(struct counted_process)
							      : maker->process,
					.start_ns = clock_now_ns() - run->start_ns };
	replay_init(&reader->replay, run, image);
	reader->replay.on_child = read_child;
	pthread_mutex_lock(&run->lock);
	uint32_t maker_row = maker ? process_row(maker) : 0;
	if (is_process)
		reader->process->parent_row = maker_row;
	reader->process->users++;
	LIST_INSERT_HEAD(&readers, reader, link);
	pthread_mutex_unlock(&run->lock);
	return reader;
}

static void reader_free(struct ring_reader *reader)
{
	struct run *run = reader->run;
	replay_release(&reader->replay);
	checkpoint_release(&reader->checkpoint);
	code_image_drop(reader->image);
	pthread_mutex_lock(&run->lock);
	if (!--reader->process->users)
		free(reader->process);
	LIST_REMOVE(reader, link);
	segment_unmap_thread(reader->wire);
	free(reader);
	if (LIST_EMPTY(&readers))
		pthread_cond_signal(&all_ended);
	pthread_mutex_unlock(&run->lock);
}

static int launch_reader(struct ring_reader *reader)
{
	pthread_t thread;
	int os_code = thread_start(&thread, run_reader, reader);
	if (os_code)
		reader_free(reader);
	else
		pthread_detach(thread);
	return os_code;
}

// Otherwise a thread without a reader would wait for ever for its events to be read.
static void stop_reading(struct run *run)
{
	pthread_mutex_lock(&run->lock);
	describe_gap(run->rec, "sear had no room to follow another thread; raise ulimit -v and -u");
	run->header->is_ending = true;
	run->header->reader = 0;
	pthread_mutex_unlock(&run->lock);
}

static void read_child(struct replay *replay, uint32_t slot, bool is_process)
{
	struct ring_reader *parent = (struct ring_reader *)replay;
	struct ring_reader *child =
		reader_new(parent->run, slot, parent->image, parent, is_process);
	if (child && is_process)
		replay_inherit(&child->replay, replay);
	if (!child || launch_reader(child) != 0)
		stop_reading(parent->run);
}

static bool is_gone(const struct ring_reader *reader)
{
	pid_t pid = reader->wire->pid;
	if (reader->process->was_replaced)
		return true;
	if (pid <= 0 || reader->wire->has_foreign_pid)
		return false;
	AUTO(fd_close) int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0)
		return kill(pid, 0) != 0 && errno == ESRCH;
	return poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

static void read_events(struct ring_reader *reader, uint64_t end)
{
	struct wire_thread *wire = reader->wire;
	if (end == reader->consumed)
		return;
	if (end - reader->consumed > WIRE_RING_EVENTS) {
		// Up to a segment may have been read before it was published, by the thread's
		// cursor. Any other gap means that the program overwrote the ring's state.
		reader->is_damaged |= reader->consumed - end > WIRE_SEGMENT_EVENTS;
		reader->consumed = reader->is_damaged ? end : reader->consumed;
	}
	while (reader->consumed < end) {
		size_t count = MIN(end - reader->consumed,
				   WIRE_SEGMENT_EVENTS - reader->consumed % WIRE_SEGMENT_EVENTS);
		replay_events(&reader->replay,
			      wire_ring(wire) + reader->consumed % WIRE_RING_EVENTS, count);
		reader->consumed += count;
		atomic_store_explicit(&wire->consumed, reader->consumed, memory_order_release);
	}
	wire->consumed = reader->consumed;
	syscall(SYS_futex, &wire->consumed, FUTEX_WAKE, 1);
}

static void look_at_quiet_thread(struct ring_reader *reader)
{
	read_events(reader, wire_events_written(reader->wire));
	uint64_t counter = wire_instruction_counter(reader->wire);
	atomic_thread_fence(memory_order_acquire);
	if (wire_events_written(reader->wire) == reader->consumed)
		replay_catch_up(&reader->replay, counter);
}

static void take_checkpoint(struct ring_reader *reader, bool has_ended)
{
	checkpoint_take(&reader->checkpoint, &reader->replay, reader->wire,
			&reader->process->checkpoint_row, has_ended);
}

// The process's arguments are the program's once the translator has begun to run it.
static void seek_files(struct ring_reader *reader)
{
	const struct wire_thread *wire = reader->wire;
	struct counted_process *process = reader->process;
	if (wire->tid != wire->pid || process->has_sought_files ||
	    !wire_events_written(reader->wire))
		return;
	process->has_sought_files = true;
	AUTO_BUFFER struct buffer files = { 0 };
	AUTO_FREE char *name = string_copy_n(wire->name, strnlen(wire->name, sizeof(wire->name)));
	if (wire->has_foreign_pid || !arguments_read_files(wire->pid, name, &files) || wire->ended)
		return;
	pthread_mutex_lock(&reader->run->lock);
	process->files = intern_bytes(&reader->run->rec->strings, files.items, files.count);
	pthread_mutex_unlock(&reader->run->lock);
}

// Returns false if the run ended first.
static bool read_until_gone(struct ring_reader *reader)
{
	struct wire_thread *wire = reader->wire;
	struct timespec patience = timespec_from_ns(PATIENCE_NS);
	uint64_t checked_ns = clock_now_ns();
	for (bool is_quiet = false;;) {
		uint32_t doorbell = wire->doorbell;
		bool is_ending = reader->run->header->is_ending;
		bool has_ended = wire->ended || ((is_quiet || is_ending) && is_gone(reader));
		if (has_ended || is_ending) {
			read_events(reader, wire_events_written(wire));
			return has_ended;
		}
		seek_files(reader);
		bool is_due = clock_now_ns() - checked_ns >= FLUSH_INTERVAL_NS;
		if (is_quiet || is_due)
			look_at_quiet_thread(reader);
		else
			read_events(reader, wire->published);
		if (is_due) {
			checked_ns = clock_now_ns();
			take_checkpoint(reader, false);
		}
		is_quiet =
			syscall(SYS_futex, &wire->doorbell, FUTEX_WAIT, doorbell, &patience) != 0 &&
			errno == ETIMEDOUT;
	}
}

static uint32_t add_thread_row(struct ring_reader *reader, bool has_ended)
{
	struct run *run = reader->run;
	const struct wire_thread *wire = reader->wire;
	uint64_t end_ns = has_ended ? clock_now_ns() - run->start_ns : 0;
	pthread_mutex_lock(&run->lock);
	uint32_t process = process_row(reader);
	uint32_t row =
		array_push(&run->rec->threads,
			   (struct thread){ wire->tid, process, wire_thread_name(run->rec, wire),
					    reader->start_ns, end_ns });
	run->rec->processes.items[process].end_ns = end_ns;
	run->rec->processes.items[process].files = reader->process->files;
	if (wire->tid == wire->pid)
		run->rec->processes.items[process].name = wire_thread_name(run->rec, wire);
	writer_row_changed(run->writer, TABLE_PROCESSES, process);
	run->survivors += !has_ended && !reader->process->survives;
	reader->process->survives |= !has_ended;
	if (wire->exec_failure[0])
		describe_gap(run->rec, "%.*s", WIRE_TEXT_SIZE, wire->exec_failure);
	if (reader->is_damaged)
		describe_gap(run->rec, "the program overwrote its counters");
	pthread_mutex_unlock(&run->lock);
	return row;
}

// Returns the reader of the program that the thread went on to run, if any.
static struct ring_reader *read_to_end(struct ring_reader *reader)
{
	struct run *run = reader->run;
	bool has_ended = read_until_gone(reader);
	uint32_t successor = reader->wire->successor;
	// A thread that could not be made has no pid.
	uint32_t row = reader->wire->pid ? add_thread_row(reader, has_ended) : 0;
	struct ring_reader *next = NULL;
	if (successor--) {
		reader->process->was_replaced = true;
		next = reader_new(run, successor, NULL, reader, true);
		if (next)
			next->process->parent_row = reader->process->parent_row;
		else
			stop_reading(run);
	}
	if (row && !run->header->is_ending)
		take_checkpoint(reader, true);
	if (row) {
		results_write(&reader->replay, wire_block_counts(reader->wire), row);
		idle_lanes_write(run, reader->wire, row);
	}
	if (has_ended && !run->header->is_ending)
		segment_release_thread(run->header, reader->slot, reader->wire);
	reader_free(reader);
	return next;
}

static void *run_reader(void *argument)
{
	for (struct ring_reader *reader = argument; reader;)
		reader = read_to_end(reader);
	return NULL;
}

struct error *ring_readers_start(struct run *run)
{
	// The first translator finds every slot free.
	struct ring_reader *reader = reader_new(run, 0, NULL, NULL, true);
	int os_code = reader ? launch_reader(reader) : ENOMEM;
	return os_code ? error_os(os_code, "cannot start a thread") : NULL;
}

void ring_readers_stop(struct run *run)
{
	run->header->is_ending = true;
	pthread_mutex_lock(&run->lock);
	struct ring_reader *reader;
	LIST_FOREACH(reader, &readers, link)
	{
		reader->wire->doorbell++;
		syscall(SYS_futex, &reader->wire->doorbell, FUTEX_WAKE, 1);
	}
	while (!LIST_EMPTY(&readers))
		pthread_cond_wait(&all_ended, &run->lock);
	pthread_mutex_unlock(&run->lock);
	run->header->reader = 0;
}
